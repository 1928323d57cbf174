"""Sends an agent that is getting nowhere somewhere else, to try again from there."""

import math

import numpy as np

from gndsl.agents.base import ScoringPolicy
from gndsl.agents.wrappers.base import Wrapper
from gndsl.mdp.product import Floats, Ints, ProductState
from gndsl.mdp.task import Task

CELL_STEPS = 2
CELLS = 32
"""Ground is remembered on a grid of this many cells a side, which wraps round."""
AT_TARGET_STEPS = 3
GIVE_UP = 0.5
"""A detour that finds no new ground ends after this share of the wait that begins one."""
FIRST_LENGTH = 0.7
"""Of the steps that a goal usually takes. Later detours take them all."""
FIRST_TURN = 2.0
NEXT_TURN = math.pi * (3 - math.sqrt(5))  # the golden angle, so that no direction comes twice


class Detours(Wrapper):
    """Where a way is blocked, the way round may first lead far from the target.

    Values rarely show that for a layout that they have seldom met, and the agent paces before
    the block. After `patience` steps on old ground it is given a point to one side as its target.
    """

    def __init__(self, task: Task, lanes: int, patience: float) -> None:
        assert task.agent_at
        self._task, self._patience = task, patience
        self._agent = task.agent_at
        self._trodden = np.zeros((lanes, CELLS, CELLS), bool)
        self._stalled, self._made = np.zeros((2, lanes), np.intp)
        self._points = np.full(lanes, np.nan, np.complex128)

    def forget(self, lanes: Ints) -> None:
        self._start_afresh(lanes)
        self._made[lanes] = 0

    def _start_afresh(self, lanes: Ints) -> None:
        self._trodden[lanes], self._stalled[lanes], self._points[lanes] = False, 0, np.nan

    def redirect(self, policy: ScoringPolicy, lanes: Ints, now: ProductState) -> Floats | None:
        if not policy.can_roam:
            return None
        interface = self._task.interface
        pairs = np.nan_to_num(self._agent(now.rows)[:, :2])
        cells = lanes, *(pairs // (CELL_STEPS * interface.stride) % CELLS).astype(np.intp).T
        stalled = self._stalled[lanes] = (self._stalled[lanes] + 1) * self._trodden[cells]
        self._trodden[cells] = True
        away = ~np.isnan(self._points[lanes])
        stuck = np.flatnonzero(~away & (stalled >= self._patience))
        if not (len(stuck) or away.any()):
            return None

        here = pairs @ (1, 1j)
        arrived = np.abs(self._points[lanes] - here) < CELL_STEPS * interface.stride
        self._start_afresh(lanes[arrived | (away & (stalled >= GIVE_UP * self._patience))])
        if len(stuck):
            targets = policy.targets(lanes[stuck], now.rows[stuck]) @ (1, 1j)
            # An agent that is at its target may be waiting or working there.
            targets[np.abs(targets - here[stuck]) < AT_TARGET_STEPS * interface.stride] = np.nan
            self._start_afresh(lanes[stuck])
            made = self._made[lanes[stuck]]
            self._made[lanes[stuck]] += 1
            # With no target, the heading is NaN, and no detour begins.
            heading = np.angle(targets - here[stuck]) + FIRST_TURN + made * NEXT_TURN
            length = np.where(made, 1, FIRST_LENGTH) * interface.reach * interface.stride
            self._points[lanes[stuck]] = here[stuck] + length * np.exp(1j * heading)
        return np.stack([self._points[lanes].real, self._points[lanes].imag], axis=1)
