"""What `wrap` shows of a net, so that states with different futures look different."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import SETS, WIDTHS, Expr, amounts, walk
from gndsl_compiler.semantics.layout import RowLayout
from gndsl_compiler.semantics.rule import State

Vector = NDArray[np.float32]

STEPS_UNIT = 100
"""`steps` is shown in hundreds, which a network takes better than a raw count."""
_LARGEST = float(np.finfo(np.float32).max)


class NetState:
    """Besides `progress`, an observation has only those parts that this net needs."""

    def __init__(self, net: GoalNet) -> None:
        self._rule = rule = net.stepper.rule
        self._paths = range(len(net.flow.places) if _hides_paths(net) else 0)
        afters = [goal.after for goal in net.goals] + [one.after for one in net.flow.scopes[1:]]
        self._done = [place for place in afters if place in rule.gates.remembered]
        self._remembered = _remembered(net)
        sizes = {name: len(vector) for name, vector in self.flags(rule.start).items()}
        self.spaces = {name: spaces.Box(0, 1, (size,), np.float32) for name, size in sizes.items()}
        self.remembers = bool(self._remembered)
        if self.remembers:
            shape = self.history(net.stepper.first_history).shape
            self.spaces["history"] = spaces.Box(-np.inf, np.inf, shape, np.float32)

    def flags(self, state: State) -> dict[str, Vector]:
        flags = {"progress": np.zeros(len(self._rule.goals), np.float32)}
        flags["progress"][list(self._rule.next_goals(state))] = 1
        if self._paths:
            flags["paths"] = np.zeros(len(self._paths), np.float32)
            flags["paths"][list(state.paths)] = 1
        if self._done:
            flags["done"] = np.array([state.done >> place & 1 for place in self._done], np.float32)
        return flags

    def history(self, columns: list[Any]) -> Vector:
        """From the history columns of the coming step."""
        shown: list[float] = []
        for show in self._remembered:
            shown += show(columns)
        return np.array(shown, np.float32)


def _hides_paths(net: GoalNet) -> bool:
    if not net.flow.splits:
        return False
    from gndsl_compiler.targets.hidden_paths import hides_paths  # slow to import

    return hides_paths(net)


def _remembered(net: GoalNet) -> list[Callable[[list[Any]], Iterable[float]]]:
    """How to show each `steps` and `prev` that decides anything, and is not yet observed."""
    layout = RowLayout.of(net, whole_sets=True)
    parts = [part for e in (*net.predicates, net.rewards.step, *amounts(net)) for part in walk(e)]
    observed = {one.name for one in net.space if re.match(r"\s*obs\b", one.fact)}
    measured = {arg for part in parts if part.op not in ("count", "exists") for arg in part.args}
    most = {feature.name: feature.most for feature in net.space}

    def showing(expr: Expr) -> Callable[[list[Any]], Iterable[float]]:
        at = layout.columns(expr).start - layout.features.width
        stop = at + len(layout.columns(expr))
        if expr.op == "steps":
            return lambda columns: ((columns[at] - 1) / STEPS_UNIT,)
        if expr.type == "bool":
            return lambda columns: (columns[at] > 0,)
        if expr.type not in SETS:
            return lambda columns: _numbers(columns[at:stop])
        size = most[next(walk(expr)).name or ""] * WIDTHS[SETS[expr.type]] * (expr in measured)

        def show_set(columns: list[Any]) -> list[float]:
            members = columns[at + 1].T.ravel()[:size].tolist() if columns[at] > 0 else []
            return _numbers([columns[at], *members, *[0.0] * (size - len(members))])

        return show_set

    def is_observed(expr: Expr) -> bool:
        """What `prev` will see on the next step is its operand's value now."""
        inner = (part for arg in expr.args for part in walk(arg))
        return expr.op == "prev" and all(
            part.op != "prev" and (part.op != "feature" or part.name in observed) for part in inner
        )

    read = dict.fromkeys(part for part in parts if part in layout.history)
    return [showing(expr) for expr in read if not is_observed(expr)]


def _numbers(values: list[float]) -> list[float]:
    """The values, with 0 for what is absent, and then a 1 if none is."""
    if sum(map(abs, values)) < _LARGEST:  # so none is NaN or infinite
        return [*values, 1.0]
    present = not any(map(math.isnan, values))
    return [*np.nan_to_num(values).clip(-_LARGEST, _LARGEST).tolist(), present]
