"""The facts of an environment, with their types and values."""

import math
from collections.abc import Iterator
from contextlib import closing
from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from gndsl.worlds.adapter import Adapter
from gndsl.worlds.facts import describe, is_name_set
from gndsl.worlds.generators import keeping_generators
from gndsl.worlds.registry import Source
from gndsl.worlds.user_errors import reporting_user_errors

_MOST_SHOWN = 16
_MOST_MEMBERS = 5


class Listed(NamedTuple):
    name: str
    type: str
    """The feature type that fits; "array" needs an index, "names" a name, "text" an enumeration."""
    value: str


def list_facts(source: Source, seed: int = 0, sets: bool = False) -> list[Listed]:
    """With `sets`, a selector that names no colour comes a second time, as a `point[]`."""
    with keeping_generators(), closing(source.make()) as adapter:
        return facts_of(adapter, seed, sets)


def facts_of(adapter: Adapter, seed: int, sets: bool = False) -> list[Listed]:
    """Values are those at reset, or after one step for the facts that only a step gives."""
    with reporting_user_errors("a reset and one step"):
        adapter.begin(*adapter.reset_env(seed))
        at_reset = list(_read(adapter, sets))
        adapter.env.action_space.seed(seed)
        adapter.step_at_random()
        adapter.reward = float(adapter.reward)
        known = {fact.name for fact in at_reset}
        return at_reset + [fact for fact in _read(adapter, sets) if fact.name not in known]


def _read(adapter: Adapter, sets: bool) -> Iterator[Listed]:
    for name in dict.fromkeys(adapter.catalogue()):
        fact = adapter.fact(name)
        value = fact.read()
        if isinstance(value, np.generic | np.ndarray) and np.size(value) <= _MOST_SHOWN:
            value = value.tolist()
        elif isinstance(value, Enum):
            value = value.name
        if is_name_set(value):
            yield Listed(name, "names", describe(sorted(value)))
        elif kind := fact.type or _type_of(value):
            yield Listed(name, kind, _show(value))
        if sets and fact.members and "." not in name:
            yield Listed(name, "point[]", _show_set(fact.members()))


def _type_of(value: Any) -> str | None:
    if isinstance(value, tuple | list | np.ndarray):
        if len(value) and all(_type_of(item) == "point" for item in value):
            return "point[]"
        numbers = all(isinstance(item, int | float | np.number) for item in value)
        return {2: "point", 3: "point3"}.get(len(value) if numbers else 0, "array")
    kinds = {bool: "bool", int: "int", float: "float", str: "text"}
    return next((kind for cls, kind in kinds.items() if isinstance(value, cls)), None)


def _show_set(members: list[Any]) -> str:
    more = [f"and {len(members) - _MOST_MEMBERS:,} more"] * (len(members) > _MOST_MEMBERS)
    return f"[{', '.join([*map(_show, members[:_MOST_MEMBERS]), *more])}]"


def _show(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return " x ".join(map(str, value.shape)) + f" {value.dtype}"
    if isinstance(value, tuple | list):
        if len(value) > _MOST_SHOWN:
            return f"{len(value):,} items"
        parts = [_show(item) for item in value]
        return "absent" if "absent" in parts else f"({', '.join(parts)})"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return "absent" if math.isnan(value) else f"{value:.4g}"
    return describe(value)
