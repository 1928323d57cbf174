"""A lane of cells, written in the many ways that users write environments."""

import random
import time
from types import SimpleNamespace

import gymnasium
import numpy as np
from gymnasium import spaces

import gndsl
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey

LAST = 5
NET = gndsl.loads(
    'net Lane\nspace { cell: int from "obs[0]"; flag: int from "obs[1]" }\n'
    "goal Flag when cell == flag\nstart -> Flag -> end"
)
PLAN = gndsl.compile(NET, "gnet")


def surveyed(env, **arguments):
    return survey(Source(env, arguments), PLAN)


class Lane(gymnasium.Env):
    """Step left (0) or right (1) to a flag. It truncates itself after `limit` steps."""

    observation_space = spaces.MultiDiscrete([LAST + 1] * 2)
    action_space = spaces.Discrete(2)

    def __init__(self, limit=20):
        self._limit = limit
        self.state = self.home()

    def home(self):
        return SimpleNamespace()

    def layout(self):
        return self.np_random.permutation(LAST + 1)[:2]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state.cell, self.state.flag = map(int, self.layout())
        self.state.steps = 0
        return self.seen(), self.info()

    def seen(self):
        return np.array([self.state.cell, self.state.flag])

    def info(self):
        return {}

    def move(self, action):
        return 2 * action - 1

    def step(self, action):
        state = self.state
        state.cell = min(max(state.cell + self.move(action), 0), LAST)
        state.steps += 1
        return self.seen(), 0.0, False, state.steps == self._limit, self.info()


class Walled(Lane):
    """Walking into a wall is an error."""

    def legal(self):
        return [self.state.cell > 0, self.state.cell < LAST]

    def step(self, action):
        assert self.legal()[action], "a masked action was played"
        return super().step(action)


class MaskInInfo(Walled):
    def info(self):
        return {"action_mask": np.array(self.legal(), np.float32)}


class MaskByMethod(Walled):
    def action_masks(self):
        return self.legal()


class InClass(Lane):
    everyones = SimpleNamespace()

    def home(self):
        return self.everyones


ENGINE = SimpleNamespace()


class InModule(Lane):
    def home(self):
        return ENGINE


class Unseeded(Lane):
    def layout(self):
        return np.random.default_rng().permutation(LAST + 1)[:2]


class UnseededInModule(Unseeded, InModule):
    pass


HIDDEN = gymnasium.utils.EzPickle()


class OutOfSight(Lane):
    """Its state lies in a library's object, as a C extension's would."""

    def home(self):
        return HIDDEN


FAR_TIMER = 0


class SharedTimer(Lane):
    """What it shares shows in no short episode."""

    def reset(self, **arguments):
        global FAR_TIMER
        FAR_TIMER = 0
        return super().reset(**arguments)

    def move(self, action):
        global FAR_TIMER
        FAR_TIMER += 1
        return super().move(action) * (FAR_TIMER < 10_000)


class Counting(Lane):
    moves = 0

    def move(self, action):
        Counting.moves += 1
        return super().move(action)


class Licensed(Lane):
    """One instance in the life of a process."""

    taken = False

    def home(self):
        if Licensed.taken:
            raise RuntimeError("the licence is in use")
        Licensed.taken = True
        return super().home()


class Drawing(Lane):
    """Its layouts and its slips come from a global generator."""

    def __init__(self, library):
        super().__init__()
        self._library = library

    def draw(self):
        if self._library == "torch":
            import torch

            return torch.rand(1).item()
        return {"random": random, "numpy": np.random}[self._library].random()

    def layout(self):
        return [self.draw() * 3, 3 + self.draw() * 3]

    def move(self, action):
        return super().move(action) * (self.draw() < 0.7)


class Sleepy(Lane):
    def __init__(self, make=0, reset=0, step=0):
        super().__init__()
        self._delays = reset, step
        time.sleep(make)

    def layout(self):
        time.sleep(self._delays[0])
        return super().layout()

    def move(self, action):
        time.sleep(self._delays[1])
        return super().move(action)
