"""The office world of Toro Icarte et al. (2018): twelve rooms of 3 by 3 cells."""

from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.arguments import whole_number

WIDTH, HEIGHT, ROOM = 12, 9, 3
START = 2, 1
MOVES = (0, 1), (1, 0), (0, -1), (-1, 0)  # up, right, down, left; y grows upward

# name -> its cells, and its mark and colour in a picture
THINGS = {
    "a": ({(1, 1)}, "A", "#d8e6f8"),
    "b": ({(1, 7)}, "B", "#d8e6f8"),
    "c": ({(10, 7)}, "C", "#d8e6f8"),
    "d": ({(10, 1)}, "D", "#d8e6f8"),
    "mail": ({(7, 4)}, "M", "#f8e08a"),
    "coffee": ({(8, 2), (3, 6)}, "K", "#d2a679"),
    "office": ({(4, 4)}, "O", "#d9c2f0"),
    "plant": ({(4, 1), (7, 1), (4, 7), (7, 7), (1, 4), (10, 4)}, "*", "#9fd89f"),
}

# Each door is the two cells that it joins, the lower or left one first.
DOORS = {
    *(((x, y), (x + 1, y)) for x in (2, 5, 8) for y in (1, 7)),
    *(((x, 5), (x, 6)) for x in (1, 4, 7, 10)),
    *(((x, 2), (x, 3)) for x in (1, 10)),
}

_PIXELS = 40

Cell = tuple[int, int]


def move(cell: Cell, action: int) -> Cell:
    """Where an action leads. A wall leaves the agent where it is."""
    ahead = cell[0] + MOVES[action][0], cell[1] + MOVES[action][1]
    same_room = all(a // ROOM == b // ROOM for a, b in zip(cell, ahead, strict=True))
    return ahead if same_room or (min(cell, ahead), max(cell, ahead)) in DOORS else cell


class Office(gymnasium.Env[Any, Any]):
    """It pays nothing and never ends: a net gives it a task.

    `info` has the position `agent`, and for each of `THINGS` whether the agent stands on one.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(self, render_mode: str | None = None, max_steps: int = 1000) -> None:
        self.render_mode = render_mode
        self.max_steps = whole_number("max_steps", max_steps)
        self.observation_space = spaces.MultiDiscrete([WIDTH, HEIGHT])
        self.action_space = spaces.Discrete(len(MOVES))
        self.cell: Cell = START
        self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.int64], dict[str, Any]]:
        super().reset(seed=seed)
        self.cell, self._steps = START, 0
        return np.array(self.cell, np.int64), self._info()

    def step(self, action: int) -> tuple[NDArray[np.int64], float, bool, bool, dict[str, Any]]:
        self.cell = move(self.cell, action)
        self._steps += 1
        late = self._steps >= self.max_steps
        return np.array(self.cell, np.int64), 0.0, False, late, self._info()

    def _info(self) -> dict[str, Any]:
        return {"agent": self.cell} | {name: self.cell in at[0] for name, at in THINGS.items()}

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        picture = Image.new("RGB", (WIDTH * _PIXELS, HEIGHT * _PIXELS), "white")
        pen, font = ImageDraw.Draw(picture), ImageFont.load_default(_PIXELS // 2)

        def at(cell: Cell, right: float, up: float) -> tuple[float, float]:
            """A point in pixels, from the cell's centre."""
            return (cell[0] + 0.5 + right) * _PIXELS, (HEIGHT - cell[1] - 0.5 - up) * _PIXELS

        for cells, mark, colour in THINGS.values():
            for cell in cells:
                pen.rectangle([at(cell, -0.5, 0.5), at(cell, 0.5, -0.5)], colour)
                pen.text(at(cell, 0, 0), mark, "black", font, anchor="mm")
        for cell in ((x, y) for x in range(WIDTH) for y in range(HEIGHT)):
            for action, (dx, dy) in enumerate(MOVES):
                if move(cell, action) == cell:
                    ends = [at(cell, (dx + s * dy) / 2, (dy + s * dx) / 2) for s in (-1, 1)]
                    pen.line(ends, "#333333", 4)
        pen.ellipse([at(self.cell, -0.3, 0.3), at(self.cell, 0.3, -0.3)], "#d62728")
        return np.array(picture)


class OfficeAdapter(Adapter):
    def own_time_limit(self) -> int:
        return cast(Office, self.env.unwrapped).max_steps
