"""Tasks that cannot be done without decoupled actions, an image, or memory."""

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box, Discrete, MultiDiscrete

import gndsl

SPACE = "net Doors\nspace { right, wrong: bool }\n"
ERRAND = gndsl.loads(f"{SPACE}goal Right when right avoid wrong\nstart -> Right -> end")


class Doors(gymnasium.Env):
    """A sign says which of two doors is right. The second step opens one."""

    def __init__(self, kind):
        self.kind = kind
        self.observation_space = (
            Box(0, 255, (16, 16, 1), np.uint8) if kind == "image" else Box(0, 1, (2,))
        )
        self.action_space = MultiDiscrete([2, 5, 5]) if kind == "decoupled" else Discrete(2)

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.steps = int(self.np_random.integers(2)), 0
        return self.seen(), {"right": False, "wrong": False}

    def seen(self):
        if self.kind == "image":
            return np.full((16, 16, 1), 255 * self.sign, np.uint8)
        gone = self.kind == "memory" and self.steps > 0
        return np.array([self.sign * (not gone), self.steps > 0], np.float32)

    def step(self, action):
        self.steps += 1
        over, right = self.steps == 2, int(np.ravel(action)[0]) == self.sign
        return self.seen(), 0.0, over, False, {"right": over and right, "wrong": over and not right}


@pytest.mark.parametrize("kind", ["decoupled", "image", "memory"])
def test_the_skills_read_the_sign(kind, tmp_path):
    settings = {"hidden": 32, "batch": 64, "frames_per_update": 16, "warm_up": 64, "lanes": 16}
    settings |= {"memory": kind == "memory", "replay_megabytes": 4}
    options = {"agent": "skills", "settings": settings, "frames": 1600, "out": tmp_path}
    run = gndsl.train(ERRAND, lambda: Doors(kind), **options)
    assert run.evaluate(episodes=30).success == 1
