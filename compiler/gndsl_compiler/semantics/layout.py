"""Where each feature, and each remembered value, lies in a flat row of floats."""

from collections.abc import Iterable

from gndsl_compiler.plan import WIDTHS, Expr, Feature, PlanTables, walk


class Layout:
    """Features in the order of the goal space. An enumeration is its index; NaN is absent."""

    def __init__(self, space: Iterable[Feature]) -> None:
        self.columns: dict[str, slice] = {}
        self.width = 0
        for feature in space:
            self.columns[feature.name] = slice(self.width, self.width + WIDTHS[feature.type])
            self.width += WIDTHS[feature.type]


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
                    self.history[part] = slice(self.width, self.width + WIDTHS[part.type])
                    self.width += WIDTHS[part.type]

    @classmethod
    def of(cls, plan: PlanTables, extra: Iterable[Expr] = ()) -> "RowLayout":
        towards = [goal.toward for goal in plan.goals if goal.toward]
        return cls(Layout(plan.space), [*plan.predicates, plan.rewards.step, *towards, *extra])

    def columns(self, expr: Expr) -> range:
        """The columns of a `feature`, `steps` or `prev`."""
        found = self.features.columns[expr.name] if expr.name else self.history[expr]
        return range(found.start, found.stop)
