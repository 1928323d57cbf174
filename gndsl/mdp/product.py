"""What an agent knows at one moment, and how a step of the world moves it."""

from collections.abc import Iterable
from enum import IntEnum
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from gndsl.mdp.frame_stack import FrameStack, FrameStacker
from gndsl.worlds.interface import Frames
from gndsl_compiler.semantics.batch import RUNNING, SUCCEEDED, BatchRule

Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]
Floats = NDArray[np.float64]


class Ending(IntEnum):
    NONE = 0
    SUCCEEDED = 1
    FAILED = 2  # a guard left a path with no way on
    TERMINATED = 3  # the environment ended before the net did
    TIMED_OUT = 4


class ProductState(NamedTuple):
    observation: NDArray[np.void]  # [n]
    rows: Floats  # [n, row width]: the features, and the history that the net reads
    action_mask: Bools  # [n, actions]
    progress: Ints  # [n] states of the step rule
    stack: FrameStack
    earlier: Floats  # [n, features]: those of a step ago, or no columns if motion is not shown

    def take(self, which: Ints) -> "ProductState":
        return ProductState._make(array.take(which, axis=0) for array in self)

    def put(self, which: Ints, new: "ProductState") -> None:
        for array, values in zip(cast(Iterable[NDArray[Any]], self), new, strict=True):
            array[which] = values


class Step(NamedTuple):
    after: ProductState
    achieved: Bools  # [n, goals]
    reward: Floats  # [n] what the net pays
    ending: NDArray[np.uint8]  # [n]
    terminated: Bools  # [n] the environment's own flag

    def take(self, which: Ints) -> "Step":
        judged = (self.achieved, self.reward, self.ending, self.terminated)
        return Step._make([self.after.take(which), *(array[which] for array in judged)])

    @property
    def final(self) -> Bools:
        """Nothing follows. A time-out is not final: values bootstrap through it."""
        final: Bools = (self.ending != Ending.NONE) & (self.ending != Ending.TIMED_OUT)
        return final

    @property
    def lost(self) -> Bools:
        lost: Bools = (self.ending == Ending.FAILED) | (self.ending == Ending.TERMINATED)
        return lost


class ProductMDP:
    """Applies the step rule, and then the environment's own endings."""

    def __init__(
        self,
        rule: BatchRule,
        stacker: FrameStacker,
        fail_reward: float,
        pays_by_step: bool,
        shows_motion: bool = False,
    ) -> None:
        self.rule, self._kept = rule, rule.layout.width * shows_motion
        self._stacker = stacker
        self._fail_reward, self._pays_by_step = fail_reward, pays_by_step

    def begin(self, frames: Frames) -> ProductState:
        rows = self.rule.first_rows(frames.features)
        progress = np.full(len(rows), self.rule.start, np.intp)
        stack = self._stacker.gather(frames.observation)
        return ProductState(
            frames.observation,
            rows,
            self._mask(frames, rows, progress, np.ones(len(rows), bool)),
            progress,
            stack,
            rows[:, : self._kept].copy(),
        )

    def advance(
        self,
        before: ProductState,
        frames: Frames,
        terminated: Bools,
        truncated: Bools | None = None,
    ) -> Step:
        rows = self.rule.next_rows(before.rows, frames.features)
        outcome = self.rule.step(before.progress, rows)
        running = outcome.status == RUNNING
        ending = np.where(outcome.status == SUCCEEDED, Ending.SUCCEEDED, Ending.FAILED)
        ending = (ending * ~running).astype(np.uint8)
        if truncated is not None:
            ending[running & truncated] = Ending.TIMED_OUT
        cut_short = running & terminated
        ending[cut_short] = Ending.TERMINATED
        stack = self._stacker.roll(before.stack, frames.observation)
        mask = self._mask(frames, rows, outcome.state, outcome.achieved.sum(axis=1) > 0)
        after = ProductState(
            frames.observation,
            rows,
            mask,
            outcome.state,
            stack,
            before.rows[:, : self._kept].copy(),
        )
        reward = outcome.reward + self._fail_reward * cut_short
        return Step(after, outcome.achieved, reward, ending, terminated)

    def _mask(self, frames: Frames, rows: Floats, progress: Ints, moved: Bools) -> Bools:
        """An action that leaves the world as it is comes back where the net would not stay so.

        Unless steps are paid, that can only be so just after the net has `moved`.
        """
        if not frames.idle.any():
            return frames.action_mask
        wanted = np.full(len(rows), self._pays_by_step)
        if len(at := np.flatnonzero(moved)):
            still = self.rule.next_rows(rows[at], frames.features[at])
            wanted[at] |= self.rule.step(progress[at], still).achieved.any(axis=1)
        mask: Bools = frames.action_mask | (frames.idle & wanted[:, None])
        return mask
