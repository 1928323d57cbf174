"""Stored steps, relabelled for other goals: hindsight replay (Andrychowicz et al., 2017)."""

from typing import NamedTuple

import numpy as np

from gndsl.agents.replay.buffer import Replay
from gndsl.mdp.product import Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task


class Relabelled(NamedTuple):
    """Steps as they would have gone for an option, or for roaming to a point."""

    before: ProductState
    options: Ints
    actions: Ints
    step: Step
    points: Floats | None = None  # [n, 2]; NaN where the option stands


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
    ) -> None:
        """A share `pursued` of the steps keep their option, and the rest get any that was next.

        A share `hindsight` have their goal moved to where the agent stood a little later. With
        `ends`, the time at which each slot's option ended, it is moved to where it stood then.
        """
        self._task, self._replay, self._rng = task, replay, rng
        self._pursued, self._hindsight, self._ends = pursued, hindsight, ends

    def sample(self, n: int, roaming: float = 0) -> Relabelled:
        """Up to n steps. A share `roaming` of them get a point to go to."""
        task, replay, rng = self._task, self._replay, self._rng
        lanes, times = replay.draw_steps(rng, n)
        slots = replay.slot(lanes, times)
        before, actions, frames, terminated = replay.steps(lanes, times)

        others = task.options.draw(rng, before.progress)
        options = np.where(rng.random(len(lanes)) < self._pursued, replay.option[slots], others)

        columns = task.options.movable[options]
        if task.agent_at and columns.max(initial=-1) >= 0:
            later = times + rng.geometric(2 / max(task.interface.reach, 2), len(lanes))
            if self._ends is not None:
                later = self._ends[slots]
            futures = replay.slot(lanes, later)
            lost = np.isin(replay.ending[futures], (Ending.FAILED, Ending.TERMINATED))
            wanted = (columns >= 0) & (rng.random(len(lanes)) < self._hindsight) & (later > times)
            moved = np.flatnonzero(wanted & replay.linked(lanes, times, later) & ~lost)
            where = moved[:, None], columns[moved, None] + np.arange(2)
            stood = task.agent_at(replay.frames.rows[futures[moved]])[:, :2]
            before.rows[where] = frames.features[where] = stood

        # The net judges every step afresh, so guards and rival goals count as they really would.
        step = task.mdp.advance(before, frames, terminated)
        points = self._points(lanes, times, roaming) if roaming else None
        return Relabelled(before, options, actions, step, points)

    def _points(self, lanes: Ints, times: Ints, share: float) -> Floats:
        """For some steps, a place where the agent stood earlier or later in that episode."""
        task, replay, rng, n = self._task, self._replay, self._rng, len(lanes)
        assert task.agent_at
        other = times + rng.geometric(1 / task.interface.reach, n) * rng.choice((-1, 1), n)
        chosen = np.flatnonzero(replay.linked(lanes, times, other) & (rng.random(n) < share))
        points = np.full((n, 2), np.nan)
        points[chosen] = task.agent_at(replay.frames.rows[replay.slot(lanes, other)[chosen]])[:, :2]
        return points
