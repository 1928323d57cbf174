"""What an agent's trainers share, and the hooks by which each one learns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Attempts, Trust
from gndsl.agents.exploration import Exploration
from gndsl.agents.replay.buffer import Replay
from gndsl.agents.settings import Settings
from gndsl.checkpointable import Arrays, Checkpointable, keyed
from gndsl.mdp.product import Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task

UPDATES_PER_SAMPLE = 4  # sampling for several updates at once spreads numpy's fixed costs
CALIBRATION_FRAMES = 512
MEMORY_BYTES = 136
"""What a `SequenceLog` adds to each frame."""


class Experience(Checkpointable):
    saved = keyed("replay", "exploration", "rng", "frames")

    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int) -> None:
        self.task, self.settings = task, settings
        self.rng = np.random.default_rng(seed)
        self.replay = Replay(
            task,
            lanes,
            settings.replay_megabytes,
            settings.replay_frames,
            MEMORY_BYTES * bool(settings.memory),
        )
        self.exploration = Exploration(settings, len(task.options))
        self.frames = 0
        self.epsilon = np.zeros(lanes)
        """Each lane's share of random actions."""
        self.steps = np.zeros(lanes, np.intp)
        """Of each lane's episode so far."""
        self.own = np.ones(lanes, bool)
        """The lanes in which the scoring policy acts, and no maximiser."""
        self.updates_per_sample = 1 if task.stacker.has_images else UPDATES_PER_SAMPLE

    def extrinsic(self, step: Step, steps: NDArray[Any]) -> Floats:
        """What the net pays, or else the score, for steps that are `steps` into their episodes."""
        if self.settings.reward == "net":
            return step.reward
        assert self.settings.time_limit
        score: Floats = 1 - 0.9 * steps / self.settings.time_limit
        return np.where(step.ending == Ending.SUCCEEDED, score, 0)

    def judged(
        self, lanes: Ints, times: Ints, progress: Ints | None = None
    ) -> tuple[ProductState, Step]:
        """Stored steps, unseen: as the net judges them, from their own progress or from this."""
        before, frames, terminated = self.replay.unseen_steps(lanes, times)
        before = before if progress is None else before._replace(progress=progress)
        return before, self.task.mdp.advance(before, frames, terminated)

    def sample(self) -> ProductState:
        """Some stored frames, without their images, to take the inputs' scales from."""
        replay = self.replay
        return replay.frames.take(replay.slot(*replay.draw(self.rng, CALIBRATION_FRAMES)))


class Trainer(Checkpointable):
    """Teaches one part of an agent. The hooks come in this order; each may be left out."""

    def begin(self, lanes: Ints) -> None:
        """These lanes have started an episode, which replay has stored."""

    def decide(self, lanes: Ints, now: ProductState) -> None:
        """Make any exploring choices, before the policy makes its own."""

    def calibrate(self, sample: ProductState) -> None:
        """Called once, when the warm-up ends."""

    def update(self, new_frames: int) -> None:
        """Make the updates from replay that this many more frames have earned."""

    def remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        """Replay has stored this step, and the policy has not yet seen it."""

    def finish(self, lanes: Ints, before: ProductState, step: Step, attempts: Attempts) -> None:
        """The policy has seen the step."""

    def shares(self) -> dict[str, float]:
        """The share of training's frames that it asks for each behaviour of its own."""
        return {}

    def contenders(self) -> dict[str, Trust]:
        """As for a `Learner`."""
        return {}

    def review(self, winner: str, outclassed: set[str]) -> None:
        """As for a `Learner`."""

    def weights(self) -> Arrays:
        """Anything to save beside the policy's own weights."""
        return {}
