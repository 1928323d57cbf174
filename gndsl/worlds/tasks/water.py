"""The water world of Toro Icarte et al. (2022), with a new layout every episode."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from PIL import ImageDraw

from gndsl.worlds.tasks.base import AGENT_COLOUR, PIXELS, BundledTask, Seen

SIZE, RADIUS, SECONDS = 400.0, 15.0, 0.1
SPEED, TOP_SPEED = 30.0, 90.0
CLEARANCE = 60.0
"""No ball starts so near the agent."""
COLOURS = "red", "green", "blue", "yellow", "cyan", "magenta"
COPIES = 2
PUSHES = {"none": (0, 0), "up": (0, 1), "right": (1, 0), "down": (0, -1), "left": (-1, 0)}

_PUSHES = tuple(PUSHES.values())
_BALLS = COPIES * len(COLOURS)
_UNITS = np.array([SIZE, SIZE, TOP_SPEED, TOP_SPEED])
_NONE = dict.fromkeys(COLOURS, False)
_SETS = [(f"{colour}_balls", 1 + COPIES * number) for number, colour in enumerate(COLOURS)]


class Water(BundledTask):
    """A box in which balls drift and bounce off the walls, as the agent does. Actions push it.

    The observation is the agent's position and velocity, and then each ball's relative to those.
    In `info`, a colour is true on the step on which a touch begins. y grows upward.
    """

    action_names = tuple(PUSHES)
    fact_types = {  # noqa: RUF012
        **dict.fromkeys(("agent", "velocity"), "point"),
        **dict.fromkeys(COLOURS, "bool"),
        **{name: "point[]" for name, _ in _SETS},
    }
    stride, reach = TOP_SPEED * SECONDS, 25.0

    def __init__(self, render_mode: str | None = None, max_steps: int = 600) -> None:
        super().__init__(render_mode, max_steps)
        self.observation_space = spaces.Box(-2, 2, (4 * (1 + _BALLS),))
        self.action_space = spaces.Discrete(len(PUSHES))
        self.bodies = np.zeros((1 + _BALLS, 4))
        """The agent and then the balls, each as its position and its velocity."""
        self._touched: list[int] = []

    def _lay_out(self) -> None:
        rng, self.bodies = self.np_random, np.zeros((1 + _BALLS, 4))
        places, unplaced = self.bodies[:, :2], np.arange(1 + _BALLS)
        while len(unplaced):
            places[unplaced] = rng.uniform(RADIUS, SIZE - RADIUS, (len(unplaced), 2))
            unplaced = 1 + np.flatnonzero(np.hypot(*(places[1:] - places[0]).T) < CLEARANCE)
        angles = rng.uniform(0, math.tau, _BALLS)
        self.bodies[1:, 2], self.bodies[1:, 3] = SPEED * np.cos(angles), SPEED * np.sin(angles)
        self._touched = []

    def _move(self, action: Any) -> bool:
        places, velocities = self.bodies[:, :2], self.bodies[:, 2:]
        for axis, push in enumerate(_PUSHES[action]):
            if push:
                pushed = velocities.item(0, axis) + SPEED * push
                velocities[0, axis] = min(max(pushed, -TOP_SPEED), TOP_SPEED)
        places += SECONDS * velocities
        for body, axis in zip(*(abs(places - SIZE / 2) > SIZE / 2 - RADIUS).nonzero(), strict=True):
            wall = RADIUS if places[body, axis] < SIZE / 2 else SIZE - RADIUS
            places[body, axis] = 2 * wall - places[body, axis]
            velocities[body, axis] *= -1
        return False

    def _observe(self) -> Seen:
        seen = self.bodies - self.bodies[0]
        touched = (np.hypot(seen[1:, 0], seen[1:, 1]) < 2 * RADIUS).nonzero()[0].tolist()
        seen[0] = self.bodies[0]
        places, (x, y, right, up) = self.bodies[:, :2].copy(), seen[0].tolist()
        info: dict[str, Any] = {"agent": (x, y), "velocity": (right, up), **_NONE}
        for ball in touched:
            info[COLOURS[ball // COPIES]] |= ball not in self._touched
        self._touched = touched
        for name, first in _SETS:
            info[name] = places[first : first + COPIES]
        return (seen / _UNITS).astype(np.float32).ravel(), info

    def _draw(self, pen: ImageDraw.ImageDraw) -> None:
        scale, fills = PIXELS / SIZE, [AGENT_COLOUR, *np.repeat(COLOURS, COPIES).tolist()]
        for fill, (x, y) in zip(fills, self.bodies[:, :2].tolist(), strict=True):
            pen.circle((x * scale, (SIZE - y) * scale), RADIUS * scale, fill, "#555555")
