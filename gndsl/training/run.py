"""Uses a run folder."""

import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from gndsl.agents.values.device import torch_setup
from gndsl.mdp.task import Task
from gndsl.mdp.translation import Translated
from gndsl.runs.contradictions import check_labeller
from gndsl.runs.copies import data_copy
from gndsl.runs.folder import AgentPlan, RunFolder, Weights
from gndsl.training import evaluation
from gndsl.training.diagnosis import MOST_NAMES
from gndsl.training.seeds import evaluation_seeds
from gndsl.training.specs import Spec, as_net, has_flow
from gndsl.training.status import Status
from gndsl.worlds.adapter import Env, Labeller
from gndsl.worlds.facts import LabellingError, placed_in
from gndsl.worlds.interface import Interface
from gndsl.worlds.opening import open_world
from gndsl.worlds.registry import Source, same_env, with_stored
from gndsl.worlds.survey import survey
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet
from gndsl_compiler.model.load import check_file
from gndsl_compiler.targets import gnet
from gndsl_compiler.targets.gnet import GNetPlan

log = logging.getLogger("gndsl")


class Run:
    """A run folder. `status` says how training ended, on the run that `train` returns."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        status: Status | None = None,
        trained_on: Source | None = None,
    ) -> None:
        self.path = Path(path)
        self.status = status
        self.folder = RunFolder.open(self.path)
        self.trained_on = trained_on

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def evaluate(
        self,
        env: str | Callable[..., Env] | None = None,
        *,
        env_args: Mapping[str, Any] | None = None,
        labeller: str | Labeller | None = None,
        episodes: int = 1000,
        seed: int = 0,
        weights: Weights = "best",
        greedy: bool = False,
        net: Spec | None = None,
    ) -> evaluation.Evaluation:
        """Play one episode for each seed from `seed` on. Training never uses these seeds.

        A `greedy` agent acts by its weights alone, with no revisit penalty and no detours.
        `net`, a net or a spec's path, is carried out in place of the run's own.
        """
        seeds = evaluation_seeds(seed, episodes)
        source = self.source(env, env_args or {}, labeller)
        with self.placing_errors(), torch_setup(self.folder.manifest.settings.threads):
            task = self.task_from(source, net)
            with closing(open_world(source, task.plan.space, task.interface)) as world:
                policy = self.folder.load_policy(task, world.size, weights, greedy)
                result = evaluation.evaluate(world, task, policy, seeds)
        if isinstance(task, Translated) and not (result.success or task.plan.continuing):
            log.warning("%s", _no_success(task, result))
        return result

    def task_from(self, source: Source, net: Spec | None = None) -> Task:
        manifest = self.folder.manifest
        trained, same = manifest.interface, self._is_trained_on(source)
        found = survey(source, self.folder.home_plan, isolated=same and trained.isolated)
        if same and found.clock == "unknown" and trained.time_limit:
            # Training saw far more episodes than a survey does.
            found = found.model_copy(update=trained.model_dump(include={"time_limit", "clock"}))
        task = self.task_in(found, net)
        check_labeller(self.folder, source.labeller)
        return task

    def _is_trained_on(self, source: Source) -> bool:
        """As far as can be told: a run cannot store a function."""
        manifest = self.folder.manifest
        if self.trained_on:
            first = self.trained_on
            return source.env == first.env and repr(source.args) == repr(first.args)
        stored = manifest.env, repr(manifest.env_args)
        return manifest.env is None or (source.env, repr(source.args)) == stored

    def task_in(self, found: Interface, net: Spec | None = None) -> Task:
        """The run's task, or that of `net`, in a world that may differ from the run's."""
        folder, home = self.folder, self.home_in(found)
        if net is None and not has_flow(folder.plan):
            raise GndslError(
                f"{self.path} was trained from a spec with no flow. Say what to carry out, with "
                "--spec, --ltl or net=."
            )
        plan = folder.plan if net is None else self._plan_of(as_net(net))
        if folder.skills is None and plan == folder.plan:
            return home
        assert isinstance(plan, GNetPlan)
        return Translated(plan, home)

    def _plan_of(self, net: GoalNet) -> AgentPlan:
        own = self.folder.plan.env
        if net.env and net.env != own:
            log.warning(
                "The `env` line of %s is not used: the agent acts in the run's environment, unless "
                "it is given another.",
                net.name,
            )
        return gnet.build(net).model_copy(update={"env": own})

    def home_in(self, found: Interface) -> Task:
        """The task whose rows the agent reads."""
        trained, recipe = self.folder.manifest.interface, self.folder.recipe()
        # Only the agent's own view of a map is the same at every size.
        resized = "own_frame" not in recipe.parts and found.arrays != trained.arrays
        if resized or found.signature() != trained.signature():
            raise GndslError(
                f"{self.path} cannot act in this environment. It was trained with "
                f"{trained.summary()}; this has {found.summary()}."
            )
        # The network's sense of distance is part of what it learned.
        learned: dict[str, Any] = {
            "reach": trained.reach,
            "stride": trained.stride,
            "turn": trained.turn,
            "partial": trained.partial,
            "needs_memory": trained.needs_memory,
            "lanes": found.lanes,
        }
        if all(found.always_offered):  # as under any wrapper, which hides what is idle
            learned["always_offered"] = trained.always_offered
        return Task(self.folder.home_plan, recipe.as_played(found).model_copy(update=learned))

    def labeller(self, given: str | Labeller | None) -> str | Labeller | None:
        """A run names its labeller, but only the user may ask for code to be imported."""
        known = given or (self.trained_on.labeller if self.trained_on else None)
        if known is None and self.folder.manifest.labeller:
            raise GndslError(
                f"{self.path} was trained with the labeller `{self.folder.manifest.labeller}`. "
                "A run never imports code by itself: pass it again, with --labeller or labeller=."
            )
        return known

    def source(
        self,
        env: str | Callable[..., Env] | None,
        args: Mapping[str, Any],
        labeller: str | Labeller | None,
    ) -> Source:
        manifest = self.folder.manifest
        return self._source(env, args, labeller).seen_as(manifest.obs, manifest.interface)

    def _source(
        self,
        env: str | Callable[..., Env] | None,
        args: Mapping[str, Any],
        labeller: str | Labeller | None,
    ) -> Source:
        manifest, labeller = self.folder.manifest, self.labeller(labeller)
        if env is not None and not same_env(env, manifest.env):
            return Source.of(self.folder.plan, env, args, labeller)
        copies = {name: str(self.path.absolute() / data_copy(name)) for name in manifest.env_files}
        args = {**copies, **args}
        if self.trained_on:
            return Source(self.trained_on.env, {**self.trained_on.args, **args}, labeller)
        if manifest.env is None or (env is None and ":" in manifest.env):
            origin = (
                f"`{manifest.env}`" if manifest.env else "an environment that it could not store"
            )
            raise GndslError(
                f"{self.path} was trained on {origin}. "
                "A run never imports code by itself: pass it again, with --env or env=."
            )
        args = with_stored(manifest.env_args, args, str(self.path))
        return Source(env or manifest.env, args, labeller)

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Reads the copy of the spec only when an error needs its line."""
        try:
            yield
        except LabellingError as error:
            net = check_file(self.folder.spec).net
            if net is None or error.feature not in net.spans.features:
                raise  # the copy has been edited or removed
            with placed_in(net):
                raise


def _no_success(task: Task, result: evaluation.Evaluation) -> str:
    counts = map(sum, zip(*(episode.achieved for episode in result.played), strict=True))
    goals = zip(task.plan.goals, counts, strict=True)
    never = [goal.name for goal, count in goals if not (count or goal.event)]
    return (
        f"No episode of {task.plan.name} succeeded."
        + f" Never achieved: {', '.join(never[:MOST_NAMES])}." * bool(never)
        + " Either it cannot be done in this world, or the run needs more training."
    )
