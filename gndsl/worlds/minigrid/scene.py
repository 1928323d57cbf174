"""A level's grid as bytes, kept up to date for less than the cost of encoding it each step."""

import math
from operator import attrgetter
from typing import Any

from minigrid.core.world_object import Ball, Box, Door, Floor, Goal, Key, Lava, Wall

EMPTY, WALL, OPEN, CLOSED, LOCKED, KEY, BALL, BOX, GOAL, LAVA, FLOOR = range(11)

# Channels: stops the agent or must not be entered; a shut door (+) or a loose thing (-);
# harms (+) or marks a place (-). Cells that a route treats alike so look alike.
LEGEND = (
    (0, 0, 0),
    (1, 0, 0),
    (0, 0.25, 0),
    (0, 1, 0),
    (1, 1, 0),
    (1, -1, 0),
    (1, -1, 0.5),
    (1, -1, -0.5),
    (0, 0, -1),
    (1, 0, 1),
    (0, 0, -0.5),
)

_HEADINGS = tuple(quarter * math.pi / 2 for quarter in range(4))
_BY_TYPE = {"key": KEY, "ball": BALL, "box": BOX, "goal": GOAL, "lava": LAVA}
_LOOKS = attrgetter("type", "color")
_UNCHANGING = (Wall, Floor, Goal, Lava, Key, Ball, Box)


def code(thing: Any) -> int:
    if thing is None:
        return EMPTY
    if isinstance(thing, Door):
        return OPEN if thing.is_open else LOCKED if thing.is_locked else CLOSED
    return _BY_TYPE.get(thing.type) or (FLOOR if thing.can_overlap() else WALL)


class Scene:
    def __init__(self, level: Any) -> None:
        self.level = level
        self.width: int = level.width
        self.cells: list[Any] = []
        self.codes = bytearray()
        self.things: dict[int, Any] = {}
        """Everything but the walls, by cell."""
        self.changed: list[int] = []
        """The cells whose objects were last replaced."""
        self.carried: Any = None
        self.held_code = EMPTY
        self.x = self.y = self.front = 0
        self.heading = 0.0
        self._changeable: list[tuple[int, Any]] = []
        self.watchful = True
        """Whether an object may change its type or colour in place, as none of Minigrid's does."""
        self._looks: list[Any] = []
        self._ahead = (1, self.width, -1, -self.width)

    def restart(self) -> None:
        self.cells = cells = list(self.level.grid.grid)
        self.codes = bytearray([thing is not None for thing in cells])  # EMPTY or WALL
        self.things, self.changed = {}, []
        others = [i for i, thing in enumerate(cells) if thing and type(thing) is not Wall]
        self._recode(others)
        self.update()

    def update(self) -> bool:
        """Catch up with the level. True if anything but the agent has moved, or looks different."""
        level = self.level
        live = level.grid.grid
        moved = level.carrying is not self.carried
        if live != self.cells:
            moved = True
            # Usually only the cell that the agent faced has changed.
            self.cells[self.front] = live[self.front]
            changed = [self.front]
            if live != self.cells:
                changed += [i for i, thing in enumerate(live) if thing is not self.cells[i]]
                self.cells = list(live)
            self.changed = changed
            self._recode(changed)
        if self.watchful:
            looks = [*map(_LOOKS, self.things.values()), level.carrying and _LOOKS(level.carrying)]
            if looks != self._looks:
                moved, self._looks = True, looks
                self._recode(list(self.things))
        for cell, thing in self._changeable:
            self.codes[cell] = code(thing)
        x, y = level.agent_pos
        direction = int(level.agent_dir)
        self.x, self.y, self.heading = int(x), int(y), _HEADINGS[direction]
        self.front = (self.y * self.width + self.x + self._ahead[direction]) % len(live)
        if moved:
            self.carried, self.held_code = level.carrying, code(level.carrying)
        return moved

    def _recode(self, cells: list[int]) -> None:
        for cell in cells:
            thing = self.cells[cell]
            self.codes[cell] = code(thing)
            if thing is None or type(thing) is Wall:
                self.things.pop(cell, None)
            else:
                self.things[cell] = thing
        self._changeable = [
            (cell, thing) for cell, thing in self.things.items() if type(thing) not in _UNCHANGING
        ]
