"""Puts plans in one goal space with one feature for each fact, however many features read it.

An environment gives a fact one value, so `a: bool from "x"` and `b: bool from "x"` never differ.
It may give an enumeration by name or by index. Where two enumerations list their values in
different orders, index 0 means something else to each, and is a value of its own here: `#0`.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from gndsl_compiler.plan import Expr, Feature, Type

_INDEX = "#"
# Types that one value can have at once. The first that is read is the type that suits them all.
_FAMILIES: list[list[Type]] = [["int", "float", "enum", "bool"], ["pose", "point"]]


class SharedFacts:
    """`readers` gives the features that each feature of `space` stands for."""

    def __init__(self, features: Iterable[Feature]) -> None:
        groups: dict[tuple[str, Type], list[Feature]] = {}
        for feature in dict.fromkeys(features):
            groups.setdefault((feature.fact, _family(feature.type)[0]), []).append(feature)
        self.readers = {_common(group, n): group for n, group in enumerate(groups.values())}
        self.space = tuple(self.readers)
        self._shared = {one: shared for shared, group in self.readers.items() for one in group}

    def translated(self, expr: Expr, space: dict[str, Feature]) -> Expr:
        """An expression over `space`, as one over the shared space."""
        if expr.op == "feature":
            shared = self._shared[space[expr.name or ""]]
            whole = Expr("feature", shared.type, name=shared.name)
            if expr.type != "bool" or shared.type == "bool":
                return whole
            if shared.type == "enum":
                return Expr("ne", "bool", (whole, _constant(shared, shared.values[0])))
            return Expr("ne", "bool", (whole, Expr("const", "int", value=0.0)))
        if expr.op in ("eq", "ne") and expr.args[0].type == "enum":
            return self._compared(expr, space)
        args = tuple(self.translated(arg, space) for arg in expr.args)
        return replace(expr, type=args[0].type if expr.op == "prev" else expr.type, args=args)

    def _compared(self, expr: Expr, space: dict[str, Feature]) -> Expr:
        readers = [space[one.name or ""] for one in map(_source, expr.args) if one.op == "feature"]
        if all(self._shared[one].values == one.values for one in readers):
            return replace(expr, args=tuple(self.translated(arg, space) for arg in expr.args))

        def among(side: Expr, words: set[str]) -> Expr:
            if _source(side).op == "const":
                return _any([Expr("exists", "bool", (side,))] * (_source(side).name in words))
            own = space[_source(side).name or ""]
            shared, read = self._shared[own], self.translated(side, space)
            values = shared.values or range(len(own.values))
            chosen = (value for value in values if value_for(own, value) in words)
            return _any([Expr("eq", "bool", (read, _constant(shared, one))) for one in chosen])

        left, right = sorted(expr.args, key=lambda side: side.op != "const")
        words = readers[0].values

        def beside(word: str) -> Expr:
            return among(right, {word} if expr.op == "eq" else {*words} - {word})

        if left.op == "const":
            return beside(left.name or "")
        return _any([Expr("and", "bool", (among(left, {word}), beside(word))) for word in words])


def value_for(feature: Feature, value: Any) -> Any:
    """What a feature reads, where the shared feature that stands for it has this value."""
    value = as_fact(value)
    if feature.type == "bool":
        return bool(value)
    if feature.type == "enum" and isinstance(value, int | float):
        return feature.values[int(value)] if value in range(len(feature.values)) else None
    return value[:2] if feature.type == "point" and value else value


def as_fact(value: Any) -> Any:
    """A shared feature's value, as an environment would give it."""
    return int(value[1:]) if isinstance(value, str) and value.startswith(_INDEX) else value


def _family(kind: Type) -> list[Type]:
    return next((family for family in _FAMILIES if kind in family), [kind])


def _common(group: list[Feature], number: int) -> Feature:
    """The feature with just the values that all of the group accept."""
    kinds = {feature.type for feature in group}
    kind = next(kind for kind in _family(group[0].type) if kind in kinds)
    lists = [feature.values for feature in group if feature.type == "enum"]
    values = min(lists, key=len) if kind == "enum" else ()
    if values and ("bool" in kinds or any(one[: len(values)] != values for one in lists)):
        # A flag can read an index, but no name.
        names = [word for word in values if "bool" not in kinds and all(word in o for o in lists)]
        values = (*names, *(f"{_INDEX}{index}" for index in range(len(values))))
    return Feature(str(number), kind, group[0].fact, values, most=min(one.most for one in group))


def _source(expr: Expr) -> Expr:
    return _source(expr.args[0]) if expr.op == "prev" else expr


def _constant(shared: Feature, value: str | int) -> Expr:
    if isinstance(value, str):
        return Expr("const", "enum", value=float(shared.values.index(value)), name=value)
    return Expr("const", "int", value=float(value))


def _any(parts: list[Expr]) -> Expr:
    if len(parts) > 1:
        return Expr("or", "bool", tuple(parts))
    return parts[0] if parts else Expr("const", "bool", value=0.0)
