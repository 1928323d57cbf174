"""Sets of points for z3, by a small-model argument that needs no quantifier.

A predicate sees a set only through its count and through the members nearest to some points. So a
set is a count, and one *witness* member for each measurement, which no other witness may beat.
`near(p, s, 1) and not near(q, s, 2)` gives `s` a witness w nearest to `p` and a witness v nearest
to `q`, with |p - w| <= |p - v| and |q - v| <= |q - w|. Any real set has such witnesses, and any
solution is a real set once copies of a witness fill it up to its count.
"""

from collections.abc import Callable, Iterator
from itertools import product
from typing import Any

import z3

from gndsl_compiler.plan import SETS, WIDTHS, Feature

Term = Any
Point = list[Term]
# How far apart two points are, in any measure that puts the wanted pair first.
Gap = Callable[[Point, Point], Term]


def square(a: Point, b: Point) -> Term:
    return z3.Sum([(x - y) * (x - y) for x, y in zip(a, b, strict=True)])


def differs(a: Point, b: Point) -> Term:
    """0 or 1, which keeps `==` linear."""
    return z3.If(z3.And([x == y for x, y in zip(a, b, strict=True)]), 0, 1)


class Members:
    """A set on one step."""

    def __init__(self, feature: Feature, name: str, context: z3.Context) -> None:
        self._feature, self._name, self._context = feature, name, context
        self.count, self.present = z3.Int(f"{name}#", context), z3.Bool(f"{name}?", context)
        self.witnesses: list[Point] = []

    def new_witness(self) -> Point:
        name, axes = f"{self._name}[{len(self.witnesses)}]", WIDTHS[SETS[self._feature.type]]
        self.witnesses.append([z3.Real(f"{name}.{axis}", self._context) for axis in range(axes)])
        return self.witnesses[-1]

    def facts(self) -> Iterator[Term]:
        yield z3.And(self.count >= 0, self.count <= self._feature.most)
        new = [
            z3.If(z3.And([differs(one, other) == 1 for other in self.witnesses[:index]]), 1, 0)
            for index, one in enumerate(self.witnesses)
            if index
        ]
        if new:
            yield z3.Or(self.count == 0, self.count > z3.Sum(new))

    def filled(self, count: int, witnesses: list[list[float]]) -> list[list[float]]:
        """The set in a solution, from the values of the count and the witnesses."""
        origin = [0.0] * WIDTHS[SETS[self._feature.type]]
        distinct = [list(point) for point in dict.fromkeys(map(tuple, witnesses or [origin]))]
        return (distinct + distinct[:1] * count)[:count]


class Measurement:
    """The least `gap` between two sides, each a point or a set."""

    def __init__(self, sides: list[Point | Members], gap: Gap) -> None:
        self._sides, self._gap = sides, gap
        self.least = gap(*(one.new_witness() if isinstance(one, Members) else one for one in sides))

    def facts(self) -> Iterator[Term]:
        options = (one.witnesses if isinstance(one, Members) else [one] for one in self._sides)
        for pair in product(*options):
            if not (gap := self._gap(*pair)).eq(self.least):
                yield self.least <= gap
