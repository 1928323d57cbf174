"""Blocks of plain numbers, categories and flags."""

import math
from collections.abc import Sequence

import numpy as np

from gndsl.agents.features.block import Block, Columns, Name, numbered, one_hot
from gndsl.agents.features.scene import Scene, Values
from gndsl.checkpointable import Checkpointable, keyed
from gndsl.worlds.interface import Interface

MOST_TILED = 8
_TILES = np.linspace(-1.2, 1.2, 13, dtype=np.float32)


def _sizes(interface: Interface, kind: str) -> dict[str, int]:
    return {n: math.prod(a.shape) for n, a in interface.arrays.items() if a.kind == kind}


class Numbers(Block, Checkpointable):
    """The inputs of unknown scale, standardised. With `target`, the target's place is one.

    With `tiled`, and few of them, each is also coarse-coded (Sutton and Barto, 2018), which lets a
    small network tell neighbouring values sharply apart.
    """

    saved = keyed("centre", "spread")

    def __init__(
        self, interface: Interface, columns: Columns, target: bool = False, tiled: bool = False
    ) -> None:
        self._vectors, self._columns = _sizes(interface, "vector"), columns.numbers
        self._target = target
        self.names = [one for name, size in self._vectors.items() for one in numbered(name, size)]
        self.names += columns.named(self._columns) + numbered("target's place", 2 * target)
        self.centre = np.zeros(len(self.names), np.float32)
        self.spread = np.ones_like(self.centre)
        self._tiled = tiled and len(self.centre) <= MOST_TILED
        self.names += numbered("tiles", self._tiled * len(self.centre) * len(_TILES))

    def _raw(self, scene: Scene) -> Values:
        parts = [scene.observation[name].reshape(len(scene.rows), -1) for name in self._vectors]
        parts.append(scene.rows[:, self._columns])
        if self._target:  # in calibration, the agent's place stands for it
            parts.append(scene.target.position if scene.target else scene.here.view("f4"))
        return np.concatenate(parts, axis=1, dtype=np.float32)

    def calibrate(self, sample: Scene) -> None:
        """Take each number's scale from a sample, unless it has one."""
        unset = (self.centre == 0) & (self.spread == 1)
        numbers = np.ma.masked_invalid(self._raw(sample))
        self.centre[unset] = np.ma.filled(numbers.mean(axis=0), 0)[unset]
        spread = np.ma.filled(numbers.std(axis=0), 0)
        self.spread[unset] = np.where(spread > 1e-6, 2 * spread, 1)[unset]

    def __call__(self, scene: Scene) -> list[Values]:
        # asinh leaves usual values as they are and tames those far outside the sample.
        numbers = np.arcsinh((self._raw(scene) - self.centre) / self.spread)
        numbers = np.where(np.isfinite(numbers), numbers, 0)
        if not self._tiled:
            return [numbers]
        tiles = np.maximum(1 - np.abs(numbers[:, :, None] - _TILES) / (_TILES[1] - _TILES[0]), 0)
        return [numbers, tiles.reshape(len(numbers), -1)]


class Categories(Block):
    """The observation's discrete spaces, one-hot."""

    def __init__(self, interface: Interface) -> None:
        counts = _sizes(interface, "category")
        self._sizes = {name: interface.arrays[name].size for name in counts}
        self.names = [
            ("world", name, part)
            for name, size in self._sizes.items()
            for part in np.ndindex(counts[name], size)
        ]

    def __call__(self, scene: Scene) -> list[Values]:
        return [one_hot(scene.observation[name], size) for name, size in self._sizes.items()]


class Flags(Block):
    def __init__(self, columns: Columns) -> None:
        self._columns = columns.flags
        self.names = columns.named(self._columns, ["flag"])

    def __call__(self, scene: Scene) -> list[Values]:
        return [scene.rows[:, self._columns]]


class Headings(Block):
    def __init__(self, columns: Columns) -> None:
        self._columns = columns.headings
        self.names = columns.named(self._columns, ["cos"]) + columns.named(self._columns, ["sin"])

    def __call__(self, scene: Scene) -> list[Values]:
        angles = np.nan_to_num(scene.rows[:, self._columns])
        return [np.cos(angles) / 2, np.sin(angles) / 2]


class Enums(Block):
    def __init__(self, columns: Columns) -> None:
        self._enums = columns.enums
        self.names = [n for c, values in self._enums.items() for n in columns.named([c], values)]

    def __call__(self, scene: Scene) -> list[Values]:
        return [one_hot(scene.rows[:, c], len(values)) for c, values in self._enums.items()]


class Skill(Block):
    """Which skill is asked for, one-hot."""

    def __init__(self, skills: int) -> None:
        self._hot = np.eye(skills, dtype=np.float32)
        self.names = [("skill", skill, 0) for skill in range(skills)]

    def __call__(self, scene: Scene) -> list[Values]:
        assert scene.target
        return [self._hot.take(scene.target.skill, axis=0)]


class Progress(Block):
    """Where the episode stands, as its Q-function tells it: the next goals, for one."""

    def __init__(self, kind: str, owners: Sequence[object]) -> None:
        self.names = [(kind, owner, 0) for owner in owners]

    @classmethod
    def joined(cls, *blocks: "Progress") -> "Progress":
        whole = cls("", ())
        whole.names = [name for block in blocks for name in block.names]
        return whole

    def __call__(self, scene: Scene) -> list[Values]:
        assert scene.progress is not None
        return [scene.progress]


SKILL_KEY: Name = ("key", "", 0)


class Key(Block):
    """All that tells two states apart, unscaled, for a table. With `skill`, that too."""

    def __init__(self, interface: Interface, columns: Columns, skill: bool = False) -> None:
        self._categories = _sizes(interface, "category") | _sizes(interface, "grid")
        self._skill = skill
        rest = [*columns.headings, *columns.enums]
        self._columns = [*columns.numbers, *columns.flags, *rest]
        self.names = [n for name, size in self._categories.items() for n in numbered(name, size)]
        self.names += columns.named(columns.numbers) + columns.named(columns.flags, ["flag"])
        self.names += columns.named(rest) + [SKILL_KEY] * skill

    def __call__(self, scene: Scene) -> list[Values]:
        parts = [scene.observation[name].reshape(len(scene.rows), -1) for name in self._categories]
        # Every NaN becomes infinity, and -0 becomes 0, so that equal states have equal bytes.
        parts.append(np.fmin(scene.rows.take(self._columns, axis=1), np.inf) + 0)
        if self._skill:
            assert scene.target
            parts.append(scene.target.skill[:, None])
        return parts
