"""The plain values that a user's code can reach: attributes, class attributes, module globals."""

import random
import sys
import sysconfig
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from gndsl.worlds.unmodified import LIBRARIES

MOST_VALUES = 20_000
MOST_ITEMS = 1_000
"""Of one container."""

Place = tuple[Any, ...]

_INSTALLED = tuple({sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")})
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState)


def reachable_values(
    roots: Iterable[object], packages: Collection[str], leaving_out: Iterable[object]
) -> dict[Place, int]:
    """A hash of each value, by the way to it. Of installed code, it enters only `packages`."""
    values: dict[Place, int] = {}
    seen = {id(one): one for one in leaving_out}  # holding each keeps its id from being reused
    queue: deque[tuple[Place, Any]] = deque(((index,), root) for index, root in enumerate(roots))
    while queue and len(values) + len(seen) < MOST_VALUES:
        place, value = queue.popleft()
        if value is None or isinstance(value, int | float | str | bytes | np.generic):
            values[place] = hash(repr(value))
        elif isinstance(value, np.ndarray | bytearray):
            values[place] = hash(np.asarray(value).tobytes())
        elif isinstance(value, set | frozenset):
            values[place] = hash(frozenset(value))
        elif id(value) not in seen and not isinstance(value, _GENERATORS):
            seen[id(value)] = value
            parts = islice(_parts(value, packages), MOST_ITEMS)
            queue.extend(((*place, key), part) for key, part in parts)
    return values


def _parts(value: Any, packages: Collection[str]) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, dict):
        yield from list(value.items())
    elif isinstance(value, list | tuple | deque):
        yield "length", len(value)
        yield from enumerate(list(value))
    elif isinstance(value, MethodType):
        yield from enumerate((value.__self__, value.__func__))
    elif _is_users(_home(value), packages):
        attributes = dict(getattr(value, "__dict__", {}))
        yield from ((key, one) for key, one in attributes.items() if not key.startswith("__"))
        if isinstance(value, FunctionType):
            yield "globals", {name: value.__globals__.get(name) for name in value.__code__.co_names}
            yield "defaults", value.__defaults__
            yield "closure", [_contents(cell) for cell in value.__closure__ or ()]
        elif isinstance(value, type):
            yield "bases", value.__bases__
        else:
            yield "class", type(value)


def _contents(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:  # its variable has no value yet
        return None


def _home(value: object) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    return (value if isinstance(value, type | FunctionType) else type(value)).__module__ or ""


def _is_users(module: str, packages: Collection[str]) -> bool:
    package = module.partition(".")[0]
    if package in LIBRARIES or package in sys.stdlib_module_names:
        return module == "types"  # SimpleNamespace
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return package in packages or not file.startswith(_INSTALLED)
