"""Runs a policy in a world. Training and evaluation both step through this."""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Literal, NamedTuple, Protocol

import numpy as np

from gndsl.agents.base import Policy
from gndsl.mdp.product import Bools, Ending, Ints, ProductState, Step
from gndsl.mdp.task import Task
from gndsl.training.patience import Patience
from gndsl.worlds.interface import Frames
from gndsl.worlds.world import Lanes

PATIENCE = 12

Outcome = Literal["succeeded", "failed", "terminated", "timed_out", "abandoned"]


class Episode(NamedTuple):
    ending: Ending
    steps: int
    payoff: float  # the net's rewards, summed
    time_limit: int
    seed: int
    achieved: list[int]  # how often each goal was
    paid: list[float]  # for each goal, the rewards of the steps that achieved it
    abandoned: bool  # gndsl cut it short. A learner takes that for a time-out; no user should.

    @property
    def goals(self) -> int:
        return sum(self.achieved)

    @property
    def outcome(self) -> str:
        """How it ended, as it is reported."""
        return "abandoned" if self.abandoned else self.ending.name.lower()

    @property
    def score(self) -> float:
        """The paper's measure."""
        return 1 - 0.9 * self.steps / self.time_limit if self.ending == Ending.SUCCEEDED else 0.0


class Observer(Protocol):
    def observe(
        self, lanes: Ints, before: ProductState, actions: Ints, step: Step, solved: Bools
    ) -> None: ...

    def ended(self, lanes: Ints, episodes: list[Episode]) -> None: ...


class Episodes:
    """Plays one episode for each seed, starting the next as soon as a lane is free.

    With `patience`, it abandons most episodes that make no progress for that many times the
    world's `reach`, as `Patience` describes. A net that may call for waiting is never cut short.
    Otherwise `spent` may say which lanes to abandon.

    A `watch` needs a world that has `SOLVED` after the features of the goal space.
    """

    def __init__(
        self,
        world: Lanes,
        task: Task,
        policy: Policy,
        seeds: Iterable[int],
        patience: int = 0,
        watch: Observer | None = None,
        spent: Callable[[Ints, Step], Bools] | None = None,
    ) -> None:
        self._spent = spent
        self._watch, self._width = watch, task.rule.layout.width
        self._world, self._mdp, self._policy = world, task.mdp, policy
        self._seeds = iter(seeds)
        endless = task.plan.continuing or task.may_wait
        least = 0 if endless else patience * task.interface.reach
        self._patience = Patience(task, world.size, least) if least else None
        self.now = task.blank().take(np.zeros(world.size, np.intp))
        self._steps, self._limits, self._seed = np.zeros((3, world.size), np.int64)
        self._achieved = np.zeros((world.size, len(task.plan.goals)), np.intp)
        self._paid = np.zeros(self._achieved.shape)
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

    @property
    def longest(self) -> int:
        """The steps so far of the oldest episode under way."""
        return int(self._steps.max(initial=0, where=self._live))

    def give_up(self) -> None:
        """Abandon the episodes under way at their next step, and start no more."""
        self._seeds, self._giving_up = iter(()), True

    def _start(self, lanes: Ints) -> None:
        seeds = list(islice(self._seeds, len(lanes)))
        self._live[lanes] = np.arange(len(lanes)) < len(seeds)
        if seeds:
            lanes = lanes[: len(seeds)]
            frames, self._limits[lanes] = self._world.reset(lanes, seeds)
            first = self._mdp.begin(self._for_the_net(frames))
            self.now.put(lanes, first)
            self._steps[lanes] = self._achieved[lanes] = self._paid[lanes] = self._payoff[lanes] = 0
            self._seed[lanes] = seeds
            if self._patience:
                self._patience.begin(lanes, self._limits[lanes])
            self._policy.begin(lanes, first, self._limits[lanes])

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
        truncated |= self._steps[lanes] >= self._limits[lanes]
        step = self._mdp.advance(before, frames, terminated, truncated)
        abandoned = self._abandon(lanes, before, step)
        self._policy.observe(lanes, before, actions, step)
        if self._watch:
            self._watch.observe(lanes, before, actions, step, read.features[:, self._width] > 0)
        self.now.put(lanes, step.after)
        self._payoff[lanes] += step.reward
        if step.achieved.any():
            share = step.reward / np.maximum(step.achieved.sum(axis=1), 1)
            self._achieved[lanes] += step.achieved
            self._paid[lanes] += step.achieved * share[:, None]

        over = np.flatnonzero(step.ending)
        if not len(over):
            return []
        lanes = lanes[over]
        tallies = (self._steps, self._payoff, self._limits, self._seed, self._achieved, self._paid)
        columns = [*(tally[lanes].tolist() for tally in tallies), abandoned[over].tolist()]
        ended = list(map(Episode, map(Ending, step.ending[over].tolist()), *columns))
        if self._watch:
            self._watch.ended(lanes, ended)
        self._start(lanes)
        return ended

    def _abandon(self, lanes: Ints, before: ProductState, step: Step) -> Bools:
        """Ends, as if by a time-out, the episodes that are not worth more frames. Says which."""
        if self._patience and not self._giving_up:
            cut = self._patience.spent(lanes, before, step)
        elif self._spent and not self._giving_up:
            cut = self._spent(lanes, step)
        else:
            cut = np.full(len(lanes), self._giving_up)
        if cut.any():
            cut &= step.ending == Ending.NONE
            step.ending[cut] = Ending.TIMED_OUT
        return cut
