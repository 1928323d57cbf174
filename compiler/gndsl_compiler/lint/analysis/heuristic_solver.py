"""A heuristic solver: guesses feature values that make conditions hold, far faster than z3.

It is a local search. For `x + 2 > 7` it moves `x` to where the two sides would meet, 5, and tries
values on either side; for `near(p, q, 1)` it puts one point on the other.

A guess proves something only once the evaluator agrees with it, and a miss proves nothing.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from gndsl_compiler.plan import STEPS, WIDTHS, Expr, Plan, features_read
from gndsl_compiler.semantics.evaluate import SCALAR, Evaluator, Reader
from gndsl_compiler.semantics.layout import RowLayout

Row = list[float]
# A condition, and whether it should hold.
Wish = tuple[Expr, bool]
_Edit = Iterable[tuple[int, float]]

_TRIES = 8
_REFUSALS = 3
_OPTION_COST = 8
_NUDGES = (0, 1, -1, 0.5, -0.5, 1 / 1024, -1 / 1024, 1000, -1000)
_FAR = 4099.0


class _Compiled(NamedTuple):
    expr: Expr  # held so that its id stays its own
    read: Reader
    features: set[str]


class Guesser:
    def __init__(self, plan: Plan, extra: Iterable[Expr] = ()) -> None:
        self.layout = RowLayout.of(plan, [STEPS, *extra])
        self.clock = self.layout.columns(STEPS)[0]
        self.evaluator = Evaluator(self.layout, SCALAR)
        self._space = {feature.name: feature for feature in plan.space}
        # By id, since hashing an expression walks all of it.
        self._compiled: dict[int, _Compiled] = {}
        # Roughly how many conditions have been evaluated, for callers that keep a budget.
        self.work = 0
        # The first step of a trace on which little happens: flags are false, and points far apart.
        self.plain: Row = []
        for index, feature in enumerate(plan.space, 1):
            width = WIDTHS[feature.type]
            self.plain += [index * _FAR if width > 1 else 0.0] * width
        self.plain += [math.nan] * (self.layout.width - len(self.plain))
        self.plain[self.clock] = 1.0

    def reader(self, expr: Expr) -> Reader:
        return self._compile(expr).read

    def meets(self, wishes: Iterable[Wish], row: Row) -> bool:
        return all(self._compile(expr).read(row) == wanted for expr, wanted in wishes)

    def grant(self, wishes: Iterable[Wish], row: Row) -> Row:
        """Changes features to grant each wish in turn, unless that would undo an earlier one."""
        granted: dict[str, list[Wish]] = {}
        # Many goals may want one feature, such as `agent`, each for itself. Few need to be tried.
        refusals: dict[str, int] = {}
        for wish in wishes:
            expr, wanted = wish
            _, read, features = self._compile(expr)
            self.work += 1
            if read(row) != wanted:
                if refusals and any(refusals.get(name, 0) > _REFUSALS for name in features):
                    continue
                for option in islice(self._options(expr, wanted, row), 2 * _TRIES):
                    self.work += _OPTION_COST
                    if all(self.meets(granted.get(name, ()), option) for name in features):
                        row = option
                        break
                else:
                    refusals |= {name: refusals.get(name, 0) + 1 for name in features}
                    continue
            for name in features:
                granted.setdefault(name, []).append(wish)
        return row

    def _compile(self, expr: Expr) -> _Compiled:
        if (found := self._compiled.get(id(expr))) is None:
            found = _Compiled(expr, self.evaluator.reader(expr), features_read(expr))
            self._compiled[id(expr)] = found
        return found

    def _options(self, expr: Expr, wanted: bool, row: Row) -> Iterator[Row]:
        """Rows like `row` on which the condition is as wanted."""
        op, args, read = expr.op, expr.args, self.reader(expr)
        options: Iterable[Row]
        if read(row) == wanted:
            options = [row]
        elif op == "not":
            options = self._options(args[0], not wanted, row)
        elif op == ("and" if wanted else "or"):
            options = self._together([(arg, wanted) for arg in args], row)
        elif op in ("and", "or"):
            options = (option for arg in args for option in self._options(arg, wanted, row))
        elif op in ("eq", "ne") and args[0].type == "bool":
            options = (
                one for arg in args for one in self._options(arg, not self.reader(arg)(row), row)
            )
        else:
            options = (_edited(row, edit) for edit in self._edits(expr, row))
        return (option for option in options if read(option) == wanted)

    def _together(self, wishes: list[Wish], row: Row) -> list[Row]:
        rows = [row]
        for expr, wanted in wishes:
            options = (option for one in rows for option in self._options(expr, wanted, one))
            rows = list(islice(options, _TRIES))
        return rows

    def _edits(self, atom: Expr, row: Row) -> Iterator[_Edit]:
        parts = list(_present_parts(atom))
        for part in parts:
            if part.op in ("eq", "ne", "distance") and WIDTHS[part.args[0].type] > 1:
                yield from self._placings(part, atom, row)
        features = [part for part in parts if part.op == "feature"]
        for feature in features:
            columns = self.layout.columns(feature)
            if feature.type in ("bool", "enum"):
                values = range(len(self._space[feature.name or ""].values) or 2)
                yield from ([(columns[0], float(value))] for value in values)
            elif math.isnan(row[columns[0]]):
                yield [(column, self.plain[column]) for column in columns]
            else:
                for column in columns:
                    root = self._root(atom, column, row)
                    values_near = (root + nudge for nudge in _NUDGES)
                    whole = map(math.floor, values_near) if feature.type == "int" else values_near
                    yield from ([(column, float(value))] for value in dict.fromkeys(whole))
        for feature in features:
            yield [(column, math.nan) for column in self.layout.columns(feature)]

    def _placings(self, pair: Expr, atom: Expr, row: Row) -> Iterator[_Edit]:
        """Puts one point on the other, far from it, and about as far as each constant says."""
        radii = [arg.value for arg in atom.args if arg.value]
        gaps = [
            0.0,
            _FAR / 2,
            *(radius * share for radius in radii for share in (1, 0.9, -0.9, 1.1)),
        ]
        for moved, fixed in (pair.args, pair.args[::-1]):
            if moved.op == "feature":
                x, *rest = (read(row) for read in self.evaluator.components(fixed))
                if all(map(math.isfinite, (x, *rest))):
                    for gap in gaps:
                        yield list(zip(self.layout.columns(moved), (x + gap, *rest), strict=False))

    def _root(self, atom: Expr, column: int, row: Row) -> float:
        """The column's value at which the two sides would meet, if they were linear in it."""
        value = row[column]
        if len(atom.args) == 2 and WIDTHS[atom.args[0].type] == 1:
            left, right = map(self.reader, atom.args)
            gap, later = (
                left(one) - right(one) for one in (row, _edited(row, [(column, value + 1)]))
            )
            if gap != later and abs(root := value - gap / (later - gap)) < 1e15:
                return float(root)
        return value


def _present_parts(expr: Expr) -> Iterator[Expr]:
    yield expr
    if expr.op != "prev":
        for arg in expr.args:
            yield from _present_parts(arg)


def _edited(row: Row, edit: _Edit) -> Row:
    row = row.copy()
    for column, value in edit:
        row[column] = value
    return row
