"""Times gndsl and PPO to one level of quality, from their first frames, on one thread each."""

import tempfile
from contextlib import closing
from pathlib import Path
from statistics import fmean

from peers import ppo

import gndsl
from gndsl.agents.values.device import torch_setup
from gndsl.mdp.product import Ending
from gndsl.mdp.task import Task
from gndsl.training.episodes import Episodes
from gndsl.worlds.opening import open_world
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey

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

    def _reaches(self, task: Task, policy) -> bool:
        """Whether the mean over the unseen seeds is at the level. Stops once it cannot be."""
        slack = (1 - self._level) * self._episodes
        with closing(open_world(self._source, task.plan.space, task.interface)) as world:
            runner = Episodes(world, task, policy, range(self._episodes))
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
        """The first time at which either its sampled or its greedy policy is good enough."""
        result = {}

        def judge(seconds, frames, recent, policies):
            training = fmean(map(self._measure, recent)) if recent else 0
            # Scoring is slow, so it waits until training is within sight of the level.
            reached = training >= 0.7 * self._level and any(
                self._reaches(self._task, policy) for policy in policies
            )
            result.update(reached=reached, seconds=seconds, frames=frames, training=training)
            return reached

        with torch_setup(1):
            ppo.train(self._source, self._task, seed, guided, seconds, judge)
        return result
