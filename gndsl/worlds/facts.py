"""Turns what `from "..."` names into the flat features that the step rule reads."""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from gndsl_compiler.diagnostics import did_you_mean
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import SETS, WIDTHS, Feature
from gndsl_compiler.semantics.members import MembersError, whole_set
from gndsl_compiler.semantics.packing import Packer

_LINK = re.compile(r"\.(?P<name>\w[\w-]*)|\[(?P<index>-?\d+)\]|\[(?P<low>-?\d*):(?P<high>-?\d*)\]")


class Fact(NamedTuple):
    read: Callable[[], Any]
    type: str | None = None
    """Given when `read` always returns a clean value of this type, which then needs no check."""
    members: Callable[[], Any] | None = None
    """For the nearest of several things: reads them all, for a feature that is a `point[]`."""
    flag: Callable[[], Any] | None = None
    """Read in place of `read`, for a feature that is a `bool`."""


class FactError(GndslError):
    """A fact cannot be read."""


class MissingFactError(FactError):
    """A name is not there now, though it may be after a step."""


class LabellingError(GndslError):
    """A feature cannot be computed. Callers that hold the spec add its line."""

    def __init__(self, feature: Feature, cause: object) -> None:
        super().__init__(f'Feature `{feature.name}` cannot read "{feature.fact}": {cause}')
        self.feature = feature.name


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name most like `name`, or else the first few."""
    names = list(dict.fromkeys(known))
    as_words = re.compile(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])")
    if full := min(filter(as_words.search, names), key=len, default=None):
        return f"Did you mean `{full}`?"  # `light_switch` for `switch`, though `watch` is nearer
    if hint := did_you_mean(name, names):
        return hint[0].upper() + hint[1:]
    if not names:
        return "It holds no names."
    return f"Known names: {', '.join(names[:12])}{' and others' if len(names) > 12 else ''}."


def parse_chain(text: str) -> list[str | int | slice]:
    """The links of a chain such as `.pos[0:2]`."""
    links: list[str | int | slice] = []
    at = 0
    while at < len(text):
        link = _LINK.match(text, at)
        if link is None:
            raise FactError(f"`{text[at:]}` is not one of `.name`, `[3]` and `[0:2]`.")
        if link["name"]:
            links.append(link["name"])
        elif link["index"]:
            links.append(int(link["index"]))
        else:
            links.append(slice(*(int(end) if end else None for end in link.group("low", "high"))))
        at = link.end()
    return links


def follow(value: Any, links: Sequence[str | int | slice]) -> Any:
    """Walk a chain from `value`. It only looks things up: nothing on the way is called."""
    for link in links:
        if value is None:
            return None
        try:
            if not isinstance(link, str) or isinstance(value, dict | Mapping):
                value = value[link]
            elif is_name_set(value):
                value = link in value
            elif link.startswith("_"):
                raise FactError(f"`{link}` is private.")
            else:
                value = getattr(value, link)
        except (KeyError, AttributeError):
            names = map(str, value) if isinstance(value, Mapping) else public_names(value)
            raise MissingFactError(f"there is no `{link}`. {nearest(str(link), names)}") from None
        except (IndexError, TypeError):
            wanted = "slice" if isinstance(link, slice) else f"item {link}"
            raise FactError(f"{describe(value)} has no {wanted}.") from None
    return value


def is_name_set(value: Any) -> bool:
    """Whether it can be the names of the flags that hold now."""
    return type(value) in (set, frozenset, list, tuple) and all(isinstance(n, str) for n in value)


def public_names(value: object) -> list[str]:
    return [name for name in dir(value) if not name.startswith("_")]


def describe(value: object) -> str:
    text = " ".join(repr(value.tolist() if isinstance(value, np.generic) else value).split())
    return text if len(text) <= 60 else f"{text[:57]}..."


def _number(value: Any) -> float:
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, str | bytes) or not hasattr(value, "__float__") or np.ndim(value):
        raise FactError(f"{describe(value)} is not a number.")
    if not math.isfinite(value):
        raise FactError(f"{describe(value)} is not finite.")
    return float(value)


def _converter(feature: Feature) -> Callable[[Any], Any]:
    """Checks a value of unknown type, and gives a number, or a sequence of them for a point."""
    kind = feature.type

    def flag(value: Any) -> float:
        if value is True or value is False or value is None:
            return 1.0 if value else 0.0
        return 1.0 if _number(value) else 0.0

    def scalar(value: Any) -> float:
        if value is None:
            return math.nan
        plain = type(value) in (int, float, np.float32, np.float64, np.int64)
        number = float(value) if plain and math.isfinite(value) else _number(value)
        if kind == "int" and not number.is_integer():
            raise FactError(f"{describe(value)} is not a whole number. Declare it `float`.")
        return number

    def choice(value: Any) -> float:
        if value is None:
            return math.nan
        name = getattr(value, "name", value)  # a member of an Enum goes by its name
        if isinstance(name, str):
            if name in feature.values:
                return feature.values.index(name)
        elif _number(value) in range(len(feature.values)):
            return _number(value)
        raise FactError(f"{describe(value)} is none of {', '.join(feature.values)}.")

    def place(value: Any) -> Sequence[float]:
        width = WIDTHS[kind]
        if value is None:
            return [math.nan] * width
        numbers = value.tolist() if isinstance(value, np.ndarray) else value
        if not isinstance(numbers, list | tuple) or len(numbers) != width:
            raise FactError(f"a {kind} needs {width} numbers, not {describe(value)}.")
        return [n if type(n) in (int, float) and math.isfinite(n) else _number(n) for n in numbers]

    def members(value: Any) -> list[Any]:
        try:
            return whole_set(feature, value)
        except MembersError as error:
            raise FactError(f"{error}.") from None

    if kind in SETS:
        return members
    return place if WIDTHS[kind] > 1 else {"bool": flag, "enum": choice}.get(kind, scalar)


def _reader(feature: Feature, fact: Fact) -> Callable[[], Any]:
    if fact.members and feature.type == "point[]":
        fact = Fact(fact.members)
    elif fact.flag and feature.type == "bool":
        fact = Fact(fact.flag)
    read, kinds = fact.read, (fact.type, feature.type)
    if fact.type is None or fact.type == feature.type in SETS:
        convert = _converter(feature)
        return lambda: convert(read())
    if fact.type == feature.type or kinds in (("bool", "int"), ("bool", "float"), ("int", "float")):
        return read
    if kinds == ("int", "bool"):
        return lambda: read() != 0
    if kinds == ("pose", "point"):
        return lambda: read()[:2]
    raise FactError(f"it is a {fact.type}, but the feature is declared {feature.type}.")


class Labelling:
    """The paper's labelling function for one environment: call it to get the flat features.

    They are floats, unless `whole_sets` asks for the list that `Progress.step_flat` takes.
    """

    def __init__(
        self, space: Sequence[Feature], find: Callable[[str], Fact], whole_sets: bool = False
    ) -> None:
        packs = not whole_sets and any(feature.type in SETS for feature in space)
        self._pack = Packer(space) if packs else None
        self._readers = []
        for feature in space:
            try:
                reader = _reader(feature, find(feature.fact))
            except FactError as error:
                raise LabellingError(feature, error) from None
            self._readers.append((reader, WIDTHS.get(feature.type) != 1, feature))

    def __call__(self, at_reset: bool = False) -> list[float]:
        flat: list[float] = []
        for read, is_place, feature in self._readers:
            try:
                value = read()
            except FactError as error:
                # Many environments fill `info` only once they have stepped.
                if not (at_reset and isinstance(error, MissingFactError)):
                    raise LabellingError(feature, error) from None
                value = _converter(feature)(None)
            if is_place:
                flat += value
            else:
                flat.append(value)
        return self._pack(flat) if self._pack else flat


@contextmanager
def placed_in(net: GoalNet) -> Iterator[None]:
    """Give a feature that cannot be read its place in the spec."""
    try:
        yield
    except LabellingError as error:
        raise net.feature_error(error.feature, str(error)) from None
