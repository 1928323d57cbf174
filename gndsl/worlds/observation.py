"""A Gymnasium observation space as the arrays that agents read."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gndsl.worlds.facts import FactError, follow
from gndsl.worlds.interface import Array
from gndsl_compiler.errors import GndslError

MOST_INPUTS = 4096
LEAST_SIDE = 16
"""Of an image, for convolutions."""
MOST_CHANNELS = 16


class Leaf(NamedTuple):
    """A space that holds no others."""

    name: str
    path: tuple[Any, ...]
    space: spaces.Space[Any]
    array: Array
    start: Any = 0
    """The first value of a category."""


def leaves(
    space: spaces.Space[Any], name: str = "obs", path: tuple[Any, ...] = ()
) -> Iterator[Leaf]:
    shape = space.shape or ()
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(part, f"{name}.{key}", (*path, key))
    elif isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        size = int(np.max(space.n if isinstance(space, spaces.Discrete) else space.nvec))
        array = Array(kind="category", shape=shape, dtype="int32", size=size)
        yield Leaf(name, path, space, array, space.start)
    elif isinstance(space, spaces.Box) and space.dtype == np.uint8 and _is_frame(shape):
        yield Leaf(name, path, space, Array(kind="image", shape=shape, dtype="uint8"))
    elif isinstance(space, spaces.Box | spaces.MultiBinary):
        yield Leaf(name, path, space, Array(kind="vector", shape=shape, dtype="float32"))
    elif not _is_text(space):
        raise GndslError(f"gndsl's agents cannot read {name}, which is a {type(space).__name__}.")


def _is_text(space: spaces.Space[Any]) -> bool:
    """Minigrid's missions have a space of their own, whose `dtype` says so."""
    return isinstance(space, spaces.Text) or (space.dtype is not None and space.dtype.kind == "U")


def _is_frame(shape: tuple[int, ...]) -> bool:
    """Whether it can be [height, width] or [height, width, channels]."""
    channels = math.prod(shape[2:])
    return len(shape) in (2, 3) and min(shape[:2]) >= LEAST_SIDE and channels <= MOST_CHANNELS


def check_readable(parts: Sequence[Leaf], pixels: bool) -> None:
    flat = [leaf for leaf in parts if leaf.array.kind != "image"]
    hint = next(filter(None, map(_image_hint, flat)), None)
    if pixels and len(flat) == len(parts):
        raise GndslError(
            f"This environment's observation has no image. {hint or 'Use --obs state.'}"
        )
    width = sum(math.prod(leaf.array.shape) * max(leaf.array.size, 1) for leaf in flat)
    if width > MOST_INPUTS:
        advice = hint or (
            "Shrink it with a wrapper, or train another library's agent on `gndsl.wrap(env, net)`."
        )
        raise GndslError(
            f"The observation has {width:,} inputs, and gndsl's agents take at most "
            f"{MOST_INPUTS:,}. {advice}"
        )


def _image_hint(leaf: Leaf) -> str | None:
    """How to make an image of what looks meant as one."""
    shape = leaf.array.shape
    if leaf.array.kind != "vector" or not (_is_frame(shape) or _is_frame(shape[1:])):
        return None
    if _is_frame(shape):
        cure = "Scale it to 0 to 255 and convert it with gymnasium.wrappers.TransformObservation."
    elif len(shape) == 3:
        cure = (
            "It has its channels first: move them with gymnasium.wrappers.TransformObservation "
            "and `transpose(1, 2, 0)`."
        )
    else:
        cure = "Give one frame at a time, since the agents stack frames themselves."
    return (
        f"`{leaf.name}` is {leaf.space.dtype} {list(shape)}, and an image is bytes (uint8) as "
        f"[height, width, channels]. {cure}"
    )


def check_fit(parts: Sequence[Leaf], obs: Any) -> None:
    for name, path, _, array, _ in parts:
        try:
            shape = np.shape(follow(obs, path))
        except FactError as error:
            raise GndslError(f"The observation space declares `{name}`, but {error}") from None
        # Axes of length 1 change nothing in the packed bytes.
        if [n for n in shape if n != 1] != [n for n in array.shape if n != 1]:
            raise GndslError(
                f"`{name}` has the shape {list(shape)}, but its space declares {list(array.shape)}."
            )


def pack(parts: Sequence[Leaf], obs: Any) -> bytes:
    """The arrays, end to end."""
    if len(parts) == 1 and not parts[0].path:  # as most are, so it is worth the short way
        values: NDArray[Any] = np.asarray(obs) - parts[0].start
        return values.astype(parts[0].array.dtype).tobytes()
    return b"".join(
        (np.asarray(follow(obs, path)) - start).astype(array.dtype).tobytes()
        for _, path, _, array, start in parts
    )
