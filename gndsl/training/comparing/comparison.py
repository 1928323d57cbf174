"""Trains every agent with every seed, and sums up."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from dataclasses import dataclass
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from gndsl.agents.kinds import find_agent
from gndsl.agents.settings import Settings, make_settings
from gndsl.agents.values.device import choose_device
from gndsl.extras import MissingExtraError
from gndsl.runs.copies import data_digests
from gndsl.runs.fingerprints import describe, digest
from gndsl.runs.manifest import check_arguments
from gndsl.runs.storage import writing
from gndsl.training.comparing.failure import Failure
from gndsl.training.comparing.job import Job, Luggage, Parcel
from gndsl.training.comparing.local import LocalPool
from gndsl.training.comparing.result import Result
from gndsl.training.comparing.store import Store
from gndsl.training.confidence import Estimate, headline_measures
from gndsl.training.evaluation import Evaluation
from gndsl.training.seeds import evaluation_seeds
from gndsl.worlds.adapter import Env, Labeller
from gndsl.worlds.facts import placed_in
from gndsl.worlds.observation import Obs
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl_compiler.diagnostics import one_line
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet, load_net
from gndsl_compiler.targets import gnet

ATTEMPTS = 2
"""How often a run is started, if its process dies."""
MOST_SEEDS = 1000
MEASURES = [field.alias or name for name, field in Evaluation.model_fields.items()]


class Pool(Protocol):
    slots: int

    def submit(self, job: Job) -> Future[Parcel]: ...

    def close(self) -> None: ...


class Trial(NamedTuple):
    """One agent with one seed. It has a `result` and a run folder at `path`, or an `error`."""

    agent: str
    seed: int
    path: Path
    result: Result | None
    error: str | None = None


@dataclass(frozen=True)
class Comparison:
    path: Path
    trials: list[Trial]
    continuing: bool

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def failures(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.result is None]

    def results(self, agent: str) -> list[Result]:
        return [trial.result for trial in self.trials if trial.result and trial.agent == agent]

    def estimate(self, agent: str, measure: str) -> Estimate:
        """`measure` is a key of `gndsl eval --json`."""
        if measure not in MEASURES:
            raise GndslError(f"There is no measure `{measure}`. They are: {', '.join(MEASURES)}.")
        return Estimate.of(r.evaluation.model_dump()[measure] for r in self.results(agent))

    def table(self) -> str:
        measures = headline_measures(self.continuing)
        rows = [["agent", "runs", *measures, "frames", "seconds"]]
        for agent, asked in Counter(trial.agent for trial in self.trials).items():
            results = self.results(agent)
            frames = Estimate.of(result.frames for result in results).mean
            seconds = Estimate.of(result.seconds for result in results).mean
            scores = [f"{self.estimate(agent, name):{form}}" for name, form in measures.items()]
            costs = [f"{frames:,.0f}", f"{seconds:.1f}"] if results else ["-", "-"]
            rows.append([agent, f"{len(results)}/{asked}", *scores, *costs])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def compare(
    net: GoalNet | str | os.PathLike[str],
    env: str | Callable[..., Env] | None = None,
    *,
    agents: str | Sequence[str],
    seeds: int = 5,
    seed: int = 0,
    episodes: int = 200,
    ray: str | None = None,
    jobs: int | None = None,
    out: str | os.PathLike[str] | None = None,
    on_progress: Callable[[str], None] | None = None,
    env_args: Mapping[str, Any] | None = None,
    labeller: str | Labeller | None = None,
    obs: Obs = "state",
    settings: Settings | Mapping[str, Any] | None = None,
    frames: int | None = None,
    seconds: float | None = None,
) -> Comparison:
    """Train each agent with `seeds` seeds from `seed` on, and score each on unseen `episodes`.

    Runs that `out` already holds are skipped. One that fails is listed in `failures`, and the
    rest go on. `on_progress` gets a line of news as each ends. The other options are `train`'s.
    """
    net = net if isinstance(net, GoalNet) else load_net(Path(net))
    settings = make_settings(settings)
    names = _agent_names(agents)
    if not 1 <= seeds <= MOST_SEEDS:
        raise GndslError(f"A comparison takes from 1 to {MOST_SEEDS:,} seeds.")
    if jobs is not None and jobs < 1:
        raise GndslError("`jobs` must be above 0.")
    check_arguments(obs, seed, frames, seconds)
    evaluation_seeds(0, episodes)
    if ray is None:
        choose_device(settings.device, has_images=False)
    # What would fail every run is found here, once.
    source, plan = Source.of(net, env, env_args, labeller).seen_as(obs), gnet.build(net)
    with placed_in(net):
        interface = survey(source, plan)
    options = {
        "env": source.env,
        "env_args": dict(source.args),
        "labeller": labeller,
        "obs": obs,
        "settings": settings.model_dump(exclude_unset=True),
        "frames": frames and int(frames),
        "seconds": seconds and float(seconds),
    }
    setup: dict[str, Any] = {
        "spec": digest(plan.to_json() + repr(net.candidates)),
        "interface": digest(interface.summary()),
        "episodes": episodes,
        "gndsl": version("gndsl"),
    }
    if files := data_digests(source):
        setup["files"] = files
    store = Store(
        Path("runs", f"{net.name}-compare") if out is None else Path(out), setup | options
    )
    # Seed by seed, so that a comparison that is cut short has something of each agent.
    wanted = [(agent, number) for number in range(seed, seed + seeds) for agent in names]
    trials = {key: Trial(*key, store.run(*key), store.finished(*key)) for key in wanted}
    missing = [key for key in wanted if trials[key].result is None]
    tell = on_progress or (lambda news: None)
    tell(f"{len(missing)} of {len(wanted)} runs to train, in {one_line(str(store.path))}.")
    if missing:
        given = describe({name: options[name] for name in ("env", "env_args")})
        luggage = Luggage.pack(net, source.env, options if ray is None else _on_ray(options))
        with writing(store.path):
            store.path.mkdir(parents=True, exist_ok=True)
        queue = [Job(luggage, store.setup, *key, episodes) for key in missing]
        has_images = any(array.kind == "image" for array in interface.arrays.values())
        with closing(_open_pool(ray, settings, has_images)) as pool:
            for count, (job, parcel) in enumerate(_dispatch(pool, queue, jobs, tell), 1):
                key = job.agent, job.seed
                with writing(store.run(*key)):
                    result = store.keep(*key, parcel.files) if parcel.error is None else None
                    if parcel.error is not None:
                        Failure(store.setup, net.name, *key, parcel.error, **given).save(store.path)
                trials[key] = trials[key]._replace(result=result, error=parcel.error)
                tell(f"[{count}/{len(queue)}] {job}: {_news(trials[key], net.continuing)}")
    return Comparison(store.path, list(trials.values()), net.continuing)


def _agent_names(agents: str | Sequence[str]) -> list[str]:
    given = agents.split(",") if isinstance(agents, str) else agents
    names = list(dict.fromkeys(filter(None, map(str.strip, given))))
    if not names:
        raise GndslError("Name at least one agent.")
    for name in names:
        find_agent(name)
    return names


def _on_ray(options: dict[str, Any]) -> dict[str, Any]:
    """Ray chooses a task's GPU, and the task sees that one alone, as index 0."""
    if not options["settings"].get("device", "").startswith("cuda:"):
        return options
    return options | {"settings": options["settings"] | {"device": "cuda"}}


def _open_pool(address: str | None, settings: Settings, has_images: bool) -> Pool:
    if address is None:
        return LocalPool(settings.threads)
    if find_spec("ray") is None:
        raise MissingExtraError(
            "This needs ray, which comes with gndsl's `ray` extra. "
            'In a clone of gndsl, run: pip install ".[train,ray]"'
        )
    from gndsl.training.comparing.cluster import RayPool

    return RayPool(address, settings.threads, settings.device, has_images)


def _dispatch(
    pool: Pool, jobs: Sequence[Job], at_once: int | None, tell: Callable[[str], None]
) -> Iterator[tuple[Job, Parcel]]:
    queue = deque((job, 1) for job in jobs)
    running: dict[Future[Parcel], tuple[Job, int]] = {}
    while queue or running:
        while queue and len(running) < (at_once or pool.slots):
            job, attempt = queue.popleft()
            running[pool.submit(job)] = job, attempt
        # Windows takes no Ctrl-C in an endless wait.
        for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
            (job, attempt), parcel = running.pop(future), future.result()
            if parcel.died and attempt < ATTEMPTS:
                tell(f"{job} will start again. {parcel.error}")
                queue.append((job, attempt + 1))
            else:
                yield job, parcel


def _news(trial: Trial, continuing: bool) -> str:
    if trial.result is None:
        return f"failed. {trial.error}"
    figures = trial.result.evaluation.model_dump()
    scores = (
        f"{name} {figures[name]:{form}}" for name, form in headline_measures(continuing).items()
    )
    line = f"{', '.join(scores)}, after {trial.result.frames:,} frames"
    return "\n  ".join([line, *trial.result.problems])
