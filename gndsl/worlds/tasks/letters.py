"""LetterWorld (Vaezipoor et al. 2021), as DeepLTL (Jackermeier and Abate 2025) sets it."""

from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import ImageColor, ImageDraw, ImageFont

from gndsl.worlds.tasks.base import AGENT_COLOUR, PIXELS, BundledTask, Seen

SIDE, LETTERS, COPIES = 7, "abcdefghijkl", 2
CELLS, MIDDLE = SIDE * SIDE, SIDE // 2
MOVES = (0, -1), (0, 1), (-1, 0), (1, 0)  # y grows downward

# A set of cells is a number with a bit for each, row by row.
_ALL, _START = 2**CELLS - 1, 1 << CELLS // 2
_LEFT = sum(1 << row * SIDE for row in range(SIDE))
_RIGHT = _LEFT << SIDE - 1
_NONE = dict.fromkeys(LETTERS, False)


def _beside(cells: Any) -> Any:
    """The cells one step from these. It takes a set or an array of sets."""
    left = (cells & _ALL - _LEFT) >> 1 | (cells & _LEFT) << SIDE - 1
    right = (cells & _ALL - _RIGHT) << 1 | (cells & _RIGHT) >> SIDE - 1
    up_and_down = cells >> SIDE | cells << CELLS - SIDE | cells << SIDE | cells >> CELLS - SIDE
    return left | right | up_and_down & _ALL


def _lettered_cells(rng: np.random.Generator) -> list[int]:
    """Drawn evenly from the layouts in which no cell lies behind a letter. Few are such."""
    while True:
        drawn = rng.integers(_ALL + 1, size=4096, dtype=np.uint64) | _START
        drawn = drawn[np.bitwise_count(drawn) == CELLS - COPIES * len(LETTERS)]
        for empty in drawn[_beside(drawn) == _ALL].tolist():
            before, reached = 0, _START
            while reached != before:
                before, reached = reached, reached | _beside(reached) & empty
            if reached == empty:
                return [cell for cell in range(CELLS) if not empty >> cell & 1]


class Letters(BundledTask):
    """A torus of 7 by 7 cells with the letters a to l, twice each, shuffled every episode.

    The observation is centred on the agent: a plane for each letter, and then one for the agent.
    `info` says for each letter whether the agent stands on it.
    """

    action_names = "up", "down", "left", "right"
    fact_types = dict.fromkeys(LETTERS, "bool")
    stride, reach = 1.0, 10.0

    def __init__(self, render_mode: str | None = None, max_steps: int = 75) -> None:
        super().__init__(render_mode, max_steps)
        self.observation_space = spaces.Box(0, 1, (SIDE, SIDE, len(LETTERS) + 1), np.uint8)
        self.action_space = spaces.Discrete(len(MOVES))
        self.cell = MIDDLE, MIDDLE
        self.letters: dict[tuple[int, int], str] = {}
        """By x and y."""

    def _lay_out(self) -> None:
        cells = self.np_random.permutation(_lettered_cells(self.np_random))
        kinds, (ys, xs) = np.arange(len(cells)) // COPIES, np.divmod(cells, SIDE)
        planes = np.zeros((2, SIDE, 2, SIDE, len(LETTERS) + 1), np.uint8)
        planes[:, ys, :, xs, kinds] = 1
        self._planes = planes.reshape(2 * SIDE, 2 * SIDE, -1)  # twice over, so views need no roll
        places = zip(xs.tolist(), ys.tolist(), strict=True)
        self.letters = {place: LETTERS[number // COPIES] for number, place in enumerate(places)}
        self.cell = MIDDLE, MIDDLE

    def _move(self, action: Any) -> bool:
        (x, y), (right, down) = self.cell, MOVES[action]
        self.cell = (x + right) % SIDE, (y + down) % SIDE
        return False

    def _observe(self) -> Seen:
        left, top = (self.cell[0] - MIDDLE) % SIDE, (self.cell[1] - MIDDLE) % SIDE
        view = self._planes[top : top + SIDE, left : left + SIDE].copy()
        view[MIDDLE, MIDDLE, -1] = 1
        info = _NONE.copy()
        if letter := self.letters.get(self.cell):
            info[letter] = True
        return view, info

    def _draw(self, pen: ImageDraw.ImageDraw) -> None:
        size = PIXELS // SIDE
        font = ImageFont.load_default(size // 2)
        for y, x in np.ndindex(SIDE, SIDE):
            letter, fill = self.letters.get((x, y), ""), None
            if letter:
                fill = ImageColor.getrgb(f"hsl({LETTERS.index(letter) * 150 % 360}, 70%, 82%)")
            pen.rectangle((x * size, y * size, (x + 1) * size, (y + 1) * size), fill, "#cccccc")
            pen.text(((x + 0.5) * size, (y + 0.5) * size), letter, "black", font, anchor="mm")
        centre = [(axis + 0.5) * size for axis in self.cell]
        pen.circle(centre, 0.4 * size, outline=AGENT_COLOUR, width=5)
