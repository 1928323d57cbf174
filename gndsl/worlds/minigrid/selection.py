"""The objects that a fact such as `door[locked]` picks, followed through an episode."""

from collections.abc import Callable
from typing import Any

from gndsl.worlds.minigrid.scene import Scene
from gndsl.worlds.selectors import ABSENT, Point

Test = Callable[[Any], bool]

_IN_HAND = -1
"""In place of a cell."""


def is_a(kind: str, colour: str | None, thing: Any) -> bool:
    return thing.type == kind and colour in (None, thing.color)


class Selection:
    """`test` says whether an object matches; `at_reset` names a flag that it must start with."""

    def __init__(self, scene: Scene, test: Test, at_reset: str | None, walls: bool) -> None:
        self._scene = scene
        self._test = test
        self._at_reset = at_reset
        self._walls = walls
        self._picked: list[Any] | None = None
        self._placed: dict[int, Any] = {}
        self._places: list[tuple[int, int]] = []
        self._held = False
        self.parting: tuple[float, float] = ABSENT
        """Where the last match was, on the one step on which it vanishes."""

    def restart(self) -> None:
        self._picked, self._places, self._held = None, [], False
        self.parting = ABSENT
        self.refresh()
        if self._at_reset == "held":
            self._picked = [self._scene.carried] if self._held else []
        elif self._at_reset == "ahead":
            self._picked = [self._placed[self._scene.front]] if self.ahead() else []
        elif self._at_reset:
            flag = f"is_{self._at_reset}"
            self._picked = [t for t in self._placed.values() if getattr(t, flag, False)]
        if self._picked is not None:
            self.refresh()
            self.parting = ABSENT

    def refresh(self) -> None:
        """Call when objects have moved or changed."""
        scene = self._scene
        test = self._test if self._picked is None else self._picked.__contains__
        cells = enumerate(scene.cells) if self._walls else scene.things.items()
        placed = {cell: thing for cell, thing in cells if thing and test(thing)}
        held = scene.carried is not None and test(scene.carried)
        if not placed and not held:
            self.parting = self.position()
        self._placed, self._held = placed, held
        self._places = [(cell % scene.width, cell // scene.width) for cell in sorted(placed)]

    def position(self) -> tuple[float, float]:
        places = self._places
        if len(places) == 1 and not self._held:
            return places[0]
        x, y = self._scene.x, self._scene.y
        if self._held:
            return x, y
        if not places:
            return self.parting
        return min(places, key=lambda place: (place[0] - x) ** 2 + (place[1] - y) ** 2)

    def objects(self) -> dict[int, Point]:
        scene, width = self._scene, self._scene.width
        found: dict[int, Point] = {c: (c % width, c // width) for c in sorted(self._placed)}
        if self._held:
            found[_IN_HAND] = scene.x, scene.y
        return found

    def has(self, key: int, flag: str) -> bool:
        if flag in ("held", "ahead"):
            return key == (_IN_HAND if flag == "held" else self._scene.front)
        return bool(getattr(self._placed.get(key), f"is_{flag}", False))

    def flag(self, name: str) -> Callable[[], bool]:
        read: Callable[[], bool] = getattr(self, name)
        return read

    def held(self) -> bool:
        return self._held

    def ahead(self) -> bool:
        return self._scene.front in self._placed

    def open(self) -> bool:
        return True in [getattr(thing, "is_open", False) for thing in self._placed.values()]

    def locked(self) -> bool:
        return True in [getattr(thing, "is_locked", False) for thing in self._placed.values()]
