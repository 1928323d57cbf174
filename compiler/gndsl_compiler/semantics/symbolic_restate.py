"""Restates comparisons in the forms that the symbolic search follows exactly.

`2 * steps > 20` becomes `steps >= 11`, and `prev(n) > 3` becomes `prev(n > 3)`. A comparison that
is linear in one whole number is restated by what floats really make of it, so `n * 0.1 > 0.3`
becomes `n >= 3`, and `n * 0.1 == 0.3` becomes something that no whole number meets.
"""

import math
import operator
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from typing import TypeVar

from gndsl_compiler.plan import Expr, Goal, Op, Plan, Scope, Variant, a_step_earlier
from gndsl_compiler.semantics.evaluate import constant_value
from gndsl_compiler.semantics.symbolic_facts import SharedFacts

_Part = TypeVar("_Part", Goal, Scope)

_LARGEST = 2**52
_LINEAR = ("const", "add", "neg", "mul", "div")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")

# `a` and `b` of `a * unknown + b`.
_Line = tuple[Fraction, Fraction]


def normalised(
    plan: Plan, facts: SharedFacts | None, extra: Iterable[Expr] = ()
) -> tuple[Variant, list[Expr]]:
    """The plan with its predicates restated, over the space of `facts`. Likewise `extra`."""
    found, space = Variant.of(plan), {feature.name: feature for feature in plan.space}

    def moved(expr: Expr) -> Expr:
        return facts.translated(expr, space) if facts else expr

    def paying(part: _Part) -> _Part:
        if not part.step and not part.bonus:
            return part
        step, bonus = (amount and moved(amount) for amount in (part.step, part.bonus))
        return replace(part, step=step, bonus=bonus)

    found.predicates = tuple(restated(moved(predicate)) for predicate in plan.predicates)
    if facts:
        found.space = facts.space
        found.rewards = replace(plan.rewards, step=moved(plan.rewards.step))
        found.goals = tuple(replace(paying(goal), toward=None) for goal in plan.goals)
        found.flow = replace(plan.flow, scopes=tuple(map(paying, plan.flow.scopes)))
    return found, [restated(moved(predicate)) for predicate in extra]


def restated(predicate: Expr) -> Expr:
    """A predicate that means the same. It is the same object if there is nothing to restate."""
    if not predicate.args:
        return predicate
    if predicate.args[0].type == "bool":
        args = tuple(map(restated, predicate.args))
        same = all(map(operator.is_, args, predicate.args))
        return predicate if same else replace(predicate, args=args)
    # With nothing to look back on, a comparison and the `prev` of one are both false.
    if (earlier := a_step_earlier(predicate)) is not None:
        return Expr("prev", "bool", (restated(earlier),))
    if predicate.op in _COMPARISONS and any(arg.op in _LINEAR[1:] for arg in predicate.args):
        return _by_thresholds(predicate) or predicate
    return predicate


def _by_thresholds(comparison: Expr) -> Expr | None:
    unknown, *others = {one for side in comparison.args for one in _unknowns(side)} or {comparison}
    if others or unknown.type != "int":
        return None
    left, right = (_line(side) for side in comparison.args)
    if not left or not right or left[0] == right[0]:
        return None
    slope, offset = left[0] - right[0], left[1] - right[1]
    if abs(root := math.floor(-offset / slope)) > _LARGEST:
        return None
    near = range(root - 1, root + 3)
    truth = {n: bool(constant_value(_with_value(comparison, unknown, n))) for n in near}
    ends = near[0], near[-1]
    if any(truth[n] != getattr(operator, comparison.op)(slope * n + offset, 0) for n in ends):
        return None  # rounding matters further from the root too

    def compared(op: Op, value: float) -> Expr:
        return Expr(op, "bool", (unknown, Expr("const", "float", value=float(value))))

    if len(set(truth.values())) == 1:
        return compared("ne" if truth[root] else "eq", root + 0.5)
    options: list[Expr] = []
    for run in (list(run) for holds, run in groupby(near, truth.__getitem__) if holds):
        if run[0] in ends:
            options.append(compared("le" if run[0] == near[0] else "ge", run[-1]))
        elif run[-1] in ends:
            options.append(compared("ge", run[0]))
        else:
            options += [compared("eq", n) for n in run]
    return Expr("or", "bool", tuple(options)) if len(options) > 1 else options[0]


def _unknowns(expr: Expr) -> list[Expr]:
    if expr.op not in _LINEAR:
        return [expr]
    return [unknown for arg in expr.args for unknown in _unknowns(arg)]


def _with_value(expr: Expr, unknown: Expr, value: int) -> Expr:
    if expr == unknown:
        return Expr("const", "int", value=float(value))
    return replace(expr, args=tuple(_with_value(arg, unknown, value) for arg in expr.args))


def _line(expr: Expr) -> _Line | None:
    if expr.op not in _LINEAR:
        return Fraction(1), Fraction(0)
    if expr.op == "const":
        return Fraction(0), Fraction(repr(expr.value))
    parts = [line for line in map(_line, expr.args) if line]
    if len(parts) < len(expr.args):
        return None
    match expr.op, parts:
        case "add", _:
            return sum((a for a, _ in parts), Fraction()), sum((b for _, b in parts), Fraction())
        case "neg", [(a, b)]:
            return -a, -b
        case "mul", [(a, b), (c, d)] if not a * c:
            return a * d + b * c, b * d
        case "div", [(a, b), (_, d)]:
            return a / d, b / d
    return None
