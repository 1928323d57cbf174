"""Many expressions at once. Those that differ only in their numbers are one array operation."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.mdp.product import Bools, Floats, Ints
from gndsl_compiler.plan import Expr
from gndsl_compiler.semantics.batch import ARRAYS
from gndsl_compiler.semantics.evaluate import Evaluator
from gndsl_compiler.semantics.layout import RowLayout


class _WithNumbers(RowLayout):
    """A row goes on with an expression's numbers, as the features `0`, `1` and so on."""

    def __init__(self, layout: RowLayout) -> None:
        self.features, self.history, self.width = layout.features, layout.history, layout.width

    def columns(self, expr: Expr) -> range:
        if expr.name and expr.name.isdecimal():
            return range(self.width + int(expr.name), self.width + int(expr.name) + 1)
        return super().columns(expr)


def _shape(expr: Expr, numbers: list[float]) -> Expr:
    """The expression without its numbers, which are added to `numbers`."""
    if expr.value is not None:
        numbers.append(expr.value)
        return Expr("feature", expr.type, name=str(len(numbers) - 1))
    if expr.op == "prev":  # it is read from a column of its own
        return expr
    return replace(expr, args=tuple(_shape(arg, numbers) for arg in expr.args))


class Families:
    def __init__(self, layout: RowLayout, expressions: Sequence[Expr | None]) -> None:
        shapes: dict[Expr, dict[int, list[float]]] = {}
        for index, expr in enumerate(expressions):
            if expr is not None:
                numbers: list[float] = []
                shapes.setdefault(_shape(expr, numbers), {})[index] = numbers
        evaluator = Evaluator(_WithNumbers(layout), ARRAYS)
        self._readers = [evaluator.components(shape) for shape in shapes]
        self._members = [np.array(list(members)) for members in shapes.values()]
        self._numbers = [np.array(list(members.values())).T for members in shapes.values()]
        self._family, self._place = np.full((2, len(expressions)), -1)
        for family, members in enumerate(self._members):
            self._family[members], self._place[members] = family, np.arange(len(members))

    def table(self, rows: Floats) -> Bools:
        """[n, expressions]: every predicate on every row."""
        truth = np.zeros((len(rows), len(self._family)), bool)
        columns = list(rows.T[:, :, None])
        for (read,), members, numbers in zip(
            self._readers, self._members, self._numbers, strict=True
        ):
            truth[:, members] = read([*columns, *numbers])
        return truth

    def each(self, which: Ints, rows: Floats, width: int) -> NDArray[Any]:
        """[n, width]: expression `which[i]` on row i; NaN where there is none."""
        values, families = np.full((len(rows), width), np.nan), self._family[which]
        for family in set(families.tolist()) - {-1}:
            at = np.flatnonzero(families == family)
            columns = [*rows[at].T, *self._numbers[family][:, self._place[which[at]]]]
            for axis, read in enumerate(self._readers[family][:width]):
                values[at, axis] = read(columns)
        return values
