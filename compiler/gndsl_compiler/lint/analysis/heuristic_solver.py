"""A heuristic solver: guesses feature values that make conditions hold, far faster than z3.

It is a local search. For `x + 2 > 7` it moves `x` to where the two sides would meet, 5, and tries
values on either side; for `near(p, q, 1)` it puts one point on the other.

A guess proves something only once the evaluator agrees with it, and a miss proves nothing.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from gndsl_compiler.lint.analysis.set_edits import Points, members_of, other_sets
from gndsl_compiler.plan import POINTS, SETS, STEPS, WIDTHS, Expr, Plan, features_read
from gndsl_compiler.semantics.evaluate import SCALAR, Evaluator, Reader
from gndsl_compiler.semantics.layout import RowLayout
from gndsl_compiler.semantics.values import flatten

# Floats, and for each set an array.
Row = list[Any]
# A condition, and whether it should hold.
Wish = tuple[Expr, bool]
_Edit = Iterable[tuple[int, Any]]

_TRIES = 8
_REFUSALS = 3
_OPTION_COST = 8
_NUDGES = (0, 1, -1, 0.5, -0.5, 1 / 1024, -1 / 1024, 1000, -1000)
_FAR = 4099.0
# Its square is still a float.
_FARTHEST = 1e150


class _Compiled(NamedTuple):
    expr: Expr  # held so that its id stays its own
    read: Reader
    features: set[str]


class Guesser:
    def __init__(self, plan: Plan, extra: Iterable[Expr] = ()) -> None:
        self.layout = RowLayout.of(plan, [STEPS, *extra], whole_sets=True)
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
            width = WIDTHS[SETS.get(feature.type, feature.type)]
            if feature.type in SETS:
                self.plain += flatten(feature, [[index * _FAR] * width])
                continue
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
            if any(arg.type in SETS for arg in part.args):
                yield from self._set_edits(part, atom, row)
            if part.op in ("eq", "ne", "distance") and WIDTHS.get(part.args[0].type) != 1:
                yield from self._placings(part, atom, row)
        features = [part for part in parts if part.op == "feature" and part.type not in SETS]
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
        for moved, fixed in (pair.args, pair.args[::-1]):
            if moved.op == "feature" and moved.type in POINTS:
                for place in self._places(fixed, atom, row):
                    yield list(zip(self.layout.columns(moved), place, strict=False))

    def _set_edits(self, part: Expr, atom: Expr, row: Row) -> Iterator[_Edit]:
        for moved, fixed in dict.fromkeys(
            [(part.args[0], part.args[-1]), (part.args[-1], part.args[0])]
        ):
            if moved.op == "feature" and moved.type in SETS:
                feature, columns = self._space[moved.name or ""], self.layout.columns(moved)
                now, axes = members_of(row[columns.start : columns.stop]), WIDTHS[SETS[moved.type]]
                places = (
                    [] if fixed is moved else [p[:axes] for p in self._places(fixed, atom, row)]
                )
                root = len(now)
                if part.op == "count" and now:
                    root = math.floor(self._root(atom, columns.start, row))
                spare = members_of(self.plain[columns.start : columns.stop])[0][0]
                for edit in other_sets(feature, now, spare, (root, root + 1, root - 1, 1), places):
                    yield list(zip(columns, edit, strict=True))

    def _places(self, fixed: Expr, atom: Expr, row: Row) -> Points:
        """On a point or a set's first member, far from it, and as far as each constant says."""
        radii = [arg.value for arg in atom.args if arg.value]
        gaps = [
            0.0,
            _FAR / 2,
            *(radius * share for radius in radii for share in (1, 0.9, -0.9, 1.1)),
        ]
        values = [read(row) for read in self.evaluator.components(fixed)]
        points = members_of(values)[:1] if fixed.type in SETS else [values]
        present = (point for point in points if all(map(math.isfinite, point)))
        return [
            [x + gap, *rest] for x, *rest in present for gap in gaps if abs(x + gap) < _FARTHEST
        ]

    def _root(self, atom: Expr, column: int, row: Row) -> float:
        """The column's value at which the two sides would meet, if they were linear in it."""
        value: float = row[column]
        if len(atom.args) == 2 and WIDTHS.get(atom.args[0].type) == 1:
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
