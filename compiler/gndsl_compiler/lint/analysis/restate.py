"""Restates comparisons in the two forms of time that the search follows exactly.

`2 * steps > 20` becomes `steps > 10`, and `prev(n) > 3` becomes `prev(n > 3)`.
"""

from dataclasses import replace
from fractions import Fraction

from gndsl_compiler.lint.analysis.timing import is_tracked
from gndsl_compiler.plan import STEPS, Expr, a_step_earlier

_LARGEST_STEP = 2**53


def restated(predicate: Expr) -> Expr:
    """A predicate that means the same."""
    if is_tracked(predicate):
        return predicate
    if predicate.args[0].type == "bool":
        return replace(predicate, args=tuple(map(restated, predicate.args)))
    # With nothing to look back on, a comparison and the `prev` of one are both false.
    if (earlier := a_step_earlier(predicate)) is not None:
        return Expr("prev", "bool", (restated(earlier),))
    return _as_deadline(predicate) or predicate


def _as_deadline(comparison: Expr) -> Expr | None:
    sides = [line for line in map(_line, comparison.args) if line]
    if len(sides) < 2:
        return None
    slope, offset = sides[0][0] - sides[1][0], sides[1][1] - sides[0][1]
    if not slope or abs(offset / slope) > _LARGEST_STEP:
        return None
    args = (STEPS, Expr("const", "float", value=float(offset / slope)))
    return replace(comparison, args=args if slope > 0 else args[::-1])


def _line(expr: Expr) -> tuple[Fraction, Fraction] | None:
    """`a` and `b`, if the expression is `a * steps + b`."""
    if expr.op == "steps":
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
