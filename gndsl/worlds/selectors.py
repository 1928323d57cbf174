"""What every simulator's selectors share: sets, and choosing by a flag's present value."""

import math
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from gndsl.worlds.facts import Fact, FactError, nearest

Point = tuple[float, float]

ABSENT = (math.nan, math.nan)
OPPOSITES = {"closed": "open", "unlocked": "locked", "off": "on"}

_NOW = re.compile(r"\[\s*now\s+(not\s+)?(\w+)\s*\]")
_NEEDS_NOW = re.compile(rf"\[(not \w+|{'|'.join(OPPOSITES)})\]")


class Condition(NamedTuple):
    flag: str
    value: bool


class Selection(Protocol):
    """The objects that a selector picks, followed through an episode."""

    def restart(self) -> None: ...

    def position(self) -> Point: ...

    def flag(self, name: str) -> Callable[[], bool]: ...

    def objects(self) -> Mapping[Any, Point]:
        """Those that are in the world now, with their places. The keys are for `has`."""

    def has(self, key: Any, flag: str) -> bool: ...


def split_conditions(name: str) -> tuple[str, list[Condition]]:
    """A fact's name without each `[now open]`, and what those ask."""
    if wrong := _NEEDS_NOW.search(name):
        meant = name.replace(wrong[0], f"[now {wrong[1]}]")
        raise FactError(f"a plain flag in brackets is read at reset. Did you mean `{meant}`?")
    conditions = [
        Condition(OPPOSITES.get(word, word), bool(negated) == (word in OPPOSITES))
        for negated, word in _NOW.findall(name)
    ]
    return _NOW.sub("", name), conditions


def check_flags(conditions: Sequence[Condition], flags: Collection[str]) -> None:
    for flag, _ in conditions:
        if flag not in flags:
            known = [*flags, *(word for word in OPPOSITES if OPPOSITES[word] in flags)]
            raise FactError(f"these objects have no flag `{flag}`. {nearest(flag, known)}")


class Filtered:
    """Those of a selection's objects that meet some conditions on this very step."""

    def __init__(
        self, base: Selection, conditions: Sequence[Condition], here: Callable[[], Sequence[float]]
    ) -> None:
        self._base, self._conditions, self._here = base, conditions, here

    def objects(self) -> Mapping[Any, Point]:
        found, has = self._base.objects(), self._base.has
        for flag, value in self._conditions:
            found = {key: place for key, place in found.items() if has(key, flag) == value}
        return found

    def nearest(self) -> Any:
        """Its key, or None."""
        found, here = self.objects(), self._here()
        return min(found, key=lambda key: math.dist(found[key], here), default=None)

    def position(self) -> Point:
        here = self._here()
        return min(self.objects().values(), key=lambda at: math.dist(at, here), default=ABSENT)

    def flag(self, name: str) -> Callable[[], bool]:
        return lambda: any(self._base.has(key, name) for key in self.objects())


def place_fact(chosen: Selection | Filtered) -> Fact:
    """The nearest object as a `point`, and all of them as a `point[]`."""
    return Fact(chosen.position, "point", lambda: list(chosen.objects().values()))
