"""Inputs in the world's own frame: for the paper's networks, and as the keys of a table."""

import math

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.encoder import Block, Encoded, Encoder, Name, Target, numbered, one_hot
from gndsl.mdp.frame_stack import Film
from gndsl.mdp.product import Bools, Floats
from gndsl.mdp.task import Task


class PlainEncoder(Encoder):
    """Positions stay as they are, a map is shown whole, and the goal space has no heading."""

    in_own_frame = False

    def __init__(self, task: Task, *, skills: int = 0, augmented: bool = True) -> None:
        super().__init__(task, view=0, skills=skills, augmented=augmented)
        arrays = task.interface.arrays.items()
        self._legends = {n: np.array(a.legend, np.float32) for n, a in arrays if a.kind == "map"}
        self._extent = task.interface.reach * task.interface.stride

    def __call__(
        self,
        observation: NDArray[np.void],
        film: Film,
        rows: Floats,
        target: Target | None,
        progress: Bools | None,
    ) -> Encoded:
        blocks = self._unplaced(observation, rows)
        blocks.append(rows[:, self._flags])
        blocks += [one_hot(rows[:, column], size) for column, size in self._enums]
        films = self._camera.split(film)
        films += [self._grid(observation, name) for name in self._legends]
        if self._pose:
            pose = observation[self._pose]
            blocks.append(pose[:, :2] / self._extent)
            if not films:  # nothing else shows the heading
                blocks += [np.cos(pose[:, 2:]), np.sin(pose[:, 2:])]
        if target is not None:
            blocks += [self._skills[target.skill], np.nan_to_num(target.position) / self._extent]
        if progress is not None:
            blocks.append(progress)
        inputs = np.concatenate(blocks, axis=1, dtype=np.float32)
        return Encoded(inputs, np.zeros(len(inputs), np.float32), films)

    def names(self) -> list[Name]:
        names = self._unplaced_names() + self._named(self._flags, ["flag"]) + self._enum_names()
        if self._pose:
            names += numbered("pose", 2 if self._camera.has_images or self._legends else 4)
        return names + self._skill_names() + numbered("target", 2) + self._progress_names()

    def _grid(self, observation: NDArray[np.void], name: str) -> Block:
        """[n, 1, height, width, channels]. The last channel marks the agent with its heading."""
        cells = self._legends[name][observation[name]]
        agent = np.zeros((*cells.shape[:3], 1), np.float32)
        if self._pose:
            x, y, heading = observation[self._pose].T
            quarter = np.rint(heading * (2 / np.pi)) % 4
            agent[np.arange(len(x)), y.astype(np.intp), x.astype(np.intp), 0] = 1 + quarter
        return np.concatenate([cells, agent], axis=3)[:, None]


class Keys(Encoder):
    """Equal rows for equal states, and nothing more."""

    in_own_frame = False

    def __init__(self, task: Task, *, augmented: bool = True) -> None:
        super().__init__(task, view=0, augmented=augmented)
        enums = [column for column, _ in self._enums]
        self._read = [*self._scalars, *self._flags, *self._headings, *enums]

    def names(self) -> list[Name]:
        arrays = self._task.interface.arrays
        names = [n for c in self._categories for n in numbered(c, math.prod(arrays[c].shape))]
        names += self._named(self._scalars) + self._named(self._flags, ["flag"])
        names += self._named(self._read[len(self._scalars) + len(self._flags) :])
        return [*names, ("key", "", 0), *self._progress_names()]

    def __call__(
        self,
        observation: NDArray[np.void],
        film: Film,
        rows: Floats,
        target: Target | None,
        progress: Bools | None,
    ) -> Encoded:
        n = len(observation)
        blocks: list[Block] = [observation[name].reshape(n, -1) for name in self._categories]
        blocks.append(rows.take(self._read, axis=1))
        if target is not None:
            blocks.append(target.skill[:, None])
        if progress is not None:
            blocks.append(progress)
        # Every NaN becomes infinity, and -0 becomes 0, so that equal states have equal bytes.
        inputs = np.fmin(np.concatenate(blocks, axis=1, dtype=np.float32), np.inf) + 0
        return Encoded(np.ascontiguousarray(inputs), np.zeros(n, np.float32), [])
