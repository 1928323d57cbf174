"""Starts a training, or takes one up again."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, cast

from gndsl.agents.base import Learner
from gndsl.agents.builders import builder
from gndsl.agents.kinds import AgentKind, find_agent
from gndsl.agents.outgrowing import OutgrownError
from gndsl.agents.recipes import Recipe, choose_recipe
from gndsl.agents.settings import Settings, make_settings
from gndsl.agents.skills.recipe import fine_tuning_recipe, skills_recipe
from gndsl.agents.skills.vocabulary import practice_plan
from gndsl.agents.transfer import transfer
from gndsl.agents.values.device import choose_device, torch_setup
from gndsl.files import path_text
from gndsl.mdp.task import Task
from gndsl.mdp.translation import Translated
from gndsl.runs import contradictions
from gndsl.runs.copies import data_copy, data_digests, data_files, spec_copies
from gndsl.runs.fingerprints import code_of, name_of
from gndsl.runs.folder import AgentPlan, RunFolder, check_free, is_run
from gndsl.runs.manifest import Manifest, check_arguments, recipe_fields, storable, versions
from gndsl.training.loop import Training
from gndsl.training.run import Run
from gndsl.training.signals import StopRequests
from gndsl.training.specs import Spec, as_net, has_flow
from gndsl.training.status import Status
from gndsl.worlds.adapter import Env, Labeller
from gndsl.worlds.facts import placed_in
from gndsl.worlds.interface import Interface
from gndsl.worlds.observation import Obs
from gndsl.worlds.registry import Source, find_labeller
from gndsl.worlds.survey import survey
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet
from gndsl_compiler.targets import compile_net
from gndsl_compiler.targets.gnet import GNetPlan

Report = Callable[[Status], None]

_USUAL: dict[str, Any] = {"agent": "gnet", "obs": "state", "seed": 0, "started_from": None}


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM stopped a training, after `run` was saved."""

    def __init__(self, run: Run, signal: int) -> None:
        super().__init__(f"Saved in {run.path}. To go on, train with this `out` and resume=True.")
        self.run, self.signal = run, signal


def train(
    net: Spec | None,
    env: str | Callable[..., Env] | None = None,
    *,
    env_args: Mapping[str, Any] | None = None,
    labeller: str | Labeller | None = None,
    obs: Obs | None = None,
    agent: str | None = None,
    settings: Settings | Mapping[str, Any] | None = None,
    seed: int | None = None,
    frames: int | None = None,
    seconds: float | None = None,
    out: str | os.PathLike[str] | None = None,
    start_from: str | os.PathLike[str] | None = None,
    resume: bool = False,
    on_progress: Report | None = None,
) -> Run:
    """Train an agent, and write a run folder.

    `env` is an id or a function that makes an environment; it defaults to the spec's own.
    With neither `frames` nor `seconds`, training stops when validation stops improving.
    With `resume`, a run that `out` already holds goes on, and `net` may be None.
    `obs`, `agent` and `seed` default to that run's, or else to "state", "gnet" and 0.
    A `skills` run that is given as `start_from` is fine-tuned on `net`.
    """
    net = None if net is None else as_net(net, needs_flow=agent != "skills")
    settings = make_settings(settings)
    origin = None if start_from is None else Path(start_from)
    given: dict[str, Any] = {"agent": agent, "obs": obs, "seed": seed}
    given["started_from"] = origin and path_text(origin)
    given = {name: value for name, value in given.items() if value is not None}
    choices = _USUAL | given
    if agent is None and origin and is_run(origin) and RunFolder.open(origin).skills:
        choices["agent"] = "skills"
    kind = find_agent(choices["agent"])
    choose_device(settings.device, has_images=False)
    check_arguments(choices["obs"], choices["seed"], frames, seconds)
    path = None if out is None else Path(out)
    budget = {"frames": frames and int(frames), "seconds": seconds and float(seconds)}
    if resume and path is None:
        raise GndslError("`resume` needs the run's folder, as `out`.")
    if resume and path and (net is None or is_run(path)):
        run = Run(path)
        if net:
            contradictions.check_spec(run.folder, net)
        contradictions.check_choices(run.folder, given, settings)
        env_args = contradictions.check_env(run.folder, env, env_args or {})
        if env is None and net and net.env and net.env.id == run.folder.manifest.env:
            env = net.env.id  # the user's spec may ask for a module, as it did the first time
        source = run.source(env, env_args, labeller)
        return _resume(run, source, settings, budget, origin, on_progress)
    if net is None:
        raise GndslError("A new run needs a spec.")
    if path:
        check_free(path)

    old = Run(origin) if origin else None
    known = old.folder.manifest.interface if old else None
    source = Source.of(net, env, env_args, labeller).seen_as(choices["obs"], known)
    plan = cast(AgentPlan, compile_net(net, kind.target))
    skills, signals = _skills_plan(kind, plan, old), StopRequests()
    # Skills that are fine-tuned read the other run's features, which this spec may not declare.
    placing = old.placing_errors() if old and skills else placed_in(net)
    with placing, torch_setup(settings.threads), signals.listening():
        with signals.impatiently():
            interface = survey(source, skills or plan)
        if old and skills:
            recipe = fine_tuning_recipe(old.folder.recipe(), settings)
            interface = old.home_in(interface).interface
        else:
            choose = skills_recipe if skills else choose_recipe
            recipe = choose(choices["agent"], settings, Task(skills or plan, interface))
        task = _task(plan, skills, recipe.as_played(interface), origin is not None)
        learner = _new_learner(task, recipe, choices["seed"], origin)
        fields = choices | budget | recipe_fields(recipe) | {"interface": task.interface}
        folder = _create(path, net, plan, skills, source, fields)
        with folder.locked():
            training = Training(folder, source, learner, task, on_progress, signals)
            return _run(training, folder, source)


def _skills_plan(kind: AgentKind, plan: AgentPlan, old: Run | None) -> GNetPlan | None:
    if old and kind.plans != (old.folder.skills is not None):
        raise GndslError(
            f"Cannot start from that run. Its agent is `{old.folder.manifest.agent}`, and `skills` "
            "shares its network with no other agent."
        )
    if not kind.plans:
        return None
    if old and not has_flow(plan):
        raise GndslError(f"{plan.name} has no flow, so there is nothing to fine-tune on.")
    return old.folder.skills if old else practice_plan(plan)


def _task(plan: AgentPlan, skills: GNetPlan | None, interface: Interface, tuning: bool) -> Task:
    """The one that training pursues."""
    home = Task(skills or plan, interface)
    return Translated(plan, home) if skills and tuning and isinstance(plan, GNetPlan) else home


def _create(
    path: Path | None,
    net: GoalNet,
    plan: AgentPlan,
    skills: GNetPlan | None,
    source: Source,
    fields: dict[str, Any],
) -> RunFolder:
    copies = {name: text.encode() for name, text in spec_copies(net).items()}
    files = data_files(source)
    args = {**source.args, **{name: path_text(source.args[name]) for name in files}}
    environment: dict[str, Any] = {"env": None, "env_args": {}}
    if isinstance(source.env, str) and storable(args):
        environment = {"env": source.env, "env_args": args, "env_files": data_digests(source)}
        copies |= {data_copy(name): file.read_bytes() for name, file in files.items()}
    labeller = source.labeller
    manifest = Manifest(
        spec=next(iter(copies)).as_posix(),
        labeller=None if labeller is None else name_of(labeller),
        labeller_code=None if labeller is None else code_of(find_labeller(labeller)),
        versions=versions(),
        **environment,
        **fields,
    )
    return RunFolder.create(path, manifest, plan, copies, skills)


def _new_learner(task: Task, recipe: Recipe, seed: int, origin: Path | None) -> Learner:
    learner = builder(recipe, task, task.interface.lanes, seed).learner()
    if origin is not None:
        old = RunFolder.open(origin)
        with old.weights("best") as weights:
            if recipe.kind.plans:
                learner.load_weights(weights)
            else:
                theirs = Task(old.plan, old.manifest.interface)
                transfer(learner, recipe, theirs, old.recipe("cpu"), weights)
    return learner


def _resume(
    run: Run,
    source: Source,
    settings: Settings,
    budget: dict[str, Any],
    origin: Path | None,
    report: Report | None,
) -> Run:
    folder = run.folder
    with folder.locked(), run.placing_errors():
        manifest = folder.manifest
        if manifest.checkpointed:
            origin = None
        elif manifest.started_from and origin is None:
            raise GndslError(
                f"{run.path} stopped before it had saved what it took from "
                f"{manifest.started_from}. Pass that run again, with --from or start_from=."
            )
        changes = settings.model_dump(include=contradictions.MAY_CHANGE, exclude_unset=True)
        settings = manifest.settings.model_copy(update=changes)
        signals, trained = StopRequests(), manifest.interface
        with torch_setup(settings.threads), signals.listening():
            with signals.impatiently():
                found = survey(source, folder.home_plan, trained.isolated)
            if found.arrays != trained.arrays or found.signature() != trained.signature():
                raise GndslError(
                    f"This is not the environment that {run.path} was trained in. That had "
                    f"{trained.summary()}; this has {found.summary()}."
                )
            contradictions.check_labeller(folder, source.labeller, refuse=True)
            interface = trained.model_copy(update={"isolated": found.isolated})
            task = _task(folder.plan, folder.skills, interface, not folder.practises)
            folder.manifest = manifest.model_copy(update={"settings": settings})
            learner = _new_learner(task, folder.recipe(), manifest.seed, origin)
            training = Training(folder, source, learner, task, report, signals)
            training.resume()
            if budget["frames"] and budget["frames"] < training.frames:
                raise GndslError(
                    f"{run.path} has already trained for {training.frames:,} frames. "
                    "A budget is the run's total, so give a larger one."
                )
            folder.amend(**budget if any(budget.values()) else {})
            return _run(training, folder, source)


def _run(training: Training, folder: RunFolder, source: Source) -> Run:
    try:
        status = training.run()
    except OutgrownError:
        training = training.with_networks(source)
        status = training.run()
    run = Run(folder.path, status, source)
    if training.signals.received:
        raise Interrupted(run, training.signals.received)
    return run
