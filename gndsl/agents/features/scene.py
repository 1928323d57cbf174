"""One batch of product states, with the geometry that feature blocks share.

A place is a complex number, x + iy. An offset is in the agent's own frame: the steps ahead, plus
i times the steps to the side.
"""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.mdp.product import Bools, Floats, Ints, ProductState
from gndsl.mdp.task import Task

Values = NDArray[Any]
Places = NDArray[np.complex64]


class Target(NamedTuple):
    """What a goal-conditioned policy is asked for."""

    skill: Ints  # [n]
    position: Floats  # [n, 2]; NaN if there is none
    option: Ints | None = None  # [n]
    legs: Floats | None = None  # as `Options.legs` gives them


class Sighting(NamedTuple):
    """Some places as the agent sees them. Each array is [n, places]."""

    places: Places
    offsets: Places  # 0 where a place is absent
    present: Bools


class AgentFrame:
    """How to find the agent, and the units in which it sees things."""

    def __init__(self, task: Task) -> None:
        interface = task.interface
        self.pose = next((n for n, a in interface.arrays.items() if a.kind == "pose"), None)
        self._agent = task.agent_at
        self._known = 2 + any(f.name == "agent" and f.type == "pose" for f in task.space)
        self.exists = bool(self.pose or self._agent)
        self.has_heading = bool(self.pose) or self._known == 3
        self.stride, self.turn, self.far = interface.stride, interface.turn, interface.reach / 2

    def locate(self, at: ProductState) -> NDArray[np.float32]:
        """[n, 3]: x, y and heading. What is unknown is 0."""
        if self.pose:
            return at.observation[self.pose]
        pose = np.zeros((len(at.rows), 3), np.float32)
        if self._agent:
            pose[:, : self._known] = np.nan_to_num(self._agent(at.rows)[:, : self._known])
        return pose

    def bearings(self, seen: Sighting) -> list[Values]:
        """A coarse offset, a fine one that fades with distance, and the closeness."""
        offsets = seen.offsets
        closeness = seen.present / (0.5 + 0.5 * (offsets.real**2 + offsets.imag**2))
        fine = offsets * closeness
        return [offsets.view(np.float32) / self.far, fine.view(np.float32), closeness]


class Scene:
    """Geometry is worked out when a block first asks for it."""

    def __init__(
        self,
        frame: AgentFrame,
        landmarks: list[int],
        at: ProductState,
        target: Target | None,
        progress: Values | None,
    ) -> None:
        """`landmarks` has the first column of each."""
        self.frame, self._landmarks = frame, landmarks
        self.at, self.observation, self.rows = at, at.observation, at.rows
        self.target, self.progress = target, progress

    @cached_property
    def _pose(self) -> NDArray[np.float32]:
        return self.frame.locate(self.at)

    @cached_property
    def here(self) -> Places:
        """[n, 1]."""
        return places_in(self._pose, [0])

    @cached_property
    def quarters(self) -> Ints:
        """[n]: the heading, in quarter turns."""
        quarters: Ints = np.rint(self._pose[:, 2] * (2 / np.pi)).astype(np.intp) & 3
        return quarters

    @cached_property
    def _rotation(self) -> Places:
        return np.asarray(np.exp(-1j * self._pose[:, 2:]) / self.frame.stride, np.complex64)

    def turned(self, shifts: Places) -> Places:
        """Offsets in the world, in the agent's frame."""
        return shifts * self._rotation

    @cached_property
    def motion(self) -> Places:
        """[n, 1]: the agent's last step."""
        rows = self.rows.copy()
        rows[:, : self.at.earlier.shape[1]] = self.at.earlier
        return self.turned(
            self.here - places_in(self.frame.locate(self.at._replace(rows=rows)), [0])
        )

    @cached_property
    def legs(self) -> NDArray[np.float32]:
        """[n, 2, 3]: the target's, in the agent's frame."""
        assert self.target and self.target.legs is not None
        legs = self.target.legs
        level = self.turned((legs[..., 0] + 1j * legs[..., 1]).astype(np.complex64))
        return np.stack([level.real, level.imag, legs[..., 2] / self.frame.stride], 2, dtype="f4")

    def sight(self, places: Places) -> Sighting:
        offsets = self.turned(places - self.here)
        present = np.isfinite(offsets)
        return Sighting(places, np.where(present, offsets, np.complex64(0)), present)

    @cached_property
    def landmarks(self) -> Sighting:
        return self.sight(places_in(self.rows, self._landmarks))

    @cached_property
    def bearings(self) -> list[Values]:
        """Of the landmarks."""
        return self.frame.bearings(self.landmarks)

    @cached_property
    def aim(self) -> Sighting:
        """The target."""
        assert self.target
        return self.sight(places_in(self.target.position, [0]))

    def steps_to_target(self) -> NDArray[np.float32]:
        """[n]: moves and turns, if nothing is in the way."""
        if self.target and self.target.legs is not None:
            return np.asarray(np.sqrt((self.legs**2).sum(axis=2)).sum(axis=1))
        offset = self.aim.offsets
        steps: NDArray[np.float32] = np.abs(offset.view(np.float32)).sum(axis=1)
        if self.frame.has_heading:
            turns = np.abs(np.angle(offset[:, 0])) / np.float32(self.frame.turn)
            steps += np.where(steps > 0, turns, 0)
        return steps


def places_in(columns: Values, firsts: list[int]) -> Places:
    """[n, places], from the column of each one's x."""
    pairs = columns.take([first + axis for first in firsts for axis in (0, 1)], axis=1)
    return pairs.astype(np.float32).view(np.complex64)
