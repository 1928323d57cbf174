"""Any Gymnasium action space as numbered choices, so that an agent's action is one integer.

A space is a row of dimensions, each with a few values. The integer is the mixed-radix index of
one choice from each, as `np.ravel_multi_index` gives it. A `Box` is cut into evenly spaced levels
(Seyde et al. 2023, "Solving continuous control via Q-learning").
"""

import math
import random
from collections.abc import Iterator, Sequence
from itertools import accumulate, islice, pairwise, product
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from gndsl.worlds.interface import Interface
from gndsl_compiler.errors import GndslError

MOST_CHOICES = 4096
"""Of all the dimensions together."""
MOST_PLAIN = 32
"""So few combinations are presented as one dimension."""
MOST_COMBINATIONS = 2**62
MOST_WHOLE_VALUES = 16
"""A dimension of an integer `Box` that has so few values keeps them all."""

_OTHER_LIBRARY = "`gndsl.wrap(env, net)` gives the net's rewards to any other library's agent."


def levels_for(dimensions: int) -> int:
    """How many values each continuous dimension gets, where there are so many of them."""
    return 9 if dimensions == 1 else 3


class Actions:
    """An agent that was `trained` keeps its levels and its layout, whatever today's rules say.

    Any space is accepted, since `wrap` and `facts` need no numbering. `check` refuses.
    """

    def __init__(self, space: spaces.Space[Any], trained: Interface | None = None) -> None:
        self._space = space
        parts = list(_parts(space))
        boxed = sum(part.low.size for part in parts if isinstance(part, spaces.Box))
        self.levels = boxed and ((trained and trained.levels) or levels_for(boxed))
        """Of each dimension of a `Box`; 0 if there is none."""
        self._refusal = next(filter(None, map(_refusal, parts)), None)
        self._values: list[Sequence[Any]] = []
        if not self._refusal:
            rows = (values for part in parts for values in _dimensions(part, self.levels))
            self._values = list(islice(rows, MOST_CHOICES + 1))
        self.sizes = tuple(map(len, self._values))
        """The number of choices of each of the space's dimensions."""
        self.count = math.prod(self.sizes)
        plain = not trained.dimensions if trained else self.count <= MOST_PLAIN
        plain = len(self.sizes) == 1 or (plain and self.count <= MOST_CHOICES)
        self.dimensions = () if plain else self.sizes
        """As `Interface` has it."""
        self.width = self.count if plain else sum(self.sizes)
        """Of a mask, as agents get it."""
        self._listed = [
            not isinstance(part, spaces.Box)
            for part in (parts if not self._refusal and sum(self.sizes) <= MOST_CHOICES else ())
            for values in islice(_dimensions(part, self.levels), MOST_CHOICES)
            for _ in values
        ]
        self.maskable = sum(self._listed)
        """The entries of an environment's own mask: the choices of each dimension but a `Box`'s."""
        self.first = int(space.start) if isinstance(space, spaces.Discrete) else None
        """Set for a `Discrete` space, whose action is the index plus this."""
        self._strides = [self.count // size for size in accumulate(self.sizes, int.__mul__)]
        self._spans = list(pairwise([0, *accumulate(self.sizes)]))

    def check(self) -> None:
        """Refuses a space that agents cannot act in."""
        if self._refusal:
            raise GndslError(self._refusal)
        if not self.sizes:
            raise GndslError(f"This environment has no actions: its space is {self._space}.")
        if self.count > MOST_COMBINATIONS:
            raise GndslError(
                "This environment's actions have more than 2**62 combinations, the most that "
                f"gndsl's agents take. Give it fewer dimensions with a wrapper. {_OTHER_LIBRARY}"
            )
        if self.width > MOST_CHOICES:
            raise GndslError(
                f"This environment has {self.width:,} actions, and gndsl's agents take at most "
                f"{MOST_CHOICES:,}."
            )

    def names(self) -> list[str]:
        """One for each entry of a mask."""
        self.check()
        words = [
            [f"{value:.4g}" if isinstance(value, float) else str(value) for value in values]
            for values in self._values
        ]
        if self.dimensions:
            return [f"[{axis}]={word}" for axis, row in enumerate(words) for word in row]
        return words[0] if len(words) == 1 else [f"({', '.join(row)})" for row in product(*words)]

    def env_action(self, action: int) -> Any:
        """A new member of the space, which the environment may keep or change."""
        if self.first is not None:
            return action + self.first
        pairs = zip(self._values, self._strides, strict=True)
        return _assemble(self._space, (row[action // stride % len(row)] for row, stride in pairs))

    def allows(self, mask: bytes, action: int) -> bool:
        if not (mask and self.dimensions):
            return not mask or bool(mask[action])
        pairs = zip(self._spans, self._strides, strict=True)
        return all(mask[low + action // stride % (high - low)] for (low, high), stride in pairs)

    def draw(self, mask: bytes, rng: random.Random) -> int:
        """A legal action at random."""
        if not mask:
            return rng.randrange(self.count)
        if not self.dimensions:
            return _draw(mask, rng)
        pairs = zip(self._spans, self._strides, strict=True)
        return sum(_draw(mask[low:high], rng) * stride for (low, high), stride in pairs)

    def presented(self, given: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """From the environment's own mask. If one dimension allows nothing, nothing is legal."""
        legal = np.ones(len(self._listed), bool)
        legal[self._listed] = given
        rows = [legal[low:high] for low, high in self._spans]
        if self.dimensions:
            return legal & all(row.any() for row in rows)
        return np.array([all(choices) for choices in product(*rows)])


def _draw(mask: bytes, rng: random.Random) -> int:
    return rng.choice([choice for choice, legal in enumerate(mask) if legal])


def _parts(space: spaces.Space[Any]) -> Iterator[spaces.Space[Any]]:
    if isinstance(space, spaces.Dict | spaces.Tuple):
        for part in space.values() if isinstance(space, spaces.Dict) else space:
            yield from _parts(part)
    else:
        yield space


def _refusal(space: spaces.Space[Any]) -> str | None:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete | spaces.MultiBinary):
        return None
    if not isinstance(space, spaces.Box):
        return f"gndsl's agents cannot choose actions from {space}. {_OTHER_LIBRARY}"
    # Some environments write the largest float where they mean no bound.
    if space.is_bounded() and float(np.abs([space.low, space.high]).max(initial=0)) < 1e30:
        return None
    return (
        f"The action space {space} is unbounded, and gndsl's agents choose among levels between "
        "its bounds. Declare the range that is useful, as `spaces.Box(-1, 1, shape)`, in the "
        "environment or with `gymnasium.wrappers.TransformAction(env, lambda a: a, that_box)`. "
        "`ClipAction` removes the bounds, so leave it out."
    )


def _dimensions(space: spaces.Space[Any], levels: int) -> Iterator[Sequence[Any]]:
    """The values of each."""
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        counts = space.n if isinstance(space, spaces.Discrete) else space.nvec
        for start, n in zip(np.ravel(space.start).tolist(), np.ravel(counts).tolist(), strict=True):
            yield range(start, start + n)
    elif isinstance(space, spaces.Box):
        for low, high in zip(space.low.ravel().tolist(), space.high.ravel().tolist(), strict=True):
            if isinstance(low, float):
                yield np.linspace(low, high, levels if low < high else 1).tolist()
            elif high - low < MOST_WHOLE_VALUES:
                yield range(low, high + 1)
            else:
                yield sorted({low + (high - low) * step // (levels - 1) for step in range(levels)})
    else:
        yield from [range(2)] * math.prod(space.shape or ())


def _assemble(space: spaces.Space[Any], values: Iterator[Any]) -> Any:
    if shape := space.shape:
        return np.fromiter(values, space.dtype, math.prod(shape)).reshape(shape)
    if isinstance(space, spaces.Dict):
        return {key: _assemble(part, values) for key, part in space.items()}
    if isinstance(space, spaces.Tuple):
        return tuple(_assemble(part, values) for part in space)
    value = next(values)
    return value if isinstance(space, spaces.Discrete) else np.array(value, space.dtype)
