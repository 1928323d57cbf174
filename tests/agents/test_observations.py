"""For each kind of observation, a task that an agent blind to it loses half of the time."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Floor
from minigrid.minigrid_env import MiniGridEnv

import gndsl

SPEC = """
net Cued
space { paid: float from "reward" }
goal Right when paid > 0
start -> Right -> end
"""
QUICK = {"lanes": 8, "warm_up": 64, "batch": 32, "frames_per_update": 8, "hidden": 32}
LEVELS = {"warm_up": 256, "frames_per_update": 2}  # one action in seven is right
# kind -> (its space, how it shows a cue of 0 or 1)
SHOWN = {
    "vector": (spaces.Box(-1, 1, (2,)), lambda cue: np.array([0.5, 0.1 * cue], np.float32)),
    "category": (spaces.Discrete(5), lambda cue: 1 + 2 * cue),
    "image": (
        spaces.Box(0, 255, (16, 16, 3), np.uint8),
        lambda cue: np.tile(np.uint8([200 * cue, 200 - 200 * cue, 90]), (16, 16, 1)),
    ),
    "grid": (spaces.MultiDiscrete(np.full((4, 4), 3)), lambda cue: np.eye(4, k=cue, dtype=int)),
    "large grid": (
        spaces.MultiDiscrete(np.full((24, 24), 8)),
        lambda cue: 7 * np.eye(24, k=9 * cue, dtype=int),
    ),
}


class Cued(gymnasium.Env):
    """One action to take: the one that the observation shows."""

    action_space = spaces.Discrete(2)

    def __init__(self, kind):
        self.observation_space, self._show = SHOWN[kind]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._cue = int(self.np_random.integers(2))
        return self._show(self._cue), {}

    def step(self, action):
        return self._show(self._cue), float(action == self._cue), True, False, {}


class Fork(MiniGridEnv):
    """From the middle of a corridor, there is time for one turn. Facing one of the ends pays.

    A tile marks that end. With "map" the agent always starts alike, and the end varies. With "pose"
    the map is always the same, and the agent faces north or south.
    """

    def __init__(self, kind):
        self._kind = kind
        super().__init__(MissionSpace(lambda: "choose"), width=7, height=3, max_steps=1)

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        self.grid.wall_rect(0, 0, width, height)
        cue = self._rand_elem([-1, 1])
        self.agent_pos, self.agent_dir, self._side = (3, 1), 2 + cue, 1
        if self._kind == "map":
            self.agent_dir, self._side = 3, cue
        self.put_obj(Floor(), 3 + 2 * self._side, 1)

    def step(self, action):
        observation, *_, info = super().step(action)
        paid = self.dir_vec[0] == self._side
        return observation, float(paid), True, False, info


def success(env, kind, folder, frames, **settings):
    run = gndsl.train(
        gndsl.loads(SPEC), lambda: env(kind), settings=QUICK | settings, frames=frames, out=folder
    )
    assert kind.split()[-1] in {
        array.kind for array in run.folder.manifest.interface.arrays.values()
    }
    return run.evaluate(episodes=30).success


@pytest.mark.parametrize("kind", SHOWN)
def test_a_network_reads_its_cue(kind, tmp_path):
    assert success(Cued, kind, tmp_path, 600, table=False) == 1


def test_a_table_reads_a_category(tmp_path):
    assert success(Cued, "category", tmp_path, 200, table=True) == 1


@pytest.mark.parametrize("kind", ["map", "pose"])
def test_a_network_reads_a_level(kind, tmp_path):
    assert success(Fork, kind, tmp_path, 800, **LEVELS) == 1


@pytest.mark.parametrize("kind", ["map", "pose"])
def test_the_preset_reads_a_whole_level(kind, tmp_path):
    haste = {"learning_rate": 3e-3, "polyak": 0.1, "replay_megabytes": 4}
    assert success(Fork, kind, tmp_path, 800, preset="paper", **LEVELS, **haste) == 1
