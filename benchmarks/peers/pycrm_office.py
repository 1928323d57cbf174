"""The peer: PyCRM's tabular counterfactual learner, on the machine that gndsl exports for it."""

import time
from contextlib import suppress
from unittest.mock import patch

import numpy as np
from gymnasium import spaces
from pycrm.agents.tabular.cql import CounterfactualQLearningAgent
from pycrm.crossproduct import CrossProduct

from gndsl.worlds.office import THINGS, Office
from gndsl_compiler.formats import pycrm_export

TUNINGS = {
    "tuned": {"learning_rate": 1.0, "epsilon": 0.5, "discount_factor": 0.9},
    "optimistic": {"learning_rate": 1.0, "epsilon": 0.0, "discount_factor": 0.9},
}
"""The office is deterministic, so a rate of 1 is safe. Tuned epsilon is the best of 0.1, 0.3, 0.5.

`optimistic` is more than PyCRM offers: its table is also made to start at 1, the highest value.
"""


class _Product(CrossProduct):
    action_space = spaces.Discrete(4)

    def __init__(self, machine, before_step=lambda: None) -> None:
        module: dict = {}
        code = pycrm_export.write(machine, tell=lambda note: None)
        exec(code, module)  # gndsl's own output, for a bundled example
        labels: dict = {}
        for proposition in module["Proposition"]:
            for cell in THINGS[proposition.value][0]:
                labels.setdefault(cell, set()).add(proposition)

        def label(obs, action, next_obs):
            return labels.get(tuple(next_obs.tolist()), set())

        office = Office()
        super().__init__(office, module[f"{machine.name}Machine"](), label, office.max_steps)
        self._before_step = before_step

    def _get_obs(self, ground_obs, u, c):
        return np.array([*ground_obs, u])

    def to_ground_obs(self, obs):
        return obs[:2]

    def step(self, action):
        self._before_step()
        return super().step(action)


class _Stop(Exception):
    pass


def race(machine, shortest: int, tuning: str, seed: int, most_frames: int, every: int) -> dict:
    """When its greedy policy first takes `shortest` steps. The clock stops for each check."""
    result = {"reached": False, "frames": 0, "seconds": 0.0}
    judge = _Product(machine)

    def is_optimal() -> bool:
        obs, _ = judge.reset()
        for _ in range(shortest):
            obs, reward, ended, *_ = judge.step(agent.get_action(obs))
            if ended:
                return reward > 0
        return False

    def before_step() -> None:
        nonlocal resumed
        if result["frames"] % every == 0:
            result["seconds"] += time.process_time() - resumed
            result["reached"] = is_optimal()
            if result["reached"] or result["frames"] >= most_frames:
                raise _Stop
            resumed = time.process_time()
        result["frames"] += 1

    agent = CounterfactualQLearningAgent(_Product(machine, before_step), **TUNINGS[tuning])
    if tuning == "optimistic":
        agent.q_table.default_factory = lambda: np.ones(4)
    np.random.seed(seed)
    resumed = time.process_time()
    with patch("pycrm.agents.tabular.cql.tqdm", iter), suppress(_Stop):
        agent.learn(most_frames)
    return result
