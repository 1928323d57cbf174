"""The environment of the stored `pixels` run. Like that run, it never changes."""

import gymnasium
import numpy as np


class Lights(gymnasium.Env):
    """One half of the picture is lit. Three steps toward that side reach the lamp."""

    observation_space = gymnasium.spaces.Box(0, 255, (16, 16, 3), np.uint8)
    action_space = gymnasium.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side, self.left = int(self.np_random.integers(2)), 3
        self.picture = np.zeros((16, 16, 3), np.uint8)
        self.picture[:, 8 * self.side : 8 * self.side + 8] = 255
        return self.picture, {"there": False}

    def step(self, action):
        self.left -= 1
        wrong = bool(action != self.side)
        return self.picture, 0.0, wrong, False, {"there": not (wrong or self.left)}
