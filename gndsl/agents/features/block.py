"""What every feature block is, and the columns of a row that blocks read."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from gndsl.agents.features.scene import Scene, Values
from gndsl.mdp.task import Task
from gndsl_compiler.plan import SETS, WIDTHS

Name = tuple[str, Any, Any]
"""What an input is: a kind, such as "feature", which one of that kind, and which part of it."""

POSITIONS = ("point", "point3", "pose", *SETS)


class Block(ABC):
    names: list[Name]
    """One for each input, in order. `--from` matches two runs' inputs by these."""

    @abstractmethod
    def __call__(self, scene: Scene) -> list[Values]:
        """Arrays of [n, some inputs], which lie side by side."""


class Columns:
    """The columns of a row, sorted by what they hold.

    Unless `augmented`, only those of positions count. With `landmarks`, each position but the
    agent's is one, and is shown by its offset.
    """

    def __init__(self, task: Task, augmented: bool, landmarks: bool) -> None:
        layout = task.row_layout
        spans: list[tuple[Any, slice]] = [*layout.features.columns.items(), *layout.history.items()]
        self._owners = {
            column: ("feature" if isinstance(owner, str) else "history", owner, column - span.start)
            for owner, span in spans
            for column in range(span.start, span.stop)
        }
        self.flags: list[int] = []
        self.headings: list[int] = []
        self.enums: dict[int, tuple[str, ...]] = {}
        self.landmarks: list[int] = []
        """The first column of each."""
        self.sets: dict[str, list[int]] = {}
        """For each set of landmarks, the first column of each member."""
        remembered = [span for expr, span in layout.history.items() if expr.type not in SETS]
        self.numbers = [column for span in remembered for column in range(span.start, span.stop)]
        self.numbers *= augmented and not task.interface.partial
        has_pose = any(array.kind == "pose" for array in task.interface.arrays.values())
        for feature in task.space:
            if not augmented and feature.type not in POSITIONS:
                continue
            span = layout.features.columns[feature.name]
            rest = list(range(span.start, span.stop))
            if feature.type == "bool":
                self.flags.append(rest.pop())
            elif feature.type == "enum":
                self.enums[rest.pop()] = feature.values
            elif feature.type == "pose":
                self.headings.append(rest.pop())
            if landmarks and feature.type in SETS:
                self.sets[feature.name] = rest[1 :: WIDTHS[SETS[feature.type]]]
                rest = rest[:1]  # the count
            elif landmarks and feature.type in POSITIONS and feature.name != "agent":
                self.landmarks.append(span.start)
                # Where a layout is fixed, it also matters where in it the landmark lies.
                rest = rest if has_pose else rest[2:]
            self.numbers += rest

    def named(self, columns: Iterable[int], parts: Iterable[str] = ("value",)) -> list[Name]:
        """Each part of each of these columns."""
        found = map(self._owners.__getitem__, columns)
        return [(kind, owner, (part, axis)) for kind, owner, axis in found for part in parts]


def numbered(name: str, count: int) -> list[Name]:
    return [("world", name, part) for part in range(count)]


def one_hot(values: Values, size: int) -> Values:
    hot: Values = values.reshape(len(values), -1, 1) == np.arange(size)
    return hot.reshape(len(values), -1)
