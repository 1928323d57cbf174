"""Turns features with whole sets into a row of floats of fixed width."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from gndsl_compiler.plan import SETS, Feature
from gndsl_compiler.semantics.evaluate import SCALAR, Evaluator
from gndsl_compiler.semantics.layout import Layout, RowLayout, room
from gndsl_compiler.semantics.sets import Members, squares


class Packer:
    """A set that outgrows its room keeps its count, the member nearest to each point that it is
    seen from, and as many more as fit around the first of those points. So the net judges the row
    as it would the whole set. Members stay in the order in which they were given."""

    def __init__(self, space: Sequence[Feature]) -> None:
        whole, packed = Layout(space, whole_sets=True), Layout(space)
        evaluator = Evaluator(RowLayout(whole, ()), SCALAR)
        self._sets = [
            (
                whole.columns[feature.name],
                packed.columns[feature.name].stop,
                room(feature),
                [evaluator.axes(point) for point in feature.seen_from or ()],
            )
            for feature in space
            if feature.type in SETS
        ]

    def __call__(self, features: list[Any]) -> list[float]:
        row: list[float] = []
        copied = 0
        for columns, stop, most, viewpoints in self._sets:
            count, members = features[columns]
            row += features[copied : columns.start + 1]
            if count > most:
                members = members[:, _kept(members, most, [read(features) for read in viewpoints])]
            if count > 0:
                row += members.T.ravel().tolist()
            row += [math.nan] * (stop - len(row))
            copied = columns.stop
        return row + features[copied:]


def _kept(members: Members, most: int, points: list[Any]) -> list[int]:
    if not points:
        return list(range(most))
    order = np.argsort(squares(members, points[0]), kind="stable")[:most].tolist()
    needed = [int(squares(members, point).argmin()) for point in points[1:]]
    return sorted(list(dict.fromkeys([order[0], *needed, *order]))[:most])
