"""Checks the value of a set, as a trace, a scenario or an environment gives it."""

import math
import reprlib
import struct
from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any

import numpy as np

from gndsl_compiler import limits
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import SETS, WIDTHS, Feature
from gndsl_compiler.semantics.sets import Members

_SEQUENCES = {tuple, list}
_AXES = {2: "two numbers, x and y", 3: "three numbers, x, y and z"}


class MembersError(GndslError):
    """A value is no set of points. The caller adds which feature it was for."""


def whole_set(feature: Feature, value: Any, strict: bool = False) -> list[Any]:
    """The set's columns in a `Layout` with whole sets: its count, and a copy of its members.

    `strict` takes the time to refuse a flag in place of a number.
    """
    if value is None:
        return [math.nan, math.nan]
    axes = WIDTHS[SETS[feature.type]]
    is_array = type(value) is np.ndarray and value.ndim > 0
    if not is_array and type(value) not in _SEQUENCES:
        value = _listed(value)
    if len(value) > feature.most:
        bound = "the limit of" if feature.most == limits.SET_MEMBERS else "its declared"
        raise MembersError(f"it has {len(value):,} members, more than {bound} {feature.most:,}")
    members = None
    if is_array and value.shape[1:] == (axes,) and value.dtype.kind in "fiu":
        members = value.T.astype(np.float64, order="C")
    elif type(next(iter(value), ())) in _SEQUENCES:
        members = _from_sequences(value, axes, strict)
    # The sum of the squares is finite only if every number is.
    if members is None or not math.isfinite(np.vdot(members, members)):
        checked = [_point(point, number, axes) for number, point in enumerate(value, 1)]
        members = np.array(checked, np.float64).reshape(-1, axes).T
    return [float(len(value)), members]


def _plain(value: Any) -> Any:
    """An array or one of its numbers, as Python's own lists and numbers."""
    return value.tolist() if hasattr(value, "tolist") else value


def _listed(value: Any) -> Collection[Any]:
    plain = _plain(value)
    if not isinstance(plain, Collection) or isinstance(plain, str | bytes | Mapping):
        raise MembersError(f"a set is a list of points, not {reprlib.repr(plain)}")
    return plain


def _from_sequences(points: Any, axes: int, strict: bool) -> Members | None:
    """The quick way, for points that are as they should be."""
    try:
        numbers = sum(zip(*points, strict=True), ())
        if strict and not (set(map(type, points)) <= _SEQUENCES and bool not in map(type, numbers)):
            return None
        packed = struct.pack(f"{len(points) * axes}d", *numbers)
    except (TypeError, ValueError, OverflowError, struct.error):
        return None
    return np.frombuffer(packed).reshape(axes, len(points))


def _point(value: Any, number: int, axes: int) -> list[float]:
    parts = _plain(value)
    if isinstance(parts, Real):
        form = ", ".join("xyz"[:axes])
        raise MembersError(f"a set is a list of points, as in [[{form}]], not a list of numbers")
    if not (
        isinstance(parts, list | tuple)
        and len(parts) == axes
        and all(isinstance(part, Real) and not isinstance(part, bool) for part in parts)
    ):
        raise MembersError(f"member {number} needs {_AXES[axes]}, not {reprlib.repr(parts)}")
    # Compared before it is converted, since a huge integer has no float.
    if not all(-1e308 <= _plain(part) <= 1e308 for part in parts):
        raise MembersError(f"member {number} is not finite; leave it out if it is absent")
    return [float(part) for part in parts]
