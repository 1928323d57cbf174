"""The best that any policy can do in a grid under a net, by finite-horizon dynamic programming.

The net is stepped by the oracle, so nothing here depends on the product's code.
"""

from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np

from tests.support.grid_world import MOVES, START
from tests.support.oracle import Oracle

OVER = 0  # the state after the net has succeeded or failed
TIE = 1e-9


class Regret(NamedTuple):
    payoff: float  # what the episode was in fact paid
    lost_return: float
    extra_steps: float


class Optimum:
    """`mean_return` is the highest within the time limit, undiscounted. `steps` is the fewest mean
    steps of a policy that earns it. `random_return` is what uniformly random actions earn.
    """

    def __init__(self, grid, spec):
        self._grid, self._oracle = grid, Oracle(spec)
        self._judge = cache(self._judge)
        self._number = {None: OVER}
        starts = [self._state(cell, self._oracle.start()) for cell in grid.cells(START)]
        state, action, chance, after, reward = map(np.array, zip(*self._transitions(), strict=True))
        shape = len(self._number), len(MOVES)

        def mean(values):
            sums = np.bincount(state * len(MOVES) + action, chance * values, np.prod(shape))
            return sums.reshape(shape)

        # For each number of steps left, and each [state, action]: its cost beside the best action.
        self._lost, self._extra = np.zeros((2, grid.limit + 1, *shape))
        value, steps, aimless = np.zeros((3, shape[0]))
        for left in range(1, grid.limit + 1):
            returns, lengths = mean(reward + value[after]), mean(1 + steps[after])
            value = returns.max(axis=1)
            self._lost[left] = value[:, None] - returns
            steps = np.where(self._lost[left] < TIE, lengths, np.inf).min(axis=1)
            self._extra[left] = lengths - steps[:, None]
            aimless = mean(reward + aimless[after]).mean(axis=1)
        self.mean_return, self.steps = fmean(value[starts]), fmean(steps[starts])
        self.random_return = fmean(aimless[starts])

    def regret(self, episode):
        """What the actions of an episode, as `GridEnv` logs it, cost beside the best actions.

        By the performance difference lemma (Kakade and Langford, 2002) its mean is exactly the
        policy's shortfall, whatever the policy remembers. Luck cancels: an optimal policy's
        episodes all lose nothing, even those in which it dies.
        """
        paths, (_, cell, _) = self._oracle.start(), episode[0]
        payoff = lost = extra = 0.0
        for taken, (action, ahead, dead) in enumerate(episode[1:]):
            choice = self._grid.limit - taken, self._number[cell, paths], action
            lost, extra = lost + self._lost[choice], extra + self._extra[choice]
            result = self._judge(paths, ahead, dead)
            paths, cell, payoff = result.paths, ahead, payoff + result.reward
        return Regret(payoff, float(lost), float(extra))

    def _judge(self, paths, cell, dead):
        return self._oracle.step(paths, [self._grid.facts(cell, dead)])

    def _state(self, cell, paths):
        return self._number.setdefault((cell, paths), len(self._number))

    def _transitions(self):
        """Each (state, action, chance, next state, reward) that can be reached."""
        done = OVER + 1
        while waiting := list(self._number.items())[done:]:
            done += len(waiting)
            for (cell, paths), state in waiting:
                for action in range(len(MOVES)):
                    for chance, ahead, dead in self._grid.outcomes(cell, action):
                        result = self._judge(paths, ahead, dead)
                        running = result.status == "running"
                        after = self._state(ahead, result.paths) if running else OVER
                        yield state, action, chance, after, result.reward
