"""What both kitchens share: the actions, the episode's course and the observation."""

import struct
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gndsl.worlds.arguments import whole_number
from gndsl.worlds.kitchen.floor import AHEAD, SENSE_LIMITS, Stance
from gndsl.worlds.kitchen.plan import Chore, FloorPlan
from gndsl.worlds.kitchen.things import Thing, snake_case
from gndsl.worlds.kitchen.top_view import top_view
from gndsl_compiler.errors import GndslError

ACTIONS = ("move_ahead", "turn_left", "turn_right", "close", "switch_off")
MOVE_AHEAD, TURN_LEFT, TURN_RIGHT, CLOSE, SWITCH_OFF = range(len(ACTIONS))

IMAGE_SIDE = 100
DEPTH_CUT = 5.0

Observation = dict[str, NDArray[Any]]
Names = str | Sequence[str]

POSE = struct.Struct("=3f")
_IN_REACH = struct.Struct("=3f")
_NOTHING = _IN_REACH.pack(0, 0, 0)
_FAR = 2000.0
_TRACKED = 4  # of the objects that start open, and of those that start on


def depth_bytes(metres: NDArray[np.floating]) -> NDArray[np.uint8]:
    cut = np.fmin(metres, DEPTH_CUT)
    return np.asarray(np.rint(cut * (255 / DEPTH_CUT)), np.uint8)


def listed(argument: str, names: object) -> list[str]:
    """The items of an environment argument: a list, or text with commas."""
    items = names.split(",") if isinstance(names, str) else names
    if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
        raise GndslError(f"`{argument}` takes names with commas between them, not {names!r}.")
    return list(dict.fromkeys(filter(None, map(str.strip, items))))


class Kitchen(gymnasium.Env[Observation, int], ABC):
    """It pays nothing and never terminates: the net says what the task is."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012
    extra_chores: tuple[Chore, ...] = ()
    """Also left open or on by default, in the plans that allow it."""

    plan: FloorPlan
    stance: Stance
    pose: tuple[float, float, float]
    open: list[Thing]
    on: list[Thing]

    def __init__(
        self,
        open: Names | None,
        on: Names | None,
        max_steps: int,
        pixels: bool,
        render_mode: str | None,
    ) -> None:
        max_steps = whole_number("max_steps", max_steps)
        if render_mode not in (None, "rgb_array"):
            raise GndslError(f'A kitchen renders only as "rgb_array", not {render_mode!r}.')
        self.chores = (
            *self._chores("open", open, "fridge", "o"),
            *self._chores("on", on, "light_switch", "t"),
        )
        self.max_steps, self.render_mode, self._pixels = max_steps, render_mode, pixels
        self.action_space = spaces.Discrete(len(ACTIONS))  # type: ignore[assignment]
        self.observation_space = observation_space(pixels)  # type: ignore[assignment]
        self.observed = True
        """False skips building the observation, for a caller that reads `state` or `picture`."""
        self.to_close: Thing | None = None
        self.to_switch_off: Thing | None = None
        self._episode = -1
        self._steps = 0

    def _chores(self, argument: str, names: Names | None, usual: str, flag: str) -> list[Chore]:
        if names is None:
            return [Chore(usual, flag), *(c for c in self.extra_chores if c.flag == flag)]
        return [
            Chore(kind, flag) for kind in dict.fromkeys(map(snake_case, listed(argument, names)))
        ]

    # What a simulator provides

    @abstractmethod
    def _begin(self, episode: int) -> None:
        """Set the plan, the agent and what is open and on. Episodes walk through the plans."""

    @abstractmethod
    def _act(self, action: int) -> bool:
        """False if the simulator was lost, which ends the episode."""

    @abstractmethod
    def _visible(self, things: Iterable[Thing]) -> list[Thing]: ...

    @abstractmethod
    def field(self, id: str, name: str) -> Any:
        """One field of an object's metadata."""

    @abstractmethod
    def field_names(self) -> list[str]: ...

    @abstractmethod
    def agent_metadata(self) -> dict[str, Any]: ...

    @abstractmethod
    def use_camera(self) -> None:
        """Call it before the reset that precedes the first `picture`."""

    @abstractmethod
    def picture(self) -> NDArray[np.uint8]:
        """What the agent sees, as [height, width, red green blue depth]."""

    def kinds(self) -> set[str]:
        """The kinds of object that any of the plans is known to hold."""
        return set(self.plan.kinds)

    # Gymnasium

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        super().reset(seed=seed)
        self._episode = self._episode + 1 if seed is None else seed
        self._steps = 0
        self._begin(self._episode)
        self._at_start = [[thing.id for thing in some[:_TRACKED]] for some in (self.open, self.on)]
        self._note_done()
        return self._look(), {"plan": self.plan.name}

    def step(self, action: int) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not 0 <= action < len(ACTIONS):
            raise GndslError(f"A kitchen's actions are 0 to {len(ACTIONS) - 1}, not {action}.")
        self._steps += 1
        lost = not self._act(int(action))
        if action in (CLOSE, SWITCH_OFF):
            self._note_done()
        info = {"plan": self.plan.name, "simulator_lost": lost}
        return self._look(), 0.0, False, lost or self._steps >= self.max_steps, info

    def render(self) -> Any:
        return top_view(self.plan, self.pose, self.open, self.on) if self.render_mode else None

    # The observation

    def _look(self) -> Observation:
        self.to_close = self._nearest(self._visible(self.open))
        self.to_switch_off = self._nearest(self._visible(self.on))
        if not self.observed:
            return {}
        pose = np.array(self.pose, np.float32)
        if self._pixels:
            return {"image": self.picture(), "pose": pose}
        done, floor, in_reach = self.state()
        return {
            "done": np.frombuffer(bytearray(done), np.uint8),
            "floor": np.frombuffer(bytearray(floor), np.uint8),
            "in_reach": np.frombuffer(bytearray(in_reach), np.float32),
            "pose": pose,
        }

    def _nearest(self, things: list[Thing]) -> Thing | None:
        if len(things) < 2:
            return things[0] if things else None
        return min(things, key=lambda thing: thing.box.distance(*self.pose[:2]))

    def _note_done(self) -> None:
        # Without this, an object that the spec ignores would be hidden state, and a step from
        # one observation could have two results.
        self._done = b"".join(
            bytes(not self.field(id, name) for id in ids).ljust(_TRACKED, b"\0")
            for ids, name in zip(self._at_start, ("isOpen", "isToggled"), strict=True)
        )

    def state(self) -> tuple[bytes, bytes, bytes]:
        """The arrays `done`, `floor` and `in_reach`."""
        in_reach = self._bearing(self.to_close) + self._bearing(self.to_switch_off)
        return self._done, self.plan.floor.senses[self.stance], in_reach

    def _bearing(self, thing: Thing | None) -> bytes:
        if thing is None:
            return _NOTHING
        dx, dy = thing.place[0] - self.pose[0], thing.place[1] - self.pose[1]
        cos, sin = AHEAD[self.stance[2]]
        return _IN_REACH.pack(1, dx * cos + dy * sin, dy * cos - dx * sin)

    def way_is_free(self) -> bool:
        i, j, quarter = self.stance
        di, dj = AHEAD[quarter]
        return (i + di, j + dj) in self.plan.floor.free


def observation_space(pixels: bool) -> spaces.Dict:
    pose = spaces.Box(-_FAR, _FAR, (3,), np.float32)
    if pixels:
        return spaces.Dict(
            image=spaces.Box(0, 255, (IMAGE_SIDE, IMAGE_SIDE, 4), np.uint8), pose=pose
        )
    return spaces.Dict(
        done=spaces.Box(0, 1, (2 * _TRACKED,), np.uint8),
        floor=spaces.Box(0, SENSE_LIMITS, dtype=np.uint8),
        in_reach=spaces.Box(-_FAR, _FAR, (6,), np.float32),
        pose=pose,
    )
