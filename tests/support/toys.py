"""Small environments and tasks for tests."""

import gymnasium
import numpy as np
from gymnasium import spaces
from minigrid.core.grid import Grid
from minigrid.core.mission import MissionSpace
from minigrid.core.world_object import Ball, Box, Door, Floor, Goal, Key, Lava, Wall
from minigrid.minigrid_env import MiniGridEnv

import gndsl
from gndsl.mdp.task import Task
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey


class Corridor(gymnasium.Env):
    """Walk left (0) or right (1) along cells 0 to 6, from cell 3."""

    observation_space = spaces.Discrete(7)
    action_space = spaces.Discrete(2)

    def __init__(self, ends_at=None):
        self.ends_at = ends_at

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 3
        return self.cell, {}

    def step(self, action):
        self.cell = int(np.clip(self.cell + 2 * action - 1, 0, 6))
        info = {"left": self.cell == 0, "right": self.cell == 6, "place": (self.cell, 0)}
        return self.cell, -1.0, self.cell == self.ends_at, False, info


def corridor(**arguments):
    return gymnasium.wrappers.TimeLimit(Corridor(**arguments), 40)


THERE_AND_BACK = """
net ThereAndBack
space { left, right: bool }
goal Right when right
goal Left when left
start -> Right -> Left -> end
"""

THINGS = {
    "#": Wall,
    "k": lambda: Key("red"),
    "b": lambda: Ball("blue"),
    "x": lambda: Box("grey", Key("red")),
    "L": lambda: Door("red", is_locked=True),
    "D": lambda: Door("red"),
    "G": Goal,
    "~": Lava,
    "f": Floor,
}


class Drawn(MiniGridEnv):
    """A level from a picture. The agent is `>`, and faces along x."""

    def __init__(self, picture, max_steps=60):
        self.picture = picture.split()
        size = {"width": len(self.picture[0]), "height": len(self.picture)}
        super().__init__(MissionSpace(lambda: "look around"), max_steps=max_steps, **size)

    def _gen_grid(self, width, height):
        self.grid = Grid(width, height)
        for y, line in enumerate(self.picture):
            for x, mark in enumerate(line):
                if mark == ">":
                    self.agent_pos, self.agent_dir = (x, y), 0
                elif mark != ".":
                    self.put_obj(THINGS[mark](), x, y)


def make_task(text, env):
    plan = gndsl.compile(gndsl.loads(text), "gnet")
    source = Source(env)
    return Task(plan, survey(source, plan)), source
