"""Runs a policy in a world. Training and evaluation both step through this."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

import numpy as np

from gndsl.agents.base import Policy
from gndsl.mdp.product import Ending, Ints
from gndsl.mdp.task import Task
from gndsl.training.diagnosis import Watch
from gndsl.worlds.interface import Frames
from gndsl.worlds.world import World

PATIENCE = 12


class Episode(NamedTuple):
    ending: Ending
    steps: int
    payoff: float  # the net's rewards, summed
    time_limit: int
    goals: int  # how many were achieved

    @property
    def score(self) -> float:
        """The paper's measure."""
        return 1 - 0.9 * self.steps / self.time_limit if self.ending == Ending.SUCCEEDED else 0.0


class Episodes:
    """Plays one episode for each seed, starting the next as soon as a lane is free.

    With `patience`, an episode times out once it has achieved nothing for that many times the
    steps that a goal usually takes, or for a quarter of its limit if that is more. Failing
    episodes can be a hundred times as long as good ones, and would take most of the frames. A net
    that may call for waiting is never cut short.

    A `watch` needs a world that has `SOLVED` after the features of the goal space.
    """

    def __init__(
        self,
        world: World,
        task: Task,
        policy: Policy,
        seeds: Iterable[int],
        patience: int = 0,
        watch: Watch | None = None,
    ) -> None:
        self._watch, self._width = watch, task.rule.layout.width
        self._world, self._mdp, self._policy = world, task.mdp, policy
        self._seeds = iter(seeds)
        endless = task.plan.continuing or task.may_wait
        self._least_patience = 0 if endless else patience * task.interface.reach
        self.now = task.blank().take(np.zeros(world.size, np.intp))
        self._steps, self._limits, self._goals, self._stalled = np.zeros((4, world.size), np.intp)
        self._payoff = np.zeros(world.size)
        self._live = np.zeros(world.size, bool)
        self._giving_up = False
        self.frames = 0
        self.seen = np.zeros(task.rule.layout.width, bool)
        """Which feature columns have ever been present, or for a `bool`, true."""
        self._unseen_value = np.full(task.rule.layout.width, np.inf)
        for feature in task.plan.space:
            if feature.type == "bool":
                self._unseen_value[task.rule.layout.columns[feature.name]] = 0
        self._start(np.arange(world.size))

    @property
    def running(self) -> bool:
        return bool(self._live.any())

    def give_up(self) -> None:
        """Time out the episodes under way at their next step, and start no more."""
        self._seeds, self._giving_up = iter(()), True

    def _start(self, lanes: Ints) -> None:
        seeds = list(islice(self._seeds, len(lanes)))
        self._live[lanes] = np.arange(len(lanes)) < len(seeds)
        if seeds:
            lanes = lanes[: len(seeds)]
            frames, self._limits[lanes] = self._world.reset(lanes, seeds)
            first = self._mdp.begin(self._for_the_net(frames))
            self.now.put(lanes, first)
            self._steps[lanes] = self._goals[lanes] = self._stalled[lanes] = self._payoff[lanes] = 0
            self._policy.begin(lanes, first)

    def _for_the_net(self, frames: Frames) -> Frames:
        return frames._replace(features=frames.features[:, : self._width])

    def step(self, most_frames: int | None = None) -> list[Episode]:
        """One action in each lane. Gives the episodes that ended."""
        lanes = np.flatnonzero(self._live)[:most_frames]
        before = self.now.take(lanes)
        actions = self._policy.act(lanes, before)
        self._world.send(lanes, actions)
        self._policy.update()
        read, terminated, truncated = self._world.receive()
        frames = self._for_the_net(read)
        self.frames += len(lanes)
        if not self.seen.all():
            self.seen |= (np.abs(frames.features - self._unseen_value) > 0).any(axis=0)
        self._steps[lanes] += 1
        self._stalled[lanes] += 1
        limits = self._limits[lanes]
        truncated |= self._giving_up or self._steps[lanes] >= limits
        if self._least_patience:
            truncated |= self._stalled[lanes] >= np.maximum(limits // 4, self._least_patience)
        step = self._mdp.advance(before, frames, terminated, truncated)
        self._policy.observe(lanes, before, actions, step)
        if self._watch:
            self._watch.observe(lanes, before, step, read.features[:, self._width] > 0)
        self.now.put(lanes, step.after)
        self._payoff[lanes] += step.reward
        achieved = step.achieved.sum(axis=1)
        self._goals[lanes] += achieved
        self._stalled[lanes[achieved > 0]] = 0

        over = np.flatnonzero(step.ending)
        if not len(over):
            return []
        lanes = lanes[over]
        tallies = (self._steps, self._payoff, self._limits, self._goals)
        endings = map(Ending, step.ending[over].tolist())
        ended = list(map(Episode, endings, *(tally[lanes].tolist() for tally in tallies)))
        self._start(lanes)
        return ended
