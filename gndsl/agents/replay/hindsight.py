"""Stored steps, relabelled for other goals: hindsight replay (Andrychowicz et al., 2017)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import progressed
from gndsl.agents.replay.buffer import Replay
from gndsl.mdp.options import Option
from gndsl.mdp.product import Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task
from gndsl.worlds.interface import Frames

OBJECT_HINDSIGHT = 4
"""An object seldom gets to its goal by chance, so its share is this many times the agent's."""
LEAST_SHIFT = 0.1
"""In the agent's steps."""
LEAST_EVIDENCE = 8


class Relabelled(NamedTuple):
    """Steps as they would have gone for an option, or for roaming to a point."""

    before: ProductState
    options: Ints
    actions: Ints
    step: Step
    points: Floats | None = None  # [n, 2]; NaN where the option stands
    skipped: Ints | None = None
    """The uneventful steps between `before` and the start of `step`, for an n-step return."""


class Relabeller:
    def __init__(
        self,
        task: Task,
        replay: Replay,
        rng: np.random.Generator,
        *,
        pursued: float,
        hindsight: float,
        ends: Ints | None = None,
        n_step: int = 1,
    ) -> None:
        """A share `pursued` of the steps keep their option, and the rest get any that was next.

        A share `hindsight` have their goal moved to where its subject stood a little later. With
        `ends`, the time at which each slot's option ended, it is moved to where it stood then.
        """
        self._task, self._replay, self._rng = task, replay, rng
        self._pursued, self._ends, self._n_step = pursued, ends, n_step
        objects = np.array([option.subject is not None for option in task.options])
        self._shares = np.minimum(hindsight * np.where(objects, OBJECT_HINDSIGHT, 1), 1)
        self._vectors = [name for name, a in task.interface.arrays.items() if a.kind == "vector"]

    def sample(self, n: int, roaming: float = 0) -> Relabelled:
        """Up to n steps. A share `roaming` of them get a point to go to."""
        task, replay, rng = self._task, self._replay, self._rng
        lanes, times = replay.draw_steps(rng, n)
        slots = replay.slot(lanes, times)
        before, actions, frames, terminated = replay.steps(lanes, times)

        others = task.options.draw(rng, before.progress)
        options = np.where(rng.random(len(lanes)) < self._pursued, replay.option[slots], others)

        columns, plain = task.options.movable[options], options < task.options.wait
        if task.agent_at and columns.max(initial=-1) >= 0:
            later = times + rng.geometric(2 / max(task.interface.reach, 2), len(lanes))
            if self._ends is not None:
                later = self._ends[slots]
            futures = replay.slot(lanes, later)
            lost = np.isin(replay.ending[futures], (Ending.FAILED, Ending.TERMINATED))
            wanted = (columns >= 0) & (rng.random(len(lanes)) < self._shares[options])
            wanted &= (later > times) & replay.linked(lanes, times, later) & ~lost
            plain &= ~wanted
            for option in np.flatnonzero(np.bincount(options[wanted])).tolist():
                at = np.flatnonzero(wanted & (options == option))
                self._move(
                    task.options[option], at, replay.frames.rows[futures[at]], before, frames
                )

        # The net judges every step afresh, so guards and rival goals count as they really would.
        points = self._points(lanes, times, roaming) if roaming else None
        if self._n_step == 1:
            step = task.mdp.advance(before, frames, terminated)
            return Relabelled(before, options, actions, step, points)
        skipped = self._uneventful(lanes, times) * plain
        skipped *= points is None or np.isnan(points[:, 0])
        last, _, later_frames, terminated = replay.steps(lanes, times + skipped)
        at = np.flatnonzero(~plain)
        last.put(at, before.take(at))
        later_frames.observation[at] = frames.observation[at]
        later_frames.features[at] = frames.features[at]
        step = task.mdp.advance(last, later_frames, terminated)
        return Relabelled(before, options, actions, step, points, skipped)

    def _uneventful(self, lanes: Ints, times: Ints) -> Ints:
        """For how many steps from each frame the net stood still, with a further step to follow."""
        replay, later = self._replay, times + np.arange(1, self._n_step)[:, None]
        lanes = np.broadcast_to(lanes, later.shape)
        before, frames, terminated = replay.unseen_steps(lanes.ravel(), later.ravel() - 1)
        step = self._task.mdp.advance(before, frames, terminated)
        still = ~progressed(before, step).reshape(later.shape)
        still &= replay.linked(lanes, times, later + 1)
        return np.asarray(still.cumprod(axis=0).sum(axis=0))

    def _move(
        self, option: Option, at: Ints, later: Floats, before: ProductState, after: Frames
    ) -> None:
        """Puts the goal of the steps `at` where its subject is in the rows `later`."""
        subject, columns = option.subject or self._task.agent_at, option.movable
        assert subject and columns
        stood = subject(later)[:, : option.axes]
        if option.subject:  # an object mostly lies still, which teaches nothing
            shift = np.abs(stood - subject(before.rows[at])[:, : option.axes]).max(axis=1)
            moved = shift > LEAST_SHIFT * self._task.interface.stride
            at, stood = at[moved], stood[moved]
        for name in self._vectors:
            seen = before.observation[name].reshape(len(before.rows), -1)
            for entry, axis in _echoes(seen[at], before.rows[at, columns]):
                place: Any = at, *np.unravel_index(entry, before.observation[name].shape[1:])
                before.observation[name][place] = after.observation[name][place] = stood[:, axis]
        before.rows[at, columns] = after.features[at, columns] = stood

    def _points(self, lanes: Ints, times: Ints, share: float) -> Floats:
        """For some steps, a place where the agent stood earlier or later in that episode."""
        task, replay, rng, n = self._task, self._replay, self._rng, len(lanes)
        assert task.agent_at
        other = times + rng.geometric(1 / task.interface.reach, n) * rng.choice((-1, 1), n)
        chosen = np.flatnonzero(replay.linked(lanes, times, other) & (rng.random(n) < share))
        points = np.full((n, 2), np.nan)
        points[chosen] = task.agent_at(replay.frames.rows[replay.slot(lanes, other)[chosen]])[:, :2]
        return points


def _echoes(seen: NDArray[Any], goals: Floats) -> list[list[int]]:
    """The entries of an observation that repeat an axis of the goal, and so must move with it."""
    if len(seen) < LEAST_EVIDENCE or not np.ptp(goals, axis=0).any():
        return []
    same = np.argwhere((seen[:, :, None] == goals.astype(np.float32)[:, None]).all(axis=0))
    return [pair for pair in same.tolist() if np.ptp(goals[:, pair[1]])]
