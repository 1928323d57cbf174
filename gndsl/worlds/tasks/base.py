"""What the bundled tasks share: a clock, typed facts in `info`, and a picture."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, cast

import gymnasium
import numpy as np
from PIL import Image, ImageDraw

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.arguments import whole_number
from gndsl.worlds.facts import Fact

Seen = tuple[Any, dict[str, Any]]
"""An observation and its `info`."""

PIXELS = 420
AGENT_COLOUR = "#111111"


class BundledTask(gymnasium.Env[Any, Any], ABC):
    """It pays nothing: a net gives it a task."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    action_names: tuple[str, ...] = ()
    fact_types: ClassVar[Mapping[str, str]]
    """Of each key of `info`."""
    stride: ClassVar[float]
    reach: ClassVar[float]
    """Both as `Interface` has them."""

    def __init__(self, render_mode: str | None, max_steps: int) -> None:
        self.render_mode = render_mode
        self.max_steps = whole_number("max_steps", max_steps)
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Seen:
        super().reset(seed=seed)
        self._steps = 0
        self._lay_out()
        return self._observe()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        terminated = self._move(action)
        self._steps += 1
        observation, info = self._observe()
        return observation, 0.0, terminated, self._steps >= self.max_steps, info

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        picture = Image.new("RGB", (PIXELS, PIXELS), "white")
        pen = ImageDraw.Draw(picture, "RGBA")
        self._draw(pen)
        pen.rectangle((0, 0, PIXELS - 1, PIXELS - 1), outline="#888888")
        return np.array(picture)

    @abstractmethod
    def _lay_out(self) -> None: ...

    @abstractmethod
    def _move(self, action: Any) -> bool:
        """True if that ends the episode."""

    @abstractmethod
    def _observe(self) -> Seen: ...

    @abstractmethod
    def _draw(self, pen: ImageDraw.ImageDraw) -> None: ...


class BundledAdapter(Adapter):
    def attach(self) -> None:
        self._task = cast(BundledTask, self.env.unwrapped)
        self.stride = self._task.stride

    def own_fact(self, head: str, name: str) -> Fact | None:
        if self.runs_user_code or name not in self._task.fact_types:
            return None
        return Fact(lambda: self.info[name], self._task.fact_types[name])

    def catalogue(self) -> list[str]:
        others = (name for name in super().catalogue() if not name.startswith(self._doubles()))
        return [*self._task.fact_types, *others]

    def _doubles(self) -> tuple[str, ...]:
        return tuple(f"info.{name}" for name in self._task.fact_types)

    def own_action_names(self) -> list[str]:
        return list(self._task.action_names)

    def own_time_limit(self) -> int:
        return self._task.max_steps

    def reach(self) -> float:
        return self._task.reach
