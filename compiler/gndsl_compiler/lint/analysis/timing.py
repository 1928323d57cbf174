"""How predicates read `steps` and `prev`."""

import math
from collections.abc import Iterable
from dataclasses import replace

from gndsl_compiler.lint.analysis.guess import reads_history
from gndsl_compiler.plan import STEPS, Expr, walk

_NEXT_STEP = Expr("add", "int", (STEPS, Expr("const", "int", value=1.0)))
_RING = ("steps", "const", "add", "neg", "mul")


def deadline(expr: Expr) -> float | None:
    """The constant, if this compares `steps` with one."""
    if expr.type == "bool" and sorted(arg.op for arg in expr.args) == ["const", "steps"]:
        return next(arg.value for arg in expr.args if arg.op == "const")
    return None


def turning_points(predicates: Iterable[Expr]) -> list[int]:
    """The steps on which some comparison of `steps` with a constant may change its answer."""
    limits = {deadline(part) for predicate in predicates for part in walk(predicate)}
    # One step early too, for `unchanged`, which looks a step ahead.
    points = {math.floor(one) + more for one in limits if one is not None for more in (-1, 0, 1)}
    return sorted(point for point in points if point > 1)


def period(expr: Expr) -> int | None:
    """After how many steps the value repeats, if it reads only the likes of `steps % 24`."""
    if expr.op in ("feature", "prev", "steps"):
        return None
    is_polynomial = expr.op == "mod" and all(part.op in _RING for part in walk(expr.args[0]))
    if is_polynomial and expr.type == "int":
        return abs(int(expr.args[1].value or 1))
    periods = [found for arg in expr.args if (found := period(arg))]
    return math.lcm(*periods) if len(periods) == len(expr.args) else None


def is_tracked(expr: Expr, cycles: bool = False) -> bool:
    """Whether the past matters only through the `prev` of bools and through `turning_points`.

    With `cycles`, it may also matter through comparisons that have a `period`.
    """
    if cycles and expr.type == "bool" and period(expr):
        return True
    if expr.op == "steps" or (expr.op == "prev" and expr.type != "bool"):
        return False
    return deadline(expr) is not None or all(is_tracked(arg, cycles) for arg in expr.args)


def unchanged(expr: Expr) -> Expr:
    """What the expression will be on the following step, if no feature changes."""
    if not reads_history(expr):
        return expr
    if expr.op == "prev":
        return expr.args[0]
    if (limit := deadline(expr)) is not None:
        args = (arg if arg.op == "steps" else replace(arg, value=limit - 1) for arg in expr.args)
        return replace(expr, args=tuple(args))
    return (
        _NEXT_STEP if expr.op == "steps" else replace(expr, args=tuple(map(unchanged, expr.args)))
    )
