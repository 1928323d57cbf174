"""The words for objects that Minigrid and Miniworld share, as in `door[locked].red.open`."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from gndsl.worlds.facts import FactError, nearest

FLAGS = ("held", "open", "locked", "ahead")
TARGET = "mission.target"


class Choice(NamedTuple):
    """Which objects a fact is about."""

    kind: str  # a type, or TARGET
    colour: str | None
    at_reset: str | None  # a flag that they must start with


class Vocabulary(NamedTuple):
    simulator: str
    types: Sequence[str]
    colours: Sequence[str]

    def parse(self, head: str, name: str) -> tuple[Choice, str | None]:
        """The objects and their flag, if any."""
        picked, flag = r"(?:\[(?P<{}>{})\])?".format, "|".join(FLAGS)
        kinds = "|".join(map(re.escape, [*self.types, TARGET]))
        parts = re.fullmatch(
            rf"(?P<kind>{kinds}){picked('early', flag)}"
            rf"(?:(?<!target)\.(?P<colour>{'|'.join(self.colours)}))?{picked('late', flag)}"
            rf"(?:\.(?P<flag>{flag}))?",
            name,
        )
        if parts is None or (parts["early"] and parts["late"]):
            hint = nearest(name, self._spellings(head))
            raise FactError(f"{self.simulator} has no such fact. {hint}")
        choice = Choice(parts["kind"], parts["colour"], parts["early"] or parts["late"])
        return choice, parts["flag"]

    def _spellings(self, head: str) -> list[str]:
        if head == "agent":
            return ["agent", "agent.carrying"]
        stems = [TARGET]
        if head in self.types:
            stems = [head, *(f"{head}.{colour}" for colour in self.colours)]
            stems += [f"{head}[{flag}]" for flag in FLAGS]
        return [*stems, *(f"{stem}.{flag}" for stem in stems for flag in FLAGS), "mission.done"]
