"""Turns expressions into closures over a row, for single floats or for arrays alike.

A closure reads `row[column]`, so an array caller passes its rows transposed. An absent value is
NaN, which arithmetic passes on and which makes every comparison false.
"""

import math
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from gndsl_compiler.plan import COMPONENTS, POINTS, SETS, WIDTHS, Expr
from gndsl_compiler.semantics.layout import Layout, RowLayout

Reader = Callable[[Any], Any]
Binary = Callable[[Any, Any], Any]


@dataclass(frozen=True)
class Operators:
    """The few operations that Python spells differently for floats and for arrays."""

    every: Callable[[Sequence[Reader]], Reader]
    some: Callable[[Sequence[Reader]], Reader]
    negate: Reader
    sqrt: Reader
    minimum: Binary
    maximum: Binary


def fold(combine: Binary, readers: Sequence[Reader]) -> Reader:
    """Combines the readers' values from left to right."""
    first, *rest = readers
    if len(rest) == 1:
        second = rest[0]
        return lambda row: combine(first(row), second(row))

    def read(row: Any) -> Any:
        value = first(row)
        for reader in rest:
            value = combine(value, reader(row))
        return value

    return read


def _until(decisive: bool) -> Callable[[Sequence[Reader]], Reader]:
    """`and` or `or`, which leave later operands unread once one decides."""

    def build(readers: Sequence[Reader]) -> Reader:
        def read(row: Any) -> bool:
            for reader in readers:
                if reader(row) == decisive:
                    return decisive
            return not decisive

        return read

    return build


SCALAR = Operators(
    every=_until(False),
    some=_until(True),
    negate=operator.not_,
    sqrt=math.sqrt,
    # The built-in `min` and `max` would drop a NaN on the right.
    minimum=lambda a, b: a if a < b or a != a else b,
    maximum=lambda a, b: a if a > b or a != a else b,
)

_UNARY: dict[str, Reader] = {
    "neg": operator.neg,
    "abs": abs,
    "number": lambda value: value * 1.0,
}
_BINARY: dict[str, Binary] = {
    "eq": operator.eq,
    "ne": lambda a, b: (a < b) | (a > b),
    "lt": operator.lt,
    "le": operator.le,
    "gt": operator.gt,
    "ge": operator.ge,
    "add": operator.add,
    "mul": operator.mul,
    "div": operator.truediv,
    "floordiv": operator.floordiv,
    "mod": operator.mod,
}


class Evaluator:
    def __init__(self, layout: RowLayout, operators: Operators) -> None:
        self._layout, self._ops = layout, operators
        self._unary = {**_UNARY, "not": operators.negate}
        self._binary = {**_BINARY, "min": operators.minimum, "max": operators.maximum}

    def components(self, expr: Expr) -> list[Reader]:
        """A reader for each float of the value: one, two or three, or a set's columns."""
        if expr.op in ("feature", "steps", "prev"):
            columns = self._layout.columns(expr)
            if expr.type == "bool":
                column = columns[0]
                return [lambda row: row[column] > 0]
            return [operator.itemgetter(column) for column in columns]
        if expr.op == "point":
            return [self.reader(arg) for arg in expr.args]
        if expr.op == "nearest":
            return self._nearest(expr)
        return [self._operation(expr)]

    def reader(self, expr: Expr) -> Reader:
        """The reader of a bool, number or enumeration."""
        return self.components(expr)[0]

    def history(self) -> list[tuple[int, Reader, Reader]]:
        """For each history column: its value at reset, and its value given the row before."""
        found: list[tuple[int, Reader, Reader]] = []
        for expr, columns in self._layout.history.items():
            if expr.op == "steps":
                count = fold(operator.add, [self.reader(expr), _constant(1.0)])
                found.append((columns.start, _constant(0.0), count))
            else:
                readers = enumerate(self.components(expr.args[0]), columns.start)
                found += [(column, reader, reader) for column, reader in readers]
        return found

    def _operation(self, expr: Expr) -> Reader:
        op, args, ops = expr.op, expr.args, self._ops
        if op == "const":
            return _constant(bool(expr.value) if expr.type == "bool" else expr.value)
        if op in COMPONENTS:
            return self.components(args[0])[COMPONENTS[op]]
        if any(arg.type in SETS for arg in args):
            return self._on_sets(expr)
        if op == "exists":
            return ops.every([fold(operator.eq, [part, part]) for part in self._position(args[0])])
        if args[0].type in POINTS:
            return self._between_points(expr)
        readers = [self.reader(arg) for arg in args]
        if op in ("and", "or"):
            return (ops.every if op == "and" else ops.some)(readers)
        if op in self._unary:
            return _apply(self._unary[op], readers[0])
        return fold(self._binary[op], readers)

    def _position(self, expr: Expr) -> list[Reader]:
        return self.components(expr)[: 2 if expr.type == "pose" else None]

    def _on_sets(self, expr: Expr) -> Reader:
        if expr.op in ("count", "exists"):
            count = self.reader(expr.args[0])
            return count if expr.op == "count" else fold(operator.gt, [count, _constant(0.0)])
        from gndsl_compiler.semantics.sets import least_square

        members, other = sorted(expr.args, key=lambda arg: arg.type not in SETS)
        square = fold(least_square, [self.axes(members), self.axes(other)])
        if expr.op == "distance":
            return _apply(self._ops.sqrt, square)
        return fold(operator.eq if expr.op == "eq" else operator.gt, [square, _constant(0.0)])

    def _nearest(self, expr: Expr) -> list[Reader]:
        from gndsl_compiler.semantics.sets import nearest

        members, *others = map(self.axes, expr.args)
        axes = range(WIDTHS[expr.type])
        if not others:
            return [_apply(operator.itemgetter((axis, 0)), members) for axis in axes]
        return [fold(partial(nearest, axis), [members, *others]) for axis in axes]

    def axes(self, expr: Expr) -> Reader:
        """Reads a point or a set as `sets` takes it."""
        if expr.type not in SETS:
            parts = self._position(expr)
            return lambda row: [part(row) for part in parts]
        from gndsl_compiler.semantics.sets import reader

        whole = self._layout.features.whole_sets
        return reader(self._layout.columns(expr), WIDTHS[SETS[expr.type]], whole)

    def _between_points(self, expr: Expr) -> Reader:
        pairs = list(zip(*map(self._position, expr.args), strict=True))
        if expr.op == "eq":
            return self._ops.every([fold(operator.eq, pair) for pair in pairs])
        if expr.op == "ne":
            gaps = [_apply(abs, fold(operator.sub, pair)) for pair in pairs]
            return fold(operator.gt, [fold(operator.add, gaps), _constant(0.0)])
        # Not `hypot`: numpy's and Python's round differently, and the two paths must agree.
        squares = [fold(_squared_gap, pair) for pair in pairs]
        return _apply(self._ops.sqrt, fold(operator.add, squares))


def _squared_gap(a: Any, b: Any) -> Any:
    gap = a - b
    return gap * gap


def _constant(value: Any) -> Reader:
    return lambda _: value


def _apply(function: Reader, reader: Reader) -> Reader:
    return lambda row: function(reader(row))


_NO_FEATURES = Evaluator(RowLayout(Layout(()), ()), SCALAR)


def constant_value(expr: Expr) -> float:
    """The value of an expression that reads nothing."""
    return float(_NO_FEATURES.reader(expr)(()))
