"""Times gndsl and PPO to one level of quality, from their first frames, on one thread each."""

import tempfile
from contextlib import closing
from pathlib import Path
from statistics import fmean, median

from harness import Bench
from peers import ppo

import gndsl
from gndsl.agents.values.device import torch_setup
from gndsl.mdp.product import Ending
from gndsl.mdp.task import Task
from gndsl.training.episodes import Episodes
from gndsl.worlds.opening import open_world
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey

BARE, ALIKE = "with no mask or wrappers", "like for like"
ROUGH_EPISODES, ROUGH_SHARE = 24, 0.85
MEASURES = {
    "score": lambda episode: episode.score,
    "success": lambda episode: float(episode.ending == Ending.SUCCEEDED),
}


class Race:
    def __init__(self, spec: Path, measure: str, level: float, episodes: int) -> None:
        self._net = gndsl.load(spec)
        self._measure, self._level, self._episodes = MEASURES[measure], level, episodes
        self._source = Source.of(self._net, None, None, None)
        plan = gndsl.compile(self._net, "gnet")
        self._task = Task(plan, survey(self._source, plan))

    def _reaches(self, task: Task, policy, roughly: bool = False) -> bool:
        """Whether the mean over the unseen seeds is at the level. Stops once it cannot be."""
        episodes = ROUGH_EPISODES if roughly else self._episodes
        slack = (1 - self._level * (ROUGH_SHARE if roughly else 1)) * episodes + 1e-9
        with closing(open_world(self._source, task.plan.space, task.interface)) as world:
            runner = Episodes(world, task, policy, range(episodes))
            while runner.running and slack >= 0:
                slack -= sum(1 - self._measure(episode) for episode in runner.step())
        return slack >= 0

    def gndsl(self, seed: int, frames: int, settings=None) -> dict:
        """The first time at which the run folder's best weights are good enough."""
        with tempfile.TemporaryDirectory() as out:
            best, saved = Path(out, "best.safetensors"), {}

            def keep(status):
                if status.best and status.best_frames not in saved:
                    saved[status.best_frames] = status.seconds, best.read_bytes()

            run = gndsl.train(
                self._net, seed=seed, frames=frames, out=out, settings=settings, on_progress=keep
            )
            task = run.task_in(run.folder.manifest.interface)
            for at, (seconds, weights) in saved.items():
                best.write_bytes(weights)
                policy = run.folder.load_policy(task, task.interface.lanes, "best")
                with torch_setup(1):
                    if self._reaches(task, policy):
                        return {"reached": True, "seconds": seconds, "frames": at}
        return {"reached": False, "seconds": run.status.seconds, "frames": frames}

    def ppo(self, seed: int, guided: bool, seconds: float) -> dict:
        """For each way of scoring one training, the first time at which it is good enough."""
        results = {BARE: {"reached": False}, ALIKE: {"reached": False}}

        def judge(seconds, frames, recent, trained):
            share = fmean(map(self._measure, recent)) / self._level if recent else 0
            # Scoring is slow, so it waits for a sign: from training, or from a few episodes.
            tests = {
                BARE: lambda: (
                    share >= 0.7
                    and any(self._reaches(self._task, policy) for policy in trained.bare())
                ),
                ALIKE: lambda: (
                    share >= 0.1
                    and self._reaches(self._task, trained.wrapped(), roughly=True)
                    and self._reaches(self._task, trained.wrapped())
                ),
            }
            for way, test in tests.items():
                if not results[way]["reached"]:
                    results[way] = {"reached": test(), "seconds": seconds, "frames": frames}
            return all(result["reached"] for result in results.values())

        with torch_setup(1):
            ppo.train(self._source, self._task, seed, guided, seconds, judge)
        return results


def report_runs(bench: Bench, name: str, runs: list[dict], all_must: bool = False) -> float:
    """Gives their median seconds. A run that never got there counts as the time that it had."""
    reached = sum(run["reached"] for run in runs)
    bench.report(f"{name}: seeds that got there", reached, least=len(runs) if all_must else None)
    bench.report(f"{name}: median frames", median(run["frames"] for run in runs))
    bench.report(f"{name}: median seconds", seconds := median(run["seconds"] for run in runs))
    return seconds


def report_ppo(bench: Bench, name: str, runs: list[dict], ours: float, unfair_least: float) -> None:
    """Both ratios of PPO's time to `ours`."""
    for way, note, least in (ALIKE, "", None), (BARE, " (unfair)", unfair_least):
        results = [run[way] for run in runs]
        seconds = report_runs(bench, f"{name}, {way}", results)
        bound = "" if all(result["reached"] for result in results) else ", at least"
        bench.report(f"{name}, {way}: times later{note}{bound}", seconds / ours, least=least)
