"""Rooms and doorways on a grid, from a text map."""

from functools import lru_cache
from typing import Any, cast

import gymnasium
import networkx as nx
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.arguments import whole_number

Cell = tuple[int, int]

MOVES = {"up": (0, -1), "right": (1, 0), "down": (0, 1), "left": (-1, 0)}
MOST_CELLS = 4096
PIXELS = 16
WALL, FLOOR, DOORWAY, START, EXIT = MARKS = "#", ".", "+", "S", "E"

MAPS = {
    "six-rooms": """
        ################
        #S...#....#....#
        #....+....+....#
        #....#....#....#
        #....#....#....#
        ##+#####+#######
        #....#....#....#
        #....#....+....#
        #....#....#....#
        #....#....#...E#
        ################
    """,
    "nine-rooms": """
        #############
        #...#...#...#
        #.S.+...+...#
        #...#...#...#
        ##+#######+##
        #...#...#...#
        #...+...#...#
        #...#...#...#
        ##+###+###+##
        #...#...#...#
        #...#...+..E#
        #...#...#...#
        #############
    """,
}

_STEPS = tuple(MOVES.values())
_COLOURS = {WALL: (70, 70, 80), EXIT: (0, 158, 115)}
_AGENT_COLOUR = 214, 39, 40


class MazeMap:
    """`text` is a name in `MAPS`, or rows with blanks or line ends between them."""

    def __init__(self, text: str) -> None:
        self.rows = MAPS.get(text, text).removeprefix("\ufeff").split()
        if sum(map(len, self.rows)) > MOST_CELLS:
            raise ValueError(f"`map` has more than the limit of {MOST_CELLS:,} cells.")
        for number, row in enumerate(self.rows, 1):
            if strange := next((mark for mark in row if mark not in MARKS), None):
                raise ValueError(
                    f"row {number} of `map` has {strange!r}. Draw a map with {' '.join(MARKS)}, "
                    f"or name one of these: {', '.join(MAPS)}."
                )
            if len(row) != len(self.rows[0]):
                raise ValueError(
                    f"row {number} of `map` has {len(row)} cells, and row 1 has "
                    f"{len(self.rows[0])}. Draw floor as `{FLOOR}`, since a blank ends a row."
                )
        self.starts, exits = self.cells(START), self.cells(EXIT)
        if not self.starts or len(exits) != 1:
            raise ValueError(f"`map` needs one `{EXIT}`, and at least one `{START}`.")
        self.exit, self.doorways = exits[0], self.cells(DOORWAY)
        self.width, self.height = len(self.rows[0]), len(self.rows)
        self.graph: nx.Graph[Cell] = nx.grid_2d_graph(self.width, self.height)
        self.graph.remove_nodes_from(self.cells(WALL))
        if cut_off := set(self.starts) - nx.node_connected_component(self.graph, self.exit):
            raise ValueError(f"no way leads from the start at {min(cut_off)} to the exit.")

    def cells(self, mark: str) -> list[Cell]:
        rows = enumerate(self.rows)
        return [(x, y) for y, row in rows for x, found in enumerate(row) if found == mark]


_read_map = lru_cache(8)(MazeMap)  # every lane has the same one


class Maze(gymnasium.Env[Any, Any]):
    """It pays 1 and ends at the exit. The observation is the agent's cell: x, then y.

    `info` has the positions `agent` and `exit`, and whether the agent is in a `doorway`.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self, map: str = "six-rooms", max_steps: int = 200, render_mode: str | None = None
    ) -> None:
        if not isinstance(map, str):
            raise ValueError("`map` must be text.")
        self.map = _read_map(map)
        self.max_steps = whole_number("max_steps", max_steps)
        self.render_mode = render_mode
        self.observation_space = spaces.MultiDiscrete([self.map.width, self.map.height])
        self.action_space = spaces.Discrete(len(MOVES))
        self.cell = self.map.starts[0]
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.int64], dict[str, Any]]:
        super().reset(seed=seed)
        self.cell = self.map.starts[self.np_random.integers(len(self.map.starts))]
        self._steps = 0
        return self._observe()

    def step(self, action: int) -> tuple[NDArray[np.int64], float, bool, bool, dict[str, Any]]:
        ahead = self.cell[0] + _STEPS[action][0], self.cell[1] + _STEPS[action][1]
        if ahead in self.map.graph:
            self.cell = ahead
        self._steps += 1
        (observation, info), out = self._observe(), self.cell == self.map.exit
        return observation, float(out), out, self._steps >= self.max_steps, info

    def _observe(self) -> tuple[NDArray[np.int64], dict[str, Any]]:
        x, y = self.cell
        doorway = self.map.rows[y][x] == DOORWAY
        info = {"agent": self.cell, "exit": self.map.exit, "doorway": doorway}
        return np.array(self.cell, np.int64), info

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        cells = [[_COLOURS.get(mark, (255, 255, 255)) for mark in row] for row in self.map.rows]
        picture: NDArray[np.uint8] = np.array(cells, np.uint8).repeat(PIXELS, 0).repeat(PIXELS, 1)
        x, y = ((axis + 0.5) * PIXELS - 0.5 for axis in self.cell)
        ys, xs = np.indices(picture.shape[:2])
        picture[np.hypot(xs - x, ys - y) < PIXELS / 3] = _AGENT_COLOUR
        return picture


class MazeAdapter(Adapter):
    @property
    def _maze(self) -> Maze:
        return cast(Maze, self.env.unwrapped)

    def own_action_names(self) -> list[str]:
        return list(MOVES)

    def own_time_limit(self) -> int:
        return self._maze.max_steps

    def reach(self) -> float:
        return max((self._maze.map.width + self._maze.map.height) / 2, 10)
