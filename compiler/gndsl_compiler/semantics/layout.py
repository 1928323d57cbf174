"""Where each feature, and each remembered value, lies in a flat row of floats."""

from collections.abc import Iterable

from gndsl_compiler.plan import SETS, WIDTHS, Expr, Feature, PlanTables, expressions_of, walk

# How many of the members nearest to the agent a row of floats holds, if a set has that many.
NEAREST_KEPT = 8


def room(feature: Feature) -> int:
    """How many of a set's members a row of floats holds: enough to judge the net exactly."""
    if feature.seen_from is None:
        return feature.most
    return min(feature.most, NEAREST_KEPT + len(feature.seen_from[1:]))


class Layout:
    """Features in the order of the goal space. An enumeration is its index; NaN is absent.

    A set is its count, and then `room` members, each with its axes side by side; spare room is
    NaN. With `whole_sets` a row is a Python list, and a set is its count and one array.
    """

    def __init__(self, space: Iterable[Feature], whole_sets: bool = False) -> None:
        self.whole_sets = whole_sets
        self.columns: dict[str, slice] = {}
        self.width = 0
        for feature in space:
            if feature.type in SETS:
                width = 2 if whole_sets else 1 + room(feature) * WIDTHS[SETS[feature.type]]
            else:
                width = WIDTHS[feature.type]
            self.columns[feature.name] = slice(self.width, self.width + width)
            self.width += width


class RowLayout:
    """A row is the features, then each `steps` and `prev` that the expressions read.

    In `history`, a `prev` comes after everything that its operand reads.
    """

    def __init__(self, features: Layout, expressions: Iterable[Expr]) -> None:
        self.features = features
        self.history: dict[Expr, slice] = {}
        self.width = features.width
        for expr in expressions:
            for part in walk(expr):
                if part.op in ("steps", "prev") and part not in self.history:
                    width = WIDTHS.get(part.type) or len(self.columns(part.args[0]))
                    self.history[part] = slice(self.width, self.width + width)
                    self.width += width

    @classmethod
    def of(
        cls, plan: PlanTables, extra: Iterable[Expr] = (), whole_sets: bool = False
    ) -> "RowLayout":
        return cls(Layout(plan.space, whole_sets), [*expressions_of(plan), *extra])

    def columns(self, expr: Expr) -> range:
        """The columns of a `feature`, `steps` or `prev`."""
        found = self.features.columns[expr.name] if expr.name else self.history[expr]
        return range(found.start, found.stop)
