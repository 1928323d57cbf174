"""A level's agent and objects in the floor plane, where a point is Miniworld's (x, z)."""

import math
import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from pathlib import Path
from typing import Any

from miniworld.entity import COLOR_NAMES
from miniworld.objmesh import ObjMesh
from miniworld.utils import get_subdir_path

from gndsl.worlds.selectors import ABSENT, Point

Test = Callable[[Any], bool]


def _split_mesh_name(path: str | Path) -> tuple[str, str | None]:
    kind, _, colour = Path(path).stem.rpartition("_")
    return (kind, colour) if colour in COLOR_NAMES else (Path(path).stem, None)


@cache
def builtin_types() -> frozenset[str]:
    meshes = Path(get_subdir_path("meshes")).glob("*.obj")
    kinds = (_split_mesh_name(path)[0] for path in meshes)
    return frozenset(("box", "image_frame", "text_frame", *kinds))


@cache
def _mesh_words(mesh: Any) -> tuple[str, str | None]:
    paths = (path for path, loaded in ObjMesh.cache.items() if loaded is mesh)
    return _split_mesh_name(next(paths, "mesh"))


@cache
def _class_word(cls: type) -> str:
    names = [base.__name__ for base in cls.__mro__]
    return "box" if "Box" in names else re.sub(r"(?<=[a-z])(?=[A-Z])", "_", names[0]).lower()


def words(entity: Any) -> tuple[str, str | None]:
    """Its type and colour. A ball or a key keeps these only in the name of its mesh."""
    if hasattr(entity, "mesh"):
        return _mesh_words(entity.mesh)
    colour = getattr(entity, "color", None)
    return _class_word(entity.__class__), colour if isinstance(colour, str) else None


class Scene:
    def __init__(self, level: Any) -> None:
        self.level = level
        self.x = self.y = self.heading = 0.0
        self.places: dict[Any, Point] = {}
        """Where each object is. One that has vanished stays for that step."""
        self.carried: Any = None
        self._entities: list[Any] = []
        self._parting = False
        self.watchful = True
        """Whether an object may change its type or colour in place, as none of Miniworld's does."""
        self._looks: list[Any] = []

    def restart(self) -> None:
        self.places, self._entities = {}, []
        self.update(picking_up=False)

    def update(self, picking_up: bool) -> bool:
        """Catch up with the level. True if the objects are not those of the step before."""
        level, places = self.level, self.places
        agent = level.agent
        self.x, self.y = float(agent.pos[0]), float(agent.pos[2])
        self.heading = -agent.dir % math.tau
        self.carried = agent.carrying
        changed = self._parting or level.entities != self._entities
        if changed:
            self.places = places = {e: places[e] for e in self._entities if e is not agent}
            self._parting = any(entity not in level.entities for entity in places)
            self._entities = list(level.entities)
        before = dict(places) if picking_up and not self.carried else None
        for entity in self._entities:
            if entity is not agent:
                place = entity.pos
                places[entity] = float(place[0]), float(place[2])
        if before and (changed or before != places):
            self.carried = self._taken(before)
        if self.watchful and (looks := list(map(words, places))) != self._looks:
            changed, self._looks = True, looks
        return changed

    def holds(self, entity: Any) -> bool:
        """False on the step on which it vanishes."""
        return not self._parting or entity in self._entities

    def _taken(self, before: dict[Any, Point]) -> Any:
        """Some levels remove an object, or put it elsewhere, on the step of picking it up."""
        for entity in self.in_grasp(before, before):
            if entity not in self._entities or before[entity] != self.places[entity]:
                return entity
        return None

    def in_grasp(self, entities: Iterable[Any], places: dict[Any, Point]) -> list[Any]:
        *centre, radius = self.grasp()
        return [e for e in entities if math.dist(places[e], centre) < radius + e.radius]

    def ahead(self, distance: float) -> Point:
        heading = self.heading
        return self.x + distance * math.cos(heading), self.y + distance * math.sin(heading)

    def grasp(self) -> tuple[float, float, float]:
        """The circle in which Miniworld looks for something to pick up."""
        radius = self.level.agent.radius
        return *self.ahead(1.5 * radius), 1.2 * radius


class Selection:
    """`test` says whether an object matches; `at_reset` names a flag that it must start with."""

    def __init__(self, scene: Scene, test: Test, at_reset: str | None) -> None:
        self._scene = scene
        self._test = test
        self._at_reset = at_reset
        self._picked: list[Any] | None = None
        self._matches: list[Any] = []

    def restart(self) -> None:
        self._picked = None
        self.refresh()
        if self._at_reset:
            self._picked = self._matches = self._having(self._at_reset, self._matches)

    def refresh(self) -> None:
        test = self._test if self._picked is None else self._picked.__contains__
        self._matches = list(filter(test, self._scene.places))

    def position(self) -> Point:
        scene, matches = self._scene, self._matches
        if not matches:
            return ABSENT
        if scene.carried in matches:
            return scene.x, scene.y
        if len(matches) == 1:
            return scene.places[matches[0]]
        here = scene.x, scene.y
        return min(map(scene.places.__getitem__, matches), key=lambda at: math.dist(at, here))

    def objects(self) -> dict[Any, Point]:
        scene = self._scene
        return {
            entity: (scene.x, scene.y) if entity is scene.carried else scene.places[entity]
            for entity in self._matches
            if scene.holds(entity)
        }

    def has(self, key: Any, flag: str) -> bool:
        return bool(self._having(flag, [key]))

    def flag(self, name: str) -> Callable[[], bool]:
        return partial(self._has, name)

    def _has(self, flag: str) -> bool:
        return bool(self._having(flag, self._matches))

    def _having(self, flag: str, entities: list[Any]) -> list[Any]:
        scene = self._scene
        if flag == "held":
            return [entity for entity in entities if entity is scene.carried]
        if flag == "ahead":
            near = scene.in_grasp(entities, scene.places)
            return [entity for entity in near if entity is not scene.carried]
        return [entity for entity in entities if getattr(entity, f"is_{flag}", False)]
