"""Counts the distinct objects that the agent has opened, unlocked or taken in this episode."""

import re
from collections.abc import Callable
from typing import Any

from minigrid.core.constants import COLOR_NAMES

from gndsl.worlds.minigrid.scene import BOX, CLOSED, LOCKED, OPEN, Scene
from gndsl.worlds.minigrid.selection import is_a

VERBS = {
    "door": ("opened", "unlocked"),
    "box": ("opened", "taken"),
    "key": ("taken",),
    "ball": ("taken",),
}

_NAME = re.compile(rf"(\w+)(?:\.({'|'.join(COLOR_NAMES)}))?\.(\w+)")


def parse(name: str) -> tuple[str, str | None, str] | None:
    """The type, colour and verb of a fact such as `door.red.opened`."""
    parts = _NAME.fullmatch(name)
    return (parts[1], parts[2], parts[3]) if parts and parts[3] in VERBS.get(parts[1], ()) else None


class Tallies:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._counts: dict[tuple[str, str | None, str], int] = {}
        self.restart()

    def restart(self) -> None:
        self._done: set[tuple[str, Any]] = set()
        self._counts = dict.fromkeys(self._counts, 0)
        self._look_ahead()

    def _look_ahead(self) -> None:
        scene = self._scene
        self._faced = scene.front, scene.cells[scene.front], scene.codes[scene.front]

    def update(self) -> None:
        """After the scene's own `update`."""
        scene, (cell, thing, was) = self._scene, self._faced
        if scene.cells[cell] is not thing:
            if thing is not None and thing is scene.carried:
                self._note("taken", thing)
            elif was == BOX:
                self._note("opened", thing)
        elif was in (CLOSED, LOCKED) and scene.codes[cell] == OPEN:
            self._note("opened", thing)
            if was == LOCKED:
                self._note("unlocked", thing)
        self._look_ahead()

    def _note(self, verb: str, thing: Any) -> None:
        if (verb, thing) not in self._done:
            self._done.add((verb, thing))
            for kind, colour, counted in self._counts:
                self._counts[kind, colour, counted] += counted == verb and is_a(kind, colour, thing)

    def reader(self, counted: tuple[str, str | None, str]) -> Callable[[], int]:
        self._counts.setdefault(counted, 0)
        return lambda: self._counts[counted]
