"""Facts and observations of a Minigrid or BabyAI level."""

import struct
from functools import partial
from typing import Any

from minigrid.core.constants import COLOR_NAMES
from minigrid.core.world_object import WorldObj

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.facts import FactError
from gndsl.worlds.interface import Array
from gndsl.worlds.minigrid.mission import Mission
from gndsl.worlds.minigrid.scene import LEGEND, LOCKED, Scene, code
from gndsl.worlds.minigrid.selection import Selection, Test, is_a
from gndsl.worlds.object_adapter import ObjectAdapter
from gndsl.worlds.objects import FLAGS, TARGET, Choice, Vocabulary
from gndsl.worlds.selectors import ABSENT
from gndsl.worlds.unmodified import is_unmodified
from gndsl_compiler.errors import GndslError

TYPES = ("key", "ball", "box", "door", "goal", "lava", "floor", "wall")

_TAIL = struct.Struct("=3f2B")
_VOCABULARY = Vocabulary("Minigrid", TYPES, COLOR_NAMES)


class MinigridAdapter(ObjectAdapter[Selection]):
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

    def _restart(self) -> None:
        self._scene.restart()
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
        if (self._mission and self._mission.update()) or moved:
            self._parting = True
            for selection in self._selections.values():
                selection.refresh()
        Adapter.advance(self, action, obs, reward, terminated, info)

    # Facts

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
        if "door" in stems:
            names += [f"door[now {flag}]" for flag in ("open", "closed", "locked")]
        if Mission(self._level).restart():
            names += [TARGET, *(f"{TARGET}.{flag}" for flag in FLAGS)]
        return names

    # What a learner sees

    def arrays(self) -> dict[str, Array]:
        if self.wrapped_view:
            return super().arrays()
        if self.pixels:
            raise GndslError(
                "Minigrid levels are learned from their grid. Use --obs state, or a wrapper "
                "that gives an image, such as RGBImgPartialObsWrapper."
            )
        shape = self._level.height, self._level.width
        return {
            "map": Array(kind="map", shape=shape, dtype="uint8", legend=LEGEND),
            "pose": Array(kind="pose", shape=(3,), dtype="float32"),
            "ahead_and_held": Array(kind="category", shape=(2,), dtype="uint8", size=len(LEGEND)),
        }

    def observe(self) -> bytes:
        if self.wrapped_view:
            return super().observe()
        scene = self._scene
        ahead = scene.codes[scene.front]
        tail = _TAIL.pack(scene.x, scene.y, scene.heading, ahead, scene.held_code)
        return b"".join((scene.codes, tail))

    def own_action_names(self) -> list[str]:
        return [action.name for action in self._actions]

    def idle_actions(self) -> int:
        if not self.by_the_rules:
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
        if self._unmodified and not self.reads_obs:
            self._level.gen_obs = dict
