"""Crafter as a Gymnasium environment, seen as kinds or as pixels."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from gndsl.worlds.adapter import PARTIAL_VIEW_KEY
from gndsl.worlds.arguments import flag, whole_number
from gndsl.worlds.crafter.game import Game, constants

WIDTH, HEIGHT = 9, 7
ROW, COLUMN = HEIGHT // 2, WIDTH // 2
"""The player's cell in the view."""
SIDE, PICTURE_SIDE = 64, 432
FACINGS = (-1, 0), (1, 0), (0, -1), (0, 1)
MATERIALS: tuple[str, ...] = ("outside", *constants.materials)
THINGS = (
    *("nothing", "cow", "zombie", "skeleton", "plant", "plant-ripe"),
    *("arrow-left", "arrow-right", "arrow-up", "arrow-down"),
)
"""By the names of their textures. The player is left out."""

_THING = {name: kind for kind, name in enumerate(THINGS)}


class Crafter(gymnasium.Env[Any, Any]):
    """The observation holds what the screen shows, and nothing more.

    `view` is [y, x], with one of `MATERIALS` and one of `THINGS` in each cell, and `ahead` is the
    cell that the player faces. With `pixels`, it is the screen itself.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 5, PARTIAL_VIEW_KEY: True}  # noqa: RUF012

    def __init__(
        self, render_mode: str | None = None, max_steps: int = 10_000, pixels: bool = False
    ) -> None:
        self.render_mode = render_mode
        self.max_steps = whole_number("max_steps", max_steps)
        self.game = Game(self.max_steps)
        self.action_space = spaces.Discrete(len(constants.actions))
        kinds = len(MATERIALS), len(THINGS)
        self.observation_space = spaces.Dict(
            view=spaces.MultiDiscrete(np.full((HEIGHT, WIDTH, 2), kinds), np.uint8),
            ahead=spaces.MultiDiscrete(list(kinds), np.uint8),
            facing=spaces.Discrete(len(FACINGS)),
            inventory=spaces.Box(0, 9, (len(constants.items),), np.uint8),
            sleeping=spaces.Discrete(2),
            daylight=spaces.Box(0, 1, (1,)),
        )
        self._pixels = False
        if flag("pixels", pixels):
            self.show_pixels()

    def show_pixels(self) -> None:
        self._pixels = True
        self.observation_space = spaces.Box(0, 255, (SIDE, SIDE, 3), np.uint8)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.game.start(int(self.np_random.integers(2**31 - 1)))
        self.steps, self._achievements = 0, self.game.player.achievements.copy()
        return self._observe(), self._info()

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        _, reward, _, _ = self.game.step(action)
        self.steps += 1
        dead, late = self.game.player.health <= 0, self.steps >= self.max_steps
        return self._observe(), reward, dead, late, self._info()

    def _observe(self) -> Any:
        player = self.game.player
        self.view = np.zeros((HEIGHT, WIDTH, 2), np.uint8)
        self.view[..., 0], things = self.game.around(WIDTH, HEIGHT)
        for row, column, texture in things:
            self.view[row, column, 1] = _THING.get(texture, 0)
        self.ahead = self.view[ROW + player.facing[1], COLUMN + player.facing[0]]
        if self._pixels:
            return self.game.picture(SIDE)
        return {
            "view": self.view,
            "ahead": self.ahead,
            "facing": FACINGS.index(player.facing),
            "inventory": np.array(list(player.inventory.values()), np.uint8),
            "sleeping": int(player.sleeping),
            "daylight": np.array([self.game.world.daylight], np.float32),
        }

    def _info(self) -> dict[str, Any]:
        """`unlocked` names the achievements that this step gave for the first time."""
        player, before = self.game.player, self._achievements
        self._achievements = now = player.achievements.copy()
        unlocked = [name for name in now if now[name] and not before[name]] if now != before else []
        return {"inventory": player.inventory.copy(), "achievements": now, "unlocked": unlocked}

    def render(self) -> Any:
        return self.game.picture(PICTURE_SIDE) if self.render_mode == "rgb_array" else None
