"""DAQN (Roderick et al., 2018), as Leung et al. (2021) adapt it: a table chooses the goals."""

import numpy as np

from gndsl.agents.encoder import Encoded
from gndsl.agents.gnet import GNetLearner, UnaugmentedPolicy
from gndsl.agents.plain import Keys
from gndsl.agents.selector import OPTION_MEMORY, Selector
from gndsl.agents.settings import Settings
from gndsl.agents.table import TableQ
from gndsl.mdp.product import Floats, Ints, ProductState
from gndsl.mdp.task import Task

OPTION_DISCOUNT = 0.9


class AbstractSelector(Selector):
    """It sees the state of the abstract MDP, and nothing of the world."""

    def __init__(self, task: Task, settings: Settings, seed: int) -> None:
        self._task, self._settings = task, settings
        self.encoder = Keys(task)
        self.q = TableQ(self.encode(task.blank()), len(task.options), OPTION_MEMORY)

    def encode(self, at: ProductState) -> Encoded:
        state = at.progress.astype(np.float32)
        return Encoded(state[:, None], np.zeros_like(state), [])

    def discounts(self, steps: Ints) -> Floats:
        """The paper's DAQN counts an option as one step, however long it took."""
        if self._settings.aids:
            return super().discounts(steps)
        return np.full(len(steps), OPTION_DISCOUNT)


class DAQNPolicy(UnaugmentedPolicy):
    selector_kind = AbstractSelector


class DAQNLearner(DAQNPolicy, GNetLearner):
    pass
