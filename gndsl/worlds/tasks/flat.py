"""FlatWorld (Voloshin et al. 2023), as DeepLTL (Jackermeier and Abate 2025) sets it."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import ImageColor, ImageDraw

from gndsl.worlds.arguments import flag
from gndsl.worlds.tasks.base import AGENT_COLOUR, PIXELS, BundledTask, Seen

EDGE, STRIDE = 2.0, 0.08

# colour, x, y and radius
CIRCLES = (
    ("red", -1.4, 0.55, 0.4),
    ("red", 0.5, -1.3, 0.35),
    ("magenta", -1.1, 1.1, 0.5),
    ("yellow", -1.0, -1.2, 0.3),
    ("orange", -1.53, -0.5, 0.32),
    ("blue", 0.1, 0.0, 0.8),
    ("green", 0.7, 0.7, 0.5),
    ("green", 1.5, -0.75, 0.4),
    ("aqua", 0.8, 0.2, 0.3),
)

_SLANT = math.sqrt(0.5)
MOVES = {
    "north": (0.0, 1.0),
    "east": (1.0, 0.0),
    "south": (0.0, -1.0),
    "west": (-1.0, 0.0),
    "north_east": (_SLANT, _SLANT),
    "south_east": (_SLANT, -_SLANT),
    "south_west": (-_SLANT, -_SLANT),
    "north_west": (-_SLANT, _SLANT),
    "stay": (0.0, 0.0),
}

_STEPS = tuple(MOVES.values())
_NONE = {colour: False for colour, *_ in CIRCLES}


def colours_at(x: float, y: float) -> list[str]:
    return [colour for colour, cx, cy, radius in CIRCLES if math.hypot(x - cx, y - cy) < radius]


class Flat(BundledTask):
    """A square with coloured circles, some of which overlap. Leaving it ends the episode.

    The observation is the position. `info` has it as `agent`, and a flag for each colour.
    """

    fact_types = {"agent": "point"} | dict.fromkeys(_NONE, "bool")
    stride, reach = STRIDE, 25.0

    def __init__(
        self, render_mode: str | None = None, max_steps: int = 500, continuous: bool = False
    ) -> None:
        super().__init__(render_mode, max_steps)
        self.continuous = flag("continuous", continuous)
        self.observation_space = spaces.Box(-EDGE - STRIDE, EDGE + STRIDE, (2,))
        self.action_space = spaces.Box(-1, 1, (2,)) if continuous else spaces.Discrete(len(MOVES))
        self.action_names = () if continuous else tuple(MOVES)
        self.x = self.y = 0.0

    def _lay_out(self) -> None:
        while True:
            self.x, self.y = self.np_random.uniform(-EDGE, EDGE, 2).tolist()
            if not colours_at(self.x, self.y):
                return

    def _move(self, action: Any) -> bool:
        east, north = np.asarray(action).tolist() if self.continuous else _STEPS[action]
        self.x += STRIDE * min(max(east, -1), 1)
        self.y += STRIDE * min(max(north, -1), 1)
        return max(abs(self.x), abs(self.y)) > EDGE

    def _observe(self) -> Seen:
        info = {"agent": (self.x, self.y), **_NONE}
        for colour in colours_at(self.x, self.y):
            info[colour] = True
        return np.array((self.x, self.y), np.float32), info

    def _draw(self, pen: ImageDraw.ImageDraw) -> None:
        scale = PIXELS / (2 * EDGE)
        for colour, x, y, radius in (*CIRCLES, (AGENT_COLOUR, self.x, self.y, 0.06)):
            fill = *ImageColor.getrgb(colour), 255 if colour == AGENT_COLOUR else 130
            pen.circle(((x + EDGE) * scale, (EDGE - y) * scale), radius * scale, fill)
