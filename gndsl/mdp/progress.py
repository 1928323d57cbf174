"""States of the step rule as flags, which mean the same in every process."""

import numpy as np

from gndsl.mdp.product import Bools, Ints
from gndsl_compiler.semantics.batch import BatchRule


class ProgressFlags:
    """The next goals, the done ones, and the places where a path stands.

    The next goals alone can hide which way an episode came, and so what it will be paid.
    """

    def __init__(self, rule: BatchRule) -> None:
        self._rule, self._places = rule, len(rule.rule.flow.places)
        self._remembered = list(rule.rule.gates.goals)
        self.width = len(rule.rule.goals) + len(self._remembered) + self._places

    def __call__(self, states: Ints) -> Bools:
        rule = self._rule
        distinct, which = np.unique(states, return_inverse=True)
        paths = np.zeros((len(distinct), self._places), bool)
        for row, number in enumerate(distinct.tolist()):
            paths[row, list(rule.states[number].paths)] = True
        done = rule.done_goals(distinct)[:, self._remembered]
        return np.concatenate([rule.next_goals(distinct), done, paths], axis=1)[which]
