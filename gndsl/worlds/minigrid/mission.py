"""Which objects a level's mission asks for."""

import re
from typing import Any

from minigrid.core.constants import COLOR_NAMES
from minigrid.core.world_object import WorldObj
from minigrid.envs.babyai.core.verifier import AfterInstr, PutNextInstr, SeqInstr

from gndsl.worlds.minigrid.selection import is_a

_NAMED = re.compile(rf"\b(?:({'|'.join(COLOR_NAMES)}) )?(key|ball|box|door|goal)\b")
_PUT_NEAR = re.compile(r"\bput\b.*\b(near|next to)\b")

Words = tuple[str, str | None]
"""A type and a colour."""


class Mission:
    def __init__(self, level: Any) -> None:
        self._level = level
        self._wanted: list[Any] | None = None
        self._words: Words | None = None
        self._put: tuple[Words, Words] | None = None

    def restart(self) -> bool:
        """Read this episode's mission. False if it names no object."""
        level = self._level
        self._wanted = self._words = self._put = None
        if hasattr(level, "instrs"):
            self.update()
        elif isinstance(getattr(level, "obj", None), WorldObj):
            self._wanted = [level.obj]
        elif named := _NAMED.findall(level.mission):
            # "Use the key to open the door and then get to the goal" asks for the goal.
            colour, kind = named[-1] if named[-1][1] == "goal" else named[0]
            self._words = kind, colour or None
            if len(named) == 2 and _PUT_NEAR.search(level.mission):
                self._put = self._words, (named[1][1], named[1][0] or None)
                self.update()
        return self._wanted is not None or self._words is not None

    def update(self) -> bool:
        """True if the mission has moved on to other objects."""
        if self._put:
            (moved, fixed), carried, words = self._put, self._level.carrying, self._words
            self._words = fixed if carried and is_a(*moved, carried) else moved
            return self._words != words
        instruction: Any = getattr(self._level, "instrs", None)
        if instruction is None:
            return False
        while isinstance(instruction, SeqInstr):
            parts = [(instruction.instr_a, "a_done"), (instruction.instr_b, "b_done")]
            (first, done), (second, _) = parts[:: -1 if isinstance(instruction, AfterInstr) else 1]
            instruction = second if getattr(instruction, done) == "success" else first
        if isinstance(instruction, PutNextInstr):
            holding = self._level.carrying in instruction.desc_move.obj_set
            wanted = (instruction.desc_fixed if holding else instruction.desc_move).obj_set
        else:
            wanted = instruction.desc.obj_set
        before, self._wanted = self._wanted, wanted
        return wanted is not before

    def wants(self, thing: Any) -> bool:
        return is_a(*self._words, thing) if self._words else thing in (self._wanted or ())
