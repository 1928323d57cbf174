"""From raw frames to a network's input. Every position is given in the agent's own frame."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.views import View
from gndsl.agents.zones import PARTS, Zones
from gndsl.checkpointable import Checkpointable
from gndsl.mdp.frame_stack import Film
from gndsl.mdp.product import Bools, Floats, Ints
from gndsl.mdp.task import Task

Block = NDArray[Any]
Places = NDArray[np.complex64]  # x + iy
Name = tuple[str, Any, Any]
"""What an input is: a kind, such as "feature", which one of that kind, and which part of it."""

MOST_LANDMARKS_COMPARED = 12
MOST_GATED_BEARINGS = 128
GATED_EMPHASIS = 2
TARGET_EMPHASIS = 3
"""The target's bearing is a few inputs among hundreds. Larger, it is learned before the rest."""
_TARGET_INPUTS = 10  # whether it is present, and nine for its bearing


class Target(NamedTuple):
    skill: Ints  # [n]
    position: Floats  # [n, 2]; NaN if there is none


class Encoded(NamedTuple):
    inputs: NDArray[np.float32]  # [n, width]
    distance: NDArray[np.float32]  # [n] steps to the target if nothing is in the way, or 0
    films: list[Film]  # each [n, stacked frames, height, width, channels]

    def part(self, rows: slice) -> "Encoded":
        return Encoded(self.inputs[rows], self.distance[rows], [f[rows] for f in self.films])


class Encoder(Checkpointable):
    """With `overview`, it also shows what lies around each landmark and how far apart they are.

    Unless `augmented`, it shows nothing of the goal space but the positions.
    With `gated`, each flag of the progress gets its own copy of the landmarks' bearings, which is
    zero while the flag is down. A network with no target then has separate weights for each.
    """

    saved = ("centre", "spread")
    in_own_frame = True

    def __init__(
        self,
        task: Task,
        *,
        view: int,
        skills: int = 0,
        overview: bool = False,
        augmented: bool = True,
        gated: bool = False,
    ) -> None:
        interface, plan, rule = task.interface, task.plan, task.rule
        self._task, self._augmented = task, augmented
        self._camera = task.camera
        self._turn = interface.turn
        self._stride, self._far = interface.stride, interface.reach / 2
        self._skills = np.eye(skills, dtype=np.float32)
        kinds = {name: array.kind for name, array in interface.arrays.items()}
        self._pose = next((name for name in kinds if kinds[name] == "pose"), None)
        self._vectors = [name for name in kinds if kinds[name] == "vector"]
        self._categories = {n: a.size for n, a in interface.arrays.items() if a.size}
        maps = [name for name in kinds if kinds[name] == "map"]
        self._views = [(View(interface, name, view), View(interface, name, 1)) for name in maps]
        self._agent = task.agent_at
        self._agent_has_heading = any(f.name == "agent" and f.type == "pose" for f in plan.space)
        self._has_frame = self.in_own_frame and bool(self._pose or self._agent)
        self._sort_columns(task, augmented)
        self._overview = overview and 1 < len(self._points) <= MOST_LANDMARKS_COMPARED
        self._gated = gated
        self._zones = Zones(task, self._points if gated or skills else [])
        self._places_target = bool(skills) and self._has_frame
        self._pairs = np.triu_indices(len(self._points), 1)
        blank = np.zeros(1, interface.record_type()), np.zeros((1, rule.row_width))
        self.centre = np.zeros(self._numbers(*blank).shape[1], np.float32)
        self.spread = np.ones_like(self.centre)

    def _sort_columns(self, task: Task, augmented: bool) -> None:
        rule = task.rule
        self._flags: list[int] = []
        self._points: list[int] = []
        self._headings: list[int] = []
        self._enums: list[tuple[int, int]] = []
        self._scalars = list(range(rule.layout.width, rule.row_width)) if augmented else []
        for feature in task.plan.space:
            if not augmented and feature.type not in ("point", "point3", "pose"):
                continue
            columns = rule.layout.columns[feature.name]
            first, rest = columns.start, list(range(columns.start, columns.stop))
            if feature.type == "bool":
                self._flags.append(rest.pop())
            elif feature.type == "enum":
                self._enums.append((rest.pop(), len(feature.values)))
            elif feature.type == "pose":
                self._headings.append(rest.pop())
            if len(rest) > 1 and self._has_frame and feature.name != "agent":
                self._points.append(first)
                # Where a layout is fixed, it also matters where in it the landmark lies.
                rest = rest if self._pose else rest[2:]
            self._scalars += rest

    def _numbers(
        self, observation: NDArray[np.void], rows: Floats, target: Target | None = None
    ) -> Block:
        """The inputs of unknown scale. With no target, the agent's place stands for one's."""
        n = len(observation)
        vectors = [observation[name].reshape(n, -1) for name in self._vectors]
        blocks = [*vectors, rows[:, self._scalars]]
        if self._places_target:
            place = target.position if target else self._frame(observation, rows)[0].view("f4")
            blocks.append(place)
        return np.concatenate(blocks, axis=1, dtype=np.float32)

    def calibrate(self, observation: NDArray[np.void], rows: Floats) -> None:
        """Take the scale of the plain numbers from a sample of frames, unless they have one."""
        unset = (self.centre == 0) & (self.spread == 1)
        numbers = np.ma.masked_invalid(self._numbers(observation, rows))
        self.centre[unset] = np.ma.filled(numbers.mean(axis=0), 0)[unset]
        spread = np.ma.filled(numbers.std(axis=0), 0)
        self.spread[unset] = np.where(spread > 1e-6, 2 * spread, 1)[unset]

    def __call__(
        self,
        observation: NDArray[np.void],
        film: Film,
        rows: Floats,
        target: Target | None,
        progress: Bools | None,
    ) -> Encoded:
        """Encode the observation with its film, the goal space, the target and the next goals."""
        n = len(observation)
        here, heading = self._frame(observation, rows)
        turn = (np.exp(-1j * heading) / self._stride).astype(np.complex64)
        quarters = np.rint(heading[:, 0] * (2 / np.pi)).astype(np.intp) & 3

        blocks = self._unplaced(observation, rows, target)
        blocks += [wide(observation, here, quarters) for wide, _ in self._views]

        def around(places: Places, present: Bools) -> list[Block]:
            centres = np.where(present, places, here)
            return [close(observation, centres, quarters) for _, close in self._views]

        angles = np.nan_to_num(rows[:, self._headings])
        blocks += [rows[:, self._flags], np.cos(angles) / 2, np.sin(angles) / 2]
        blocks += [one_hot(rows[:, column], size) for column, size in self._enums]
        places = _places(rows, self._points)
        offsets, present = _offsets(places, here, turn)
        bearings = self._bearings(offsets, present)
        blocks += bearings + self._zones(offsets, present)
        if self._gated and progress is not None:
            blocks += _gate(progress, offsets, bearings)
        if self._overview:
            first, second = self._pairs
            apart = np.abs(offsets[:, first] - offsets[:, second])
            apart = np.concatenate([apart, np.abs(offsets)], axis=1)
            blocks += [apart / self._far - 1, np.maximum(2.4 - 1.4 * apart, 0)]
            blocks += around(places, present)

        distance = np.zeros(n, np.float32)
        if target is not None:
            place = _places(target.position, [0])
            offset, present = _offsets(place, here, turn)
            sides = offset.view(np.float32)
            blocks += [self._skills.take(target.skill, axis=0), present]
            aim = self._bearings(offset, present)
            aim += [np.abs(sides) / self._far, np.minimum(np.maximum(sides, -1), 1)]
            blocks.append(TARGET_EMPHASIS * np.concatenate(aim, axis=1))
            blocks += around(place, present)
            if self._has_frame:
                distance = np.abs(sides).sum(axis=1)
            if self._pose or self._agent_has_heading:
                turns = np.abs(np.angle(offset[:, 0])) / np.float32(self._turn)
                distance += np.where(distance > 0, turns, 0)
        if progress is not None:
            blocks.append(progress)
        inputs = np.concatenate(blocks, axis=1, dtype=np.float32)
        return Encoded(inputs, distance, self._camera.split(film))

    def names(self) -> list[Name]:
        """What each input of a low level is, in the order of `__call__`."""
        names = self._unplaced_names()
        names += numbered("view", sum(wide.width for wide, _ in self._views))
        names += self._named(self._flags, ["flag"])
        names += self._named(self._headings, ["cos"]) + self._named(self._headings, ["sin"])
        names += self._enum_names()
        for parts in (["ahead", "aside"], ["close ahead", "close aside"], ["closeness"]):
            names += self._named(self._points, parts)
        zones = self._zones.landmarks
        for part in PARTS:
            for index, landmark in enumerate(zones):
                nth = zones[:index].count(landmark)
                names += self._named([self._points[landmark]], [f"{part} {nth}"])
        names += self._skill_names()
        names += numbered("target", _TARGET_INPUTS + sum(close.width for _, close in self._views))
        return names + self._progress_names()

    def _named(self, columns: Iterable[int], parts: Iterable[str] = ("value",)) -> list[Name]:
        """Each part of each column of a row."""
        layout = self._task.row_layout
        spans: list[tuple[Any, slice]] = [*layout.features.columns.items(), *layout.history.items()]
        owners = {
            column: ("feature" if isinstance(owner, str) else "history", owner, column - span.start)
            for owner, span in spans
            for column in range(span.start, span.stop)
        }
        found = map(owners.__getitem__, columns)
        return [(kind, owner, (part, axis)) for kind, owner, axis in found for part in parts]

    def _unplaced_names(self) -> list[Name]:
        sizes = {name: int(np.prod(a.shape)) for name, a in self._task.interface.arrays.items()}
        names = [one for name in self._vectors for one in numbered(name, sizes[name])]
        names += self._named(self._scalars) + numbered("target's place", 2 * self._places_target)
        for name, values in self._categories.items():
            names += [("world", name, part) for part in np.ndindex(sizes[name], values)]
        return names

    def _enum_names(self) -> list[Name]:
        space, columns = self._task.plan.space, self._task.rule.layout.columns
        values = {columns[feature.name].start: feature.values for feature in space}
        return [name for column, _ in self._enums for name in self._named([column], values[column])]

    def _skill_names(self) -> list[Name]:
        return [("skill", skill, 0) for skill in range(len(self._skills))]

    def _progress_names(self) -> list[Name]:
        return [("goal", goal.name, 0) for goal in self._task.plan.goals if self._augmented]

    def _unplaced(
        self, observation: NDArray[np.void], rows: Floats, target: Target | None = None
    ) -> list[Block]:
        """The plain numbers and the categories."""
        # asinh leaves usual values as they are and tames those far outside the sample.
        numbers = np.arcsinh((self._numbers(observation, rows, target) - self.centre) / self.spread)
        hot = [one_hot(observation[name], size) for name, size in self._categories.items()]
        return [np.where(np.isfinite(numbers), numbers, 0), *hot]

    def _frame(self, observation: NDArray[np.void], rows: Floats) -> tuple[Places, Block]:
        """Where the agent stands and its heading, each [n, 1]."""
        if self._pose:
            pose = observation[self._pose]
            return _places(pose, [0]), pose[:, 2:]
        pose = np.zeros((len(observation), 3), np.float32)
        if self._agent:
            known = 3 if self._agent_has_heading else 2
            pose[:, :known] = np.nan_to_num(self._agent(rows)[:, :known])
        return _places(pose, [0]), pose[:, 2:]

    def _bearings(self, offsets: Places, present: Bools) -> list[Block]:
        """A coarse offset, and a fine one that fades with distance."""
        closeness = present / (0.5 + 0.5 * (offsets.real**2 + offsets.imag**2))
        fine = offsets * closeness
        return [offsets.view(np.float32) / self._far, fine.view(np.float32), closeness]


def numbered(name: str, count: int) -> list[Name]:
    return [("world", name, part) for part in range(count)]


def _gate(flags: Bools, offsets: Places, bearings: list[Block]) -> list[Block]:
    if flags.shape[1] * offsets.shape[1] > MOST_GATED_BEARINGS:
        return []
    directions = (offsets / np.maximum(np.abs(offsets), 1)).view(np.float32)
    shown = GATED_EMPHASIS * np.concatenate([*bearings, directions], axis=1)
    return [(flags[:, :, None] * shown[:, None]).reshape(len(flags), -1)]


def _places(columns: Block, firsts: list[int]) -> Places:
    pairs = columns.take([first + axis for first in firsts for axis in (0, 1)], axis=1)
    return pairs.astype(np.float32).view(np.complex64)


def _offsets(places: Places, here: Places, turn: Places) -> tuple[Places, Bools]:
    """Steps ahead + i * steps to the side; 0 where a place is absent."""
    offsets = (places - here) * turn
    present = np.isfinite(offsets)
    return np.where(present, offsets, np.complex64(0)), present


def one_hot(values: Block, size: int) -> Block:
    hot: Block = values.reshape(len(values), -1, 1) == np.arange(size)
    return hot.reshape(len(values), -1)
