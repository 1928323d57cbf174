"""Distances to sets of points, by exhaustive search, for one row or for many.

A set is an array [axis, member], or [axis, member, *rows], in which NaN is no member. It has room
for one at least. A point is a list with a float, or an array [*rows], for each axis. Only a spec
with a set imports this module, and with it numpy.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Members = NDArray[np.float64]


def reader(columns: range, axes: int, whole: bool) -> Callable[[Any], Members]:
    """Reads the set that lies in these columns of a `Layout`."""
    count, first = columns.start, columns.start + 1
    if whole:
        nothing = np.full((axes, 1), np.nan)
        return lambda row: row[first] if row[count] > 0 else nothing
    room = (len(columns) - 1) // axes

    def read(row: Any) -> Members:
        used = min(room, int(np.fmax.reduce(row[count], axis=None, initial=1)))
        flat = np.asarray(row[first : first + used * axes])
        return flat.reshape(used, axes, *flat.shape[1:]).swapaxes(0, 1)

    return read


def squares(members: Members, other: Any) -> NDArray[np.float64]:
    """[member, *rows]: the square of each one's distance to a point, or to another set.

    The axes are summed in order, as between two points, so that both round alike.
    """
    is_set = type(other) is not list
    if is_set:
        members, other = members[:, :, None], other[:, None]
    total = members[0] - other[0]
    total *= total
    for axis in range(1, min(len(members), len(other))):
        gap = members[axis] - other[axis]
        total = total + gap * gap
    return np.fmin.reduce(total, axis=1) if is_set else total  # type: ignore[no-any-return]


def least_square(members: Members, other: Any) -> Any:
    """The square of the distance to the nearest member; NaN if there is none."""
    each = squares(members, other)
    # One row has no spare room among its members, and `argmin` is much the quicker there.
    return each.item(each.argmin()) if each.ndim == 1 else np.fmin.reduce(each)


def nearest(axis: int, members: Members, other: Any) -> Any:
    """One axis of the first of the nearest members; NaN if there is none."""
    each = squares(members, other)
    least = np.fmin.reduce(each)
    first = np.expand_dims((each == least).argmax(axis=0), 0)
    found = np.take_along_axis(np.broadcast_to(members[axis], each.shape), first, axis=0)[0]
    return np.where(least == least, found, np.nan)[()]
