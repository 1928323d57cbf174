"""Facts and observations of a Miniworld level."""

import math
import struct
from functools import cached_property, partial
from typing import Any

import numpy as np
from miniworld.entity import COLOR_NAMES
from miniworld.envs import PutNext, Sign
from miniworld.miniworld import MiniWorldEnv
from numpy.typing import NDArray

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.facts import Fact, FactError
from gndsl.worlds.interface import Array
from gndsl.worlds.miniworld import walls
from gndsl.worlds.miniworld.headless import import_miniworld
from gndsl.worlds.miniworld.scene import Scene, Selection, builtin_types, words
from gndsl.worlds.miniworld.sharing import frame_buffer
from gndsl.worlds.object_adapter import ObjectAdapter
from gndsl.worlds.objects import TARGET, Choice, Vocabulary
from gndsl.worlds.observation import Leaf
from gndsl.worlds.unmodified import is_unmodified

PIXEL_LANES = 16
PICTURE = 400, 300

_POSE = struct.Struct("=3f")
_HANDS = struct.Struct("=2f")
_BITS = {action.name: 1 << action for action in MiniWorldEnv.Actions}
_PICKUP = int(MiniWorldEnv.Actions.pickup)


class MiniworldAdapter(ObjectAdapter[Selection]):
    _scene: Scene
    stride: float

    def attach(self) -> None:
        super().attach()
        draws = self.pixels or self.wrapped_view
        import_miniworld(draw=draws)
        level = self._level
        self._scene = Scene(level)
        self._target: Any = None
        self._unmodified = self.by_the_rules = is_unmodified(self.env, "miniworld", "gndsl")
        self._can_carry = int(getattr(level.action_space, "n", 0)) > _PICKUP
        self._blank: NDArray[np.uint8] | None = None
        self.stride = float(level.params.sample(None, "forward_step"))
        self.turn = math.radians(level.params.sample(None, "turn_step"))
        if draws:
            self.lanes, self.slow = PIXEL_LANES, True

    def _restart(self) -> None:
        self._scene.restart()
        self._target = _target(self._level)

    def advance(
        self, action: Any, obs: Any, reward: Any, terminated: bool, info: dict[str, Any]
    ) -> None:
        changed = self._scene.update(self._can_carry and action == _PICKUP)
        if self._can_carry and (target := _target(self._level)) is not self._target:
            self._target, changed = target, True
        if changed:
            for selection in self._selections.values():
                selection.refresh()
        Adapter.advance(self, action, obs, reward, terminated, info)

    # Facts

    def own_fact(self, head: str, name: str) -> Fact | None:
        if head == "obs":
            self._draw_again()
        if name == "wall.ahead":
            return Fact(lambda: self._obstacle() is True, "bool")
        return super().own_fact(head, name)

    def _vocabulary(self) -> Vocabulary:
        types = builtin_types() | {words(entity)[0] for entity in self._scene.places}
        return Vocabulary("Miniworld", sorted(types), COLOR_NAMES)

    def _select(self, choice: Choice) -> Selection:
        if choice.kind == TARGET and self._target is None:
            raise FactError("this level names no object.")
        return Selection(self._scene, partial(self._matches, choice), choice.at_reset)

    def _matches(self, choice: Choice, entity: Any) -> bool:
        if choice.kind == TARGET:
            return entity is self._target
        kind, colour = words(entity)
        return kind == choice.kind and choice.colour in (None, colour)

    def _object_facts(self) -> list[str]:
        stems: dict[str, Any] = {}
        for entity in self._scene.places:
            kind, colour = words(entity)
            stems[kind] = stems[f"{kind}.{colour}" if colour in COLOR_NAMES else kind] = entity
        if self._target is not None:
            stems[TARGET] = self._target
        names = []
        for stem in sorted(stems):
            flags = ["held"] * (self._can_carry and not stems[stem].is_static)
            names += [stem, *(f"{stem}.{flag}" for flag in [*flags, "ahead"])]
        return names

    def catalogue(self) -> list[str]:
        # Listing the frame would mean drawing it.
        return [name for name in super().catalogue() if name.split(".")[0] != "obs"]

    # What a learner sees

    @cached_property
    def _parts(self) -> list[Leaf]:
        """Of the level's own observation, state takes only what is not a picture."""
        parts = self._leaves()
        whole = self.pixels or self.wrapped_view
        return [leaf for leaf in parts if whole or len(leaf.array.shape) < 2]

    def arrays(self) -> dict[str, Array]:
        if self.wrapped_view:
            return super().arrays()
        arrays = super().arrays()
        if self.pixels:
            first = next(name for name in arrays if arrays[name].kind == "image")
            arrays = {"image" if name == first else name: arrays[name] for name in arrays}
        arrays["pose"] = Array(kind="pose", shape=(3,), dtype="float32")
        if not self.pixels:
            arrays["walls"] = Array(kind="vector", shape=(walls.RAYS,), dtype="float32")
            if self._can_carry:
                arrays["hands"] = Array(kind="vector", shape=(2,), dtype="float32")
        return arrays

    def observe(self) -> bytes:
        if self.wrapped_view:
            return super().observe()
        scene = self._scene
        pose = scene.x, scene.y, scene.heading
        packed = (super().observe() if self._parts else b"") + _POSE.pack(*pose)
        if self.pixels:
            return packed
        packed += walls.walls_of(self._level).closeness(*pose).astype(np.float32).tobytes()
        if self._can_carry:
            packed += _HANDS.pack(self._level.agent.carrying is not None, self._can_pick_up())
        return packed

    def _obstacle(self) -> Any:
        """What a step forward would run into."""
        agent = self._level.agent
        return walls.obstacle(self._level, agent, *self._scene.ahead(self.stride), agent.radius)

    def _can_pick_up(self) -> bool:
        agent = self._level.agent
        found = not agent.carrying and walls.obstacle(self._level, agent, *self._scene.grasp())
        return not getattr(found, "is_static", True)

    def own_action_names(self) -> list[str]:
        return list(_BITS)

    def idle_actions(self) -> int:
        # From pixels, the agent must see for itself what is in front of it.
        if self.pixels or not self.by_the_rules:
            return 0
        idle = _BITS["move_forward"] if not self._level.domain_rand and self._obstacle() else 0
        if self._can_carry:
            idle |= _BITS["toggle"] | _BITS["done"]
            idle |= 0 if self._can_pick_up() else _BITS["pickup"]
            idle |= 0 if self._level.agent.carrying else _BITS["drop"]
        return idle

    def own_time_limit(self) -> int | None:
        limit = self._level.max_episode_steps
        return int(limit) if np.isfinite(limit) else None

    def reach(self) -> float:
        level = self._level
        across = (level.max_x - level.min_x + level.max_z - level.min_z) / 2
        return float(np.clip(across / self.stride, 10, 100))

    # Skipping work

    def prepare(self) -> None:
        level = self._level
        if type(level).intersect is MiniWorldEnv.intersect:
            level.intersect = partial(walls.intersect, level)
        if self._unmodified and not (self.pixels or self.reads_obs):
            shapes = (leaf.space.shape or () for leaf in self._leaves())
            self._blank = blank = np.zeros(max(shapes, key=len), np.uint8)
            level.render_obs = lambda frame_buffer=None: blank

    def hasten(self) -> None:
        self._scene.watchful = self.runs_user_code

    def _draw_again(self) -> None:
        if self._blank is not None:
            del self._level.render_obs
            self._blank[:] = self._level.render_obs()  # `self.obs` holds this array
            self._blank = None

    def picture(self) -> NDArray[np.uint8] | None:
        """The level from above, over what the agent sees."""
        import_miniworld()
        self._draw_again()
        level, canvas = self._level, frame_buffer(*PICTURE, 4)
        return np.concatenate([level.render_top_view(canvas), level.render_obs(canvas)])


def _target(level: Any) -> Any:
    """The object that the level pays for reaching next, if it has one."""
    if isinstance(level, Sign):
        return level._objects[level._goal][level._color_index]
    if isinstance(level, PutNext):
        return level.yellow_box if level.agent.carrying is level.red_box else level.red_box
    box = getattr(level, "box", None)
    return box if box is not None and words(box)[0] == "box" else None
