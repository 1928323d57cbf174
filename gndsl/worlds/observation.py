"""A Gymnasium observation space as the arrays that agents read."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from gndsl.worlds.encodings import MOST_INPUTS, Encoding, Values, is_frame
from gndsl.worlds.facts import FactError, follow
from gndsl.worlds.interface import Array
from gndsl_compiler.errors import GndslError

Obs = Literal["state", "pixels", "partial"]
"""What an agent is to see."""


class Leaf(NamedTuple):
    """A space that holds no others."""

    name: str
    path: tuple[Any, ...]
    space: spaces.Space[Any]
    array: Array
    convert: Callable[[Values], Values]


def leaves(
    space: spaces.Space[Any],
    encodings: Callable[[spaces.Space[Any]], Iterable[Encoding]],
    stored: Mapping[str, Array],
    name: str = "obs",
    path: tuple[Any, ...] = (),
) -> Iterator[Leaf]:
    """Each is read as a `stored` run read it, or else in the first of its encodings."""
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from leaves(part, encodings, stored, f"{name}.{key}", (*path, key))
    elif found := list(encodings(space)):
        kind = stored[name].kind if name in stored else None
        chosen = next((one for one in found if one.array.kind == kind), found[0])
        yield Leaf(name, path, space, *chosen)
    elif not _is_text(space):
        raise GndslError(f"gndsl's agents cannot read {name}, which is a {type(space).__name__}.")


def _is_text(space: spaces.Space[Any]) -> bool:
    """Minigrid's missions have a space of their own, whose `dtype` says so."""
    return isinstance(space, spaces.Text) or (space.dtype is not None and space.dtype.kind == "U")


def check_readable(parts: Sequence[Leaf], pixels: bool) -> None:
    flat = [leaf for leaf in parts if leaf.array.kind not in ("image", "grid")]
    hint = next(filter(None, map(_image_hint, flat)), None)
    if pixels and not any(leaf.array.kind == "image" for leaf in parts):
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
    if not isinstance(leaf.space, spaces.Box) or not (is_frame(shape) or is_frame(shape[1:])):
        return None
    cure = "Give one frame at a time, since the agents stack frames themselves."
    if len(shape) < 4:
        cure = "Declare the range of its values, as `spaces.Box(0, 1, shape)`."
    return (
        f"`{leaf.name}` is {leaf.space.dtype} {list(shape)}, and an image is a bounded box of "
        f"height, width and up to 16 channels. {cure}"
    )


def check_fit(parts: Sequence[Leaf], obs: Any) -> None:
    for name, path, space, _, _ in parts:
        try:
            shape, declared = np.shape(follow(obs, path)), space.shape or ()
        except FactError as error:
            raise GndslError(f"The observation space declares `{name}`, but {error}") from None
        # Axes of length 1 change nothing in the packed bytes.
        if [n for n in shape if n != 1] != [n for n in declared if n != 1]:
            raise GndslError(
                f"`{name}` has the shape {list(shape)}, but its space declares {list(declared)}."
            )


def outside(parts: Sequence[Leaf], obs: Any) -> Iterator[str]:
    """The names of those whose encoding goes by declared bounds that this observation breaks."""
    for name, path, space, array, _ in parts:
        if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            count = space.n if isinstance(space, spaces.Discrete) else space.nvec
            low, high = space.start, space.start + count - 1
        elif isinstance(space, spaces.Box) and array.kind != "vector":
            low, high = space.low, space.high
        else:
            continue
        values = np.reshape(follow(obs, path), space.shape or ())
        if values.min() < np.min(low) or values.max() > np.max(high):
            yield name


def pack(parts: Sequence[Leaf], obs: Any) -> bytes:
    """The arrays, end to end."""
    if len(parts) == 1 and not parts[0].path:  # as most are, so it is worth the short way
        return parts[0].convert(np.asarray(obs)).astype(parts[0].array.dtype).tobytes()
    return b"".join(
        convert(np.asarray(follow(obs, path))).astype(array.dtype).tobytes()
        for _, path, _, array, convert in parts
    )
