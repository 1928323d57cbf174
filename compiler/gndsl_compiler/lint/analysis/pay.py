"""What a step can pay, by interval arithmetic (Moore, 1966) on the rewards that read features."""

import math
from typing import NamedTuple

from gndsl_compiler.lint.analysis.record import Move
from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.plan import Expr, Goal, Scope

# Sums of rewards that differ by less than this count as equal.
TOLERANCE = 1e-9


class Success(NamedTuple):
    """A real episode that reached `end`, and the least that it was paid."""

    value: float
    steps: float


def bounds(expr: Expr) -> tuple[float, float]:
    """The least and the most that a number can be where it is present."""
    if expr.value is not None:
        return expr.value, expr.value
    if expr.op == "number":
        return 0.0, 1.0
    if expr.op in ("distance", "count", "steps"):
        return 0.0, math.inf
    if expr.op not in ("add", "neg", "mul", "div", "abs", "min", "max"):
        return -math.inf, math.inf
    lows, highs = zip(*map(bounds, expr.args), strict=True)
    match expr.op:
        case "add":
            return sum(lows), sum(highs)
        case "neg":
            return -highs[0], -lows[0]
        case "abs":
            return max(0.0, lows[0], -highs[0]), max(highs[0], -lows[0])
        case "min":
            return min(lows), min(highs)
        case "max":
            return max(lows), max(highs)
    pairs = [(a, b) for a in (lows[0], highs[0]) for b in (lows[1], highs[1])]
    corners = [a / b if expr.op == "div" else a and b and a * b for a, b in pairs]
    return min(corners), max(corners)


class Pay:
    def __init__(self, shape: Shape) -> None:
        self._shape, self._plan = shape, shape.plan
        self.step = bounds(shape.plan.rewards.step)
        # Whether an episode earns anything but `end` or `fail`.
        parts: list[Goal | Scope] = [*shape.plan.goals, *shape.plan.flow.scopes]
        self.varies = any(self.step) or any(part.reward for part in parts)

    def least(self, move: Move) -> float:
        return move.outcome.reward + self.step[0]

    def most(self, move: Move) -> float:
        return move.outcome.reward + self.step[1]

    def costs_may_favour_failing(self, success: Success | None) -> bool:
        """Whether going on costs something, and every gain and then `fail` beat this success.

        A `fail` above `end` is plain, and is left to its rule.
        """
        plan, (low, high) = self._plan, self.step
        if not success or high > 0 or low == -math.inf or plan.rewards.fail > plan.rewards.end:
            return False
        if not any(any(self._shape.guards(goal)) for goal in range(len(plan.goals))):
            return False
        # A setback that takes a reward back costs nothing on the way to success.
        if low == 0 and all(goal.event or goal.reward >= 0 for goal in plan.goals):
            return False
        gains = [one.reward for one in plan.goals] + [one.reward for one in plan.flow.scopes]
        failing = plan.rewards.fail + sum(max(gain, 0) for gain in gains) + high
        return failing > success.value + low * success.steps + TOLERANCE
