"""A small grid whose whole model is known: what can follow each move, and how likely it is."""

from dataclasses import dataclass
from functools import cached_property

import gymnasium
import numpy as np
from gymnasium import spaces

MOVES = (0, -1), (1, 0), (0, 1), (-1, 0)
WALL, START, RISKY, FLOOR = "#", "S", "!", "."


@dataclass(frozen=True)
class Grid:
    """Each small letter in `rows` is a flag. So is `dead`, which a risky cell raises by chance."""

    rows: tuple[str, ...]
    limit: int
    barred: frozenset = frozenset()  # (from, to): the wrong way through a one-way door
    risk: float = 0
    slip: float = 0  # the chance of moving to one side instead

    def cells(self, mark=None):
        return [
            (x, y)
            for y, row in enumerate(self.rows)
            for x, here in enumerate(row)
            if (here == mark if mark else here != WALL)
        ]

    def mark(self, cell):
        x, y = cell
        return self.rows[y][x] if 0 <= y < len(self.rows) and 0 <= x < len(self.rows[0]) else WALL

    @cached_property
    def flags(self):
        return [*sorted(set(filter(str.islower, "".join(self.rows)))), "dead"]

    @property
    def deterministic(self):
        return not (self.slip or self.cells(RISKY) or self.cells(START)[1:])

    def facts(self, cell, dead):
        return {flag: self.mark(cell) == flag for flag in self.flags} | {"dead": dead}

    def move(self, cell, action):
        ahead = cell[0] + MOVES[action][0], cell[1] + MOVES[action][1]
        return cell if self.mark(ahead) == WALL or (cell, ahead) in self.barred else ahead

    def outcomes(self, cell, action):
        """Each (chance, cell, dead) that may follow."""
        found = []
        for turn, chance in (0, 1 - self.slip), (1, self.slip / 2), (3, self.slip / 2):
            ahead = self.move(cell, (action + turn) % len(MOVES))
            risk = self.risk * (self.mark(ahead) == RISKY)
            found += [(chance * (1 - risk), ahead, False), (chance * risk, ahead, True)]
        return [outcome for outcome in found if outcome[0]]

    def routes(self, origin):
        """A shortest list of cells from `origin` to each cell that it leads to."""
        routes, queue = {origin: [origin]}, [origin]
        for cell in queue:
            for action in range(len(MOVES)):
                if (ahead := self.move(cell, action)) not in routes:
                    routes[ahead] = [*routes[cell], ahead]
                    queue.append(ahead)
        return routes

    def env(self, box=False, log=None):
        return gymnasium.wrappers.TimeLimit(GridEnv(self, box, log), self.limit)


class GridEnv(gymnasium.Env):
    """`log` gets, for each seed, the latest episode: (the action before, cell, dead) in turn."""

    def __init__(self, grid, box=False, log=None):
        self._grid, self._box, self._log = grid, box, log
        self._width, height = len(grid.rows[0]), len(grid.rows)
        self._starts = grid.cells(START)
        self.action_space = spaces.Discrete(len(MOVES))
        self.observation_space = (
            spaces.Box(0, np.array([self._width - 1, height - 1], np.float32))
            if box
            else spaces.Discrete(self._width * height)
        )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._episode = []
        if self._log is not None:
            self._log[seed] = self._episode
        return self._arrive(None, self._starts[self.np_random.integers(len(self._starts))], False)

    def step(self, action):
        draw = self.np_random.random()
        for outcome in self._grid.outcomes(self._cell, int(action)):
            if (draw := draw - outcome[0]) < 0:
                break
        observation, info = self._arrive(int(action), *outcome[1:])
        return observation, 0.0, False, False, info

    def _arrive(self, action, cell, dead):
        self._cell = x, y = cell
        self._episode.append((action, cell, dead))
        observation = np.array(cell, np.float32) if self._box else y * self._width + x
        return observation, self._grid.facts(cell, dead)
