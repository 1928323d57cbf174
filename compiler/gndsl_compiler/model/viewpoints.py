"""Finds the points that each set is measured from, which decide how much of it a row must hold."""

from collections.abc import Iterator
from dataclasses import replace

from gndsl_compiler.model.net import GoalNet
from gndsl_compiler.plan import SETS, Expr, Feature, expressions_of, features_read, show, walk


def with_viewpoints(net: GoalNet) -> tuple[Feature, ...]:
    """The net's features, with `seen_from` filled in for each set."""
    found: dict[str, dict[Expr | None, None]] = {
        feature.name: {} for feature in net.space if feature.type in SETS
    }
    if not found:
        return net.space
    extra = (expr for one in net.candidates for expr in (one.when, one.toward) if expr)
    for expr in (*expressions_of(net), *extra, *filter(None, [net.agent])):
        for part in walk(expr):
            for members, point in _measurements(part):
                for name in features_read(members) & found.keys():
                    found[name][point if _is_present(members) and _is_present(point) else None] = (
                        None
                    )
    first = [net.agent] if net.agent and _is_present(net.agent) else []

    def seen_from(points: dict[Expr | None, None]) -> tuple[Expr, ...] | None:
        others = sorted((point for point in points if point and point not in first), key=show)
        return None if None in points else (*first, *others)

    return tuple(
        replace(one, seen_from=seen_from(found[one.name])) if one.name in found else one
        for one in net.space
    )


def _measurements(expr: Expr) -> Iterator[tuple[Expr, Expr]]:
    """Each set that this operator reads a member of, and the point that the member is nearest."""
    sets = [arg for arg in expr.args if arg.type in SETS]
    if sets and len(expr.args) == 2:
        points = [arg for arg in expr.args if arg.type not in SETS]
        # Between two sets, one end of the closest pair has both ends as its nearest members.
        point = points[0] if points else Expr("nearest", SETS[sets[0].type], expr.args)
        yield from ((members, point) for members in sets)


def _is_present(expr: Expr) -> bool:
    return all(part.op not in ("prev", "steps") for part in walk(expr))
