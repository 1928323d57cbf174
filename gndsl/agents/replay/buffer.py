"""Raw frames, each stored once. Rewards and offsets are computed by whoever samples them."""

from typing import Any

import numpy as np

from gndsl.checkpointable import Arrays, SlotCheckpointable, keyed, prefixed
from gndsl.mdp.frame_stack import STACK
from gndsl.mdp.product import Bools, Ending, Ints, ProductState, Step
from gndsl.mdp.task import Task
from gndsl.worlds.interface import Frames
from gndsl_compiler.errors import GndslError

_SHORTEST_LANE = 16
_NOTES = 32  # bytes a frame for this class's own columns and for those that learners add


def _without_stack(frames: ProductState) -> ProductState:
    return frames._replace(stack=frames.stack[:, :, :0])


class Replay(SlotCheckpointable):
    """A ring of frames for each lane of the world, so that an episode's frames are neighbours.

    A frame's `time` counts along its lane for ever; its `slot` is its place in the arrays.
    """

    saved = keyed("written", "episodes")
    by_slot = keyed("episode", "action", "option", "ending", "terminated")

    def __init__(
        self,
        task: Task,
        lanes: int,
        megabytes: int,
        frames: int | None = None,
        extra_bytes: int = 0,
    ) -> None:
        self._stacker, self._features = task.stacker, task.rule.layout.width
        example = _without_stack(task.blank())
        frame_bytes = sum(array[:1].nbytes for array in example) + _NOTES + extra_bytes
        self.length = megabytes * 2**20 // (frame_bytes * lanes)
        if self.length < _SHORTEST_LANE:
            raise GndslError(f"Frames of {frame_bytes:,} bytes need a higher `replay_megabytes`.")
        if frames:
            self.length = min(self.length, max(frames // lanes, _SHORTEST_LANE))
        self.slots = lanes * self.length
        try:
            self.frames = ProductState._make(
                np.zeros((self.slots, *array.shape[1:]), array.dtype) for array in example
            )
        except MemoryError:
            raise GndslError(
                f"This machine has no room for {self.slots * frame_bytes >> 20:,} MB of replay. "
                "Lower the setting `replay_megabytes`."
            ) from None
        self.written = np.zeros(lanes, np.intp)
        self.episodes = np.zeros(lanes, np.int32)
        self.episode = np.zeros(self.slots, np.int32)
        self.action = np.zeros(
            self.slots, np.intp if task.actions.factored else np.int32
        )  # taken from this frame
        self.option = np.zeros(self.slots, np.int32)  # pursued from this frame
        self.ending = np.zeros(self.slots, np.uint8)  # on arriving at this frame
        self.terminated = np.zeros(self.slots, bool)  # the environment's own flag, likewise

    def slot(self, lanes: Any, times: Ints) -> Ints:
        # Lanes interleave, so that memory is touched only as it fills.
        slots: Ints = times % self.length * len(self.written) + lanes
        return slots

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self.episodes[lanes] += 1
        self._append(lanes, first, Ending.NONE, False)

    def add(self, lanes: Ints, actions: Ints, options: Ints, step: Step) -> None:
        last = self.slot(lanes, self.written[lanes] - 1)
        self.action[last], self.option[last] = actions, options
        self._append(lanes, step.after, step.ending, step.terminated)

    def _append(self, lanes: Ints, frames: ProductState, ending: Any, terminated: Any) -> None:
        slots = self.slot(lanes, self.written[lanes])
        self.frames.put(slots, _without_stack(frames))
        self.episode[slots] = self.episodes[lanes]
        self.ending[slots], self.terminated[slots] = ending, terminated
        self.written[lanes] += 1

    def draw(
        self, rng: np.random.Generator, n: int, window: int | None = None
    ) -> tuple[Ints, Ints]:
        """The lanes and times of n frames, from the newest `window`, or else from all."""
        lanes = rng.choice(np.flatnonzero(self.written), n)
        depth = min(self.length, max(window // len(self.written), 2)) if window else self.length
        written = self.written[lanes]
        back = (rng.random(n) * np.minimum(written, depth)).astype(np.intp)
        return lanes, written - 1 - back

    def draw_steps(self, rng: np.random.Generator, n: int) -> tuple[Ints, Ints]:
        """Up to n frames from which a stored step leads on."""
        lanes, times = self.draw(rng, n + n // 4)
        kept = np.flatnonzero(self.linked(lanes, times, times + 1))[:n]
        return lanes[kept], times[kept]

    def linked(self, lanes: Ints, times: Ints, later: Ints) -> Bools:
        """Whether the frame at `later` is stored and belongs to the episode of that at `times`."""
        same = self.episode[self.slot(lanes, times)] == self.episode[self.slot(lanes, later)]
        linked: Bools = same & (later < self.written[lanes])
        return linked

    def states(self, lanes: Ints, times: Ints) -> ProductState:
        """Stored frames, with their stack put together again from the frames before them."""
        found = self.frames.take(self.slot(lanes, times))
        if not self._stacker.has_images:
            return found
        moments = [times]
        oldest = np.maximum(self.written[lanes] - self.length, 0)
        for _ in range(STACK - 1):
            earlier = np.maximum(moments[0] - 1, oldest)
            moments.insert(0, np.where(self.linked(lanes, earlier, times), earlier, moments[0]))
        slots = self.slot(lanes[:, None], np.stack(moments, axis=1))
        return found._replace(stack=self._stacker.gather(self.frames.observation, slots))

    def steps(self, lanes: Ints, times: Ints) -> tuple[ProductState, Ints, Frames, Bools]:
        """Copies of stored frames, the actions taken, and what the world then gave."""
        following = self.slot(lanes, times + 1)
        after = self.frames.take(following)
        frames = Frames(
            after.observation,
            after.rows[:, : self._features],
            after.action_mask,
            after.action_mask & False,
        )
        actions = self.action[self.slot(lanes, times)].astype(np.intp)
        return self.states(lanes, times), actions, frames, self.terminated[following]

    def unseen_steps(self, lanes: Ints, times: Ints) -> tuple[ProductState, Frames, Bools]:
        """As `steps`, with only what the net reads: no observation, and no actions."""
        slots, following = self.slot(lanes, times), self.slot(lanes, times + 1)
        blind = self.frames._replace(observation=np.empty(self.slots, []))
        before, after = blind.take(slots), blind.take(following)
        features, mask = after.rows[:, : self._features], after.action_mask
        return (
            before,
            Frames(after.observation, features, mask, mask & False),
            self.terminated[following],
        )

    def slots_used(self) -> int:
        return min(int(self.written.max()), self.length) * len(self.written)

    def _slot_arrays(self) -> Arrays:
        frames = self.frames._asdict()
        del frames["stack"]
        if not self.frames.earlier.size:
            del frames["earlier"]
        frames["observation"] = self.frames.observation.view(np.uint8).reshape(self.slots, -1)
        return super()._slot_arrays() | prefixed("frames", frames)
