"""What a step can pay, by interval arithmetic (Moore, 1966) on the rewards that read features."""

import math

from gndsl_compiler.lint.analysis.shape import Shape
from gndsl_compiler.plan import Expr, Goal, Scope
from gndsl_compiler.semantics.rule import Outcome, State

# Sums of rewards that differ by less than this count as equal.
TOLERANCE = 1e-9
FAILING_NEVER_PAYS = "failing never pays more than success"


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
        self._amounts = [bounds(amount) for amount in shape.rule.amounts]
        self._parts: list[Goal | Scope] = [*shape.plan.goals, *shape.plan.flow.scopes]
        # Whether an episode earns anything but `end` or `fail`.
        self.varies = any(self.step) or any(p.reward or p.step or p.bonus for p in self._parts)

    def least(self, outcome: Outcome) -> float:
        return self.own(outcome)[0] + self.step[0]

    def own(self, outcome: Outcome) -> tuple[float, float]:
        """The least and the most that an outcome pays, apart from the net's `step`."""
        lows, highs = ([self._amounts[one][end] for one in outcome.earns] for end in (0, 1))
        return outcome.reward + sum(lows), outcome.reward + sum(highs)

    def waiting(self, state: State) -> tuple[float, float]:
        """The same, for a step on which nothing happens."""
        fixed, earns = self._shape.rule.pay(state, ())
        return self.own(Outcome(state, reward=fixed, earns=earns))

    def costs_may_favour_failing(self, success: float | None) -> bool:
        """Whether going on costs something, and every gain and then `fail` beat this success.

        A `fail` above `end` is plain, and is left to its rule.
        """
        plan, (low, high) = self._plan, self.step
        if success in (None, -math.inf) or high > 0 or plan.rewards.fail > plan.rewards.end:
            return False
        if not any(any(self._shape.guards(goal)) for goal in range(len(plan.goals))):
            return False
        # A setback that takes a reward back costs nothing on the way to success.
        costs = [achieving(goal)[0] for goal in plan.goals if not goal.event]
        if min([low, *costs, *(bounds(part.step)[0] for part in self._parts if part.step)]) >= 0:
            return False
        failing = plan.rewards.fail + self.most_gained() + high
        return success is not None and failing > success + TOLERANCE

    def most_gained(self) -> float:
        """What the goals and composites that pay can add up to, once each."""
        return sum(max(achieving(part)[1], 0) for part in self._parts)


def achieving(part: Goal | Scope) -> tuple[float, float]:
    """The bounds of a `reward` clause."""
    return bounds(part.bonus) if part.bonus else (part.reward, part.reward)
