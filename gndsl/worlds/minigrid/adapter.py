"""Facts and observations of a Minigrid or BabyAI level."""

import struct
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from gymnasium import spaces
from minigrid import wrappers
from minigrid.core.constants import COLOR_NAMES
from minigrid.core.world_object import WorldObj

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.encodings import Encoding, as_kinds, as_planes
from gndsl.worlds.facts import Fact, FactError
from gndsl.worlds.interface import Array
from gndsl.worlds.minigrid import tallies
from gndsl.worlds.minigrid.mission import Mission
from gndsl.worlds.minigrid.scene import LEGEND, LOCKED, Scene, code
from gndsl.worlds.minigrid.selection import Selection, Test, is_a
from gndsl.worlds.minigrid.view import TILE, View, kind_sizes
from gndsl.worlds.object_adapter import ObjectAdapter
from gndsl.worlds.objects import FLAGS, TARGET, Choice, Vocabulary
from gndsl.worlds.selectors import ABSENT
from gndsl.worlds.unmodified import is_unmodified, layers

TYPES = ("key", "ball", "box", "door", "goal", "lava", "floor", "wall")

_TAIL = struct.Struct("=3f2B")
_VOCABULARY = Vocabulary("Minigrid", TYPES, COLOR_NAMES)
_WHOLE_VIEWS = wrappers.FullyObsWrapper, wrappers.RGBImgObsWrapper, wrappers.SymbolicObsWrapper


class MinigridAdapter(ObjectAdapter[Selection]):
    has_partial_view = True
    _scene: Scene

    def attach(self) -> None:
        super().attach()
        self._scene = Scene(self._level)
        self._mission: Mission | None = None
        self._parting = self._picks_painted_walls = False
        self._actions: list[Any] = sorted(self._level.actions)
        self._bits: dict[str, int] = {action.name: 1 << action for action in self._actions}
        self._idle_in_the_open = sum(
            self._bits.get(name, 0) for name in ("done", "pickup", "toggle")
        )
        self._unmodified = self.by_the_rules = is_unmodified(self.env, "minigrid")
        self._view: View | None = None
        self._tallies: tallies.Tallies | None = None
        self.partial |= self.pixels and not self.wrapped_view
        if self.pixels:
            self.lanes = 32

    def _restart(self) -> None:
        self._scene.restart()
        if self._view:
            self._view.restart()
        if self._tallies:
            self._tallies.restart()
        if self._mission:
            self._mission.restart()

    def advance(
        self, action: Any, obs: Any, reward: Any, terminated: bool, info: dict[str, Any]
    ) -> None:
        if self._parting:
            self._parting = False
            for selection in self._selections.values():
                selection.parting = ABSENT
        moved = self._scene.update() or (self._picks_painted_walls and self._scene.watchful)
        if self._view:
            self._view.update(moved)
        if self._tallies:
            self._tallies.update()
        if (self._mission and self._mission.update()) or moved:
            self._parting = True
            for selection in self._selections.values():
                selection.refresh()
        Adapter.advance(self, action, obs, reward, terminated, info)

    # Facts

    def own_fact(self, head: str, name: str) -> Fact | None:
        if counted := tallies.parse(name):
            self._tallies = self._tallies or tallies.Tallies(self._scene)
            return Fact(self._tallies.reader(counted), "int")
        return super().own_fact(head, name)

    def _vocabulary(self) -> Vocabulary:
        return _VOCABULARY

    def _select(self, choice: Choice) -> Selection:
        kind, colour, at_reset = choice
        self._picks_painted_walls |= kind == "wall" and colour is not None
        return Selection(self._scene, self._test(kind, colour), at_reset, walls=kind == "wall")

    def _test(self, kind: str, colour: str | None) -> Test:
        if kind in TYPES:
            return partial(is_a, kind, colour)
        mission = self._mission or Mission(self._level)
        if not mission.restart():
            raise FactError(f'the mission "{self._level.mission}" names no object.')
        self._mission = mission
        return mission.wants

    def _object_facts(self) -> list[str]:
        things = [*self._scene.things.values(), self._scene.carried]
        things += [thing.contains for thing in things if thing]
        stems: dict[str, Any] = {}
        for thing in sorted(filter(None, things), key=lambda thing: (thing.type, thing.color)):
            stems[thing.type] = stems[f"{thing.type}.{thing.color}"] = thing
            if code(thing) == LOCKED:
                stems["door[locked]"] = thing
        names = []
        for stem, thing in stems.items():
            flags = ["open", "locked"] if thing.type == "door" else ["held"] * thing.can_pickup()
            names += [stem, *(f"{stem}.{flag}" for flag in [*flags, "ahead"])]
            names += [f"{stem}.{verb}" for verb in tallies.VERBS.get(stem, ())]
        if "door" in stems:
            names += [f"door[now {flag}]" for flag in ("open", "closed", "locked")]
        if Mission(self._level).restart():
            names += [TARGET, *(f"{TARGET}.{flag}" for flag in FLAGS)]
        return names

    # What a learner sees

    def arrays(self) -> dict[str, Array]:
        if self.wrapped_view:
            return super().arrays()
        size = self._level.agent_view_size
        if self.pixels:
            return {
                "image": Array(kind="image", shape=(size * TILE, size * TILE, 3), dtype="uint8")
            }
        if self.partial:
            return {"view": as_kinds((size, size, 3), kind_sizes()).array}
        shape = self._level.height, self._level.width
        return {
            "map": Array(kind="map", shape=shape, dtype="uint8", legend=LEGEND),
            "pose": Array(kind="pose", shape=(3,), dtype="float32"),
            "ahead_and_held": Array(kind="category", shape=(2,), dtype="uint8", size=len(LEGEND)),
        }

    def observe(self) -> bytes:
        if self.wrapped_view:
            return super().observe()
        if self.partial:
            return self._partial_view()
        scene = self._scene
        ahead = scene.codes[scene.front]
        tail = _TAIL.pack(scene.x, scene.y, scene.heading, ahead, scene.held_code)
        return b"".join((scene.codes, tail))

    def _partial_view(self) -> bytes:
        if self._view:
            return self._view.pixels() if self.pixels else self._view.kinds()
        if self.pixels:
            return bytes(self._level.get_pov_render(TILE).tobytes())
        image = (self.obs if self._unmodified else self._level.gen_obs())["image"]
        kinds = np.minimum(image, np.array(kind_sizes(), np.uint8) - 1)
        return bytes(kinds.transpose(1, 0, 2).tobytes())

    def encodings(self, space: spaces.Space[Any]) -> Iterator[Encoding]:
        """Minigrid and its wrappers declare cells as bytes, whatever they hold."""
        level, (types, colours, states) = self._level, kind_sizes()
        views = {(getattr(layer, "agent_view_size", 0),) * 2 for layer in layers(self.env)}
        shape = space.shape or ()
        if space.dtype == np.uint8 and shape[:2] in {*views, (level.width, level.height)}:
            if shape[2:] == (3,):
                yield as_kinds(shape, (types, colours, 4))  # a whole view has the agent's direction
            elif shape[2:] == (types + colours + states,):
                yield as_planes(shape, "uint8")
        yield from super().encodings(space)

    def needs_memory(self) -> bool:
        whole = any(isinstance(layer, _WHOLE_VIEWS) for layer in layers(self.env))
        return super().needs_memory() or (self.wrapped_view and not whole)

    def own_action_names(self) -> list[str]:
        return [action.name for action in self._actions]

    def idle_actions(self) -> int:
        # All that this reads is in the partial view. From pixels, the agent must see it for itself.
        if self.pixels or not self.by_the_rules:
            return 0
        scene, bits = self._scene, self._bits
        thing, carried = scene.cells[scene.front], scene.carried
        if thing is None:
            return self._idle_in_the_open if carried else self._idle_in_the_open | bits["drop"]
        idle = bits["done"] | bits["drop"]
        if not thing.can_overlap():
            idle |= bits["forward"]
        if carried or not thing.can_pickup():
            idle |= bits["pickup"]
        ahead = scene.codes[scene.front]
        fits = carried and carried.type == "key" and carried.color == thing.color
        if type(thing).toggle is WorldObj.toggle or (ahead == LOCKED and not fits):
            idle |= bits["toggle"]
        return idle

    def own_time_limit(self) -> int | None:
        return int(self._level.max_steps)

    def reach(self) -> float:
        return float(max(10, (self._level.width + self._level.height) / 2))

    def hasten(self) -> None:
        self._scene.watchful = self.runs_user_code
        # Minigrid's own partial view takes nine tenths of a step.
        if not self._unmodified or self.reads_obs or (self.partial and self.runs_user_code):
            return
        self._level.gen_obs = dict
        if self.partial:
            self._view = View(self._scene)
