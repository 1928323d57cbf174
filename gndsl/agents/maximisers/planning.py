"""Dynamic programming on a counted MDP.

An MDP is a list of arcs. Each leads from a cell, `action * states + state`, to a state or an
ending, with a chance and a mean reward. Values have two more entries, for the endings.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.mdp.product import Bools, Floats, Ints

SUCCESS, LOSS = -1, -2
"""Where an arc leads that ends the episode."""
MOST_WORK = 30_000_000
"""Arcs times steps. A longer horizon acts as the longest that was planned."""
STEP_COST, SUCCESS_BONUS = 1e-10, 1e-5
"""Shares of the prize, which only break ties: first for finishing, and then for fewer steps."""


class CountedMDP(NamedTuple):
    cells: Ints  # [arcs]
    to: Ints  # [arcs]
    counts: Floats  # [arcs]
    rewards: Floats  # [arcs]
    allowed: Bools  # [actions, states]

    def tries(self) -> Floats:
        """[actions, states]."""
        tries: Any = np.bincount(self.cells, self.counts, self.allowed.size)
        return np.asarray(tries, np.float64).reshape(self.allowed.shape)

    def chances(self) -> Floats:
        chances: Floats = self.counts / self.tries().ravel()[self.cells]
        return chances

    def expect(self, weighted: Floats) -> Floats:
        """[actions, states]: each cell's sum over its arcs."""
        sums: Any = np.bincount(self.cells, weighted, self.allowed.size)
        return np.asarray(sums, np.float64).reshape(self.allowed.shape)


def backward_induction(mdp: CountedMDP, horizon: int, prize: float) -> NDArray[np.int16]:
    """[steps left - 1, states]: the actions of highest undiscounted return (Puterman, 1994).

    It stops once more time changes nothing. Only tried actions count: where there is none, the
    action is -1, and the state is taken to be as bad as the worst step seen.
    """
    chances, usable = mdp.chances(), mdp.allowed & (mdp.tries() > 0)
    ties = prize * (SUCCESS_BONUS * (mdp.to == SUCCESS) - STEP_COST)
    paid = np.where(usable, mdp.expect(chances * (mdp.rewards + ties)), -np.inf)
    known, states = usable.any(axis=0), np.arange(usable.shape[1])
    worst, values = mdp.rewards.min(initial=0), np.zeros(len(states) + 2)
    policy = []
    for _ in range(min(horizon, MOST_WORK // (len(mdp.to) + usable.size)) or 1):
        q = paid + mdp.expect(chances * values.take(mdp.to))
        best = q.argmax(axis=0)
        policy.append(np.where(known, best, -1).astype(np.int16))
        new = np.where(known, q[best, states], worst)
        settled = np.abs(new - values[:-2]).max(initial=0) < 2 * STEP_COST * prize
        values[:-2] = new
        if settled:
            break
    return np.stack(policy)


def novelty_values(mdp: CountedMDP, start: Floats, sweeps: int, discount: float) -> Floats:
    """[actions, states]: value iteration on a count-based bonus alone (Strehl and Littman, 2008).

    It goes on from the values `start`. An ending leads back to the first state.
    """
    bonus = np.where(mdp.allowed, (mdp.tries() + 0.01) ** -2, -np.inf)
    carried, to = discount * mdp.chances(), np.maximum(mdp.to, 0)
    q = bonus.copy()
    q[:, : start.shape[1]] = start
    for _ in range(sweeps):
        # The best bonus ahead, not their sum: one rare cell must outweigh many common ones.
        q = np.maximum(bonus, mdp.expect(carried * q.max(axis=0).take(to)) * mdp.allowed)
    return q
