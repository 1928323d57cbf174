"""The ways in which agents could read one space of an observation, the best first.

They follow from the space alone. A stored run names the one that it learned from, so none of them
may ever be dropped or changed.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gndsl.worlds.interface import Array

MOST_INPUTS = 4096
"""Of vectors and categories together."""
MOST_GRID_INPUTS = 65_536
"""Of one grid, with each kind as a plane."""
MOST_KINDS = 64
LEAST_GRID_SIDE = 3
LEAST_SIDE = 16
"""Of an image, for convolutions."""
LEAST_GREY_SIDE = 32
"""A smaller table of real numbers is seldom a picture."""
MOST_CHANNELS = 16

Values = NDArray[Any]
_PICTURE_RANGES = ((0, 1), (-1, 1), (0, 255))


class Encoding(NamedTuple):
    array: Array
    convert: Callable[[Values], Values] = np.asarray
    """To the array's values and order of axes, in any dtype."""


def encodings(space: spaces.Space[Any], pixels: bool = False) -> Iterator[Encoding]:
    """With `pixels`, whatever could be an image is best read as one."""
    shape = space.shape or ()
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = np.asarray(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        start = np.asarray(space.start)
        yield from _kind_grids(start, start + counts - 1)
        array = Array(kind="category", shape=shape, dtype="int32", size=int(counts.max()))
        yield Encoding(array, partial(_shifted, start))
    elif isinstance(space, spaces.MultiBinary):
        yield from _plane_grids(shape, "uint8")
        yield _as_vector(shape)
    elif isinstance(space, spaces.Box):
        images, grids = list(_images(space)), list(_box_grids(space))
        if pixels or _is_picture(space):
            yield from (*images, *grids, _as_vector(shape))
        elif _is_bytes_frame(space) or math.prod(shape) > MOST_INPUTS:
            yield from (*grids, *images, _as_vector(shape))
        else:
            yield from (*grids, _as_vector(shape), *images)


def is_frame(shape: tuple[int, ...]) -> bool:
    """Whether it can be [height, width] or [height, width, channels]."""
    channels = math.prod(shape[2:])
    return len(shape) in (2, 3) and min(shape[:2]) >= LEAST_SIDE and channels <= MOST_CHANNELS


def as_kinds(shape: tuple[int, ...], sizes: tuple[int, ...]) -> Encoding:
    """For kinds that count from 0, with the channels last."""
    array = Array(kind="grid", shape=shape, dtype="uint8", sizes=sizes)
    return Encoding(array, partial(_kinds, False, np.zeros(1, int), np.array(sizes) - 1))


def as_planes(shape: tuple[int, ...], dtype: Any, first: bool = False) -> Encoding:
    return Encoding(Array(kind="grid", shape=shape, dtype=dtype), partial(_channels_last, first))


def _as_vector(shape: tuple[int, ...]) -> Encoding:
    return Encoding(Array(kind="vector", shape=shape, dtype="float32"))


def _is_bytes_frame(space: spaces.Box) -> bool:
    return space.dtype == np.uint8 and is_frame(space.shape)


def _range(space: spaces.Box) -> tuple[float, float]:
    return float(space.low.min()), float(space.high.max())


def _is_picture(space: spaces.Box) -> bool:
    """Whether it has the range, and the channels or the size, that pictures usually have."""
    shape = space.shape
    if len(shape) not in (2, 3) or 0 in shape:
        return False
    if _range(space) not in _PICTURE_RANGES[0 if space.low.dtype.kind == "f" else 2 :]:
        return False
    if len(shape) == 2:
        return min(shape) >= LEAST_GREY_SIDE
    return min(shape[0], shape[2]) in (1, 3, 4)


def _images(space: spaces.Box) -> Iterator[Encoding]:
    shape = space.shape
    first = len(shape) == 3 and not is_frame(shape)
    shape = (*shape[1:], shape[0]) if first else shape
    first = first and shape[2] > 1  # one channel need not move, and its axis may be left out
    if not is_frame(shape):
        return
    array, (low, high) = Array(kind="image", shape=shape, dtype="uint8"), _range(space)
    if space.dtype == np.uint8:
        yield Encoding(array, partial(_channels_last, first))
    elif space.is_bounded() and 0 < high - low < 1e30:
        yield Encoding(array, partial(_scaled, first, low, 255 / (high - low)))


def _box_grids(space: spaces.Box) -> Iterator[Encoding]:
    if len(space.shape) not in (2, 3) or 0 in space.shape:
        return
    whole = space.low.dtype.kind in "biu"
    if _range(space) == (0, 1):
        yield from _plane_grids(space.shape, "uint8" if whole else "float32")
    elif whole and space.is_bounded():
        yield from _kind_grids(space.low, space.high)


def _grid_shape(shape: tuple[int, ...]) -> tuple[tuple[int, ...], bool] | None:
    """[height, width, channels], and whether the space has its channels first."""
    if len(shape) not in (2, 3):
        return None
    a, b, c = (*shape, 1)[:3]
    # A square's two sides tell the axes apart. Failing that, the channels are the fewer.
    first = len(shape) == 3 and a != b and (b == c or a < c)
    moved = (b, c, a) if first else (a, b, c)
    return (moved, first and a > 1) if min(moved[:2]) >= LEAST_GRID_SIDE else None


def _plane_grids(shape: tuple[int, ...], dtype: str) -> Iterator[Encoding]:
    if (found := _grid_shape(shape)) and math.prod(shape) <= MOST_GRID_INPUTS:
        yield as_planes(found[0], dtype, found[1])


def _kind_grids(low: Values, high: Values) -> Iterator[Encoding]:
    if not (found := _grid_shape(high.shape)):
        return
    shape, first = found
    least = _channels_last(first, low).reshape(shape).min(axis=(0, 1)).tolist()
    most = _channels_last(first, high).reshape(shape).max(axis=(0, 1)).tolist()
    sizes = tuple(int(top - bottom) + 1 for bottom, top in zip(least, most, strict=True))
    if max(sizes) <= MOST_KINDS and shape[0] * shape[1] * sum(sizes) <= MOST_GRID_INPUTS:
        array = Array(kind="grid", shape=shape, dtype="uint8", sizes=sizes)
        yield Encoding(array, partial(_kinds, first, np.array(least), np.array(sizes) - 1))


def _channels_last(first: bool, values: Values) -> Values:
    return values.transpose(1, 2, 0) if first else values


def _shifted(start: Values, values: Values) -> Values:
    shifted: Values = values - start
    return shifted


def _kinds(first: bool, least: Values, last: Values, values: Values) -> Values:
    """A value outside the space reads as the nearest kind, so that agents may index by it."""
    kinds: Values = np.maximum(np.minimum(_channels_last(first, values) - least, last), 0)
    return kinds


def _scaled(first: bool, low: float, scale: float, values: Values) -> Values:
    shades: Values = np.fmin(np.fmax((_channels_last(first, values) - low) * scale + 0.5, 0), 255)
    return shades
