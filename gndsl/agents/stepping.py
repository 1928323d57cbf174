"""What every agent does with action values: act on them, explore, and feed them from replay."""

import json
import math
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Learner, Policy
from gndsl.agents.exploration import Exploration, Wandering
from gndsl.agents.level import Level
from gndsl.agents.replay import Replay
from gndsl.agents.revisits import Revisits
from gndsl.agents.settings import Settings
from gndsl.checkpointable import Arrays, json_array, prefixed, under
from gndsl.mdp.product import Bools, Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.sampling import best
from gndsl.mdp.task import Task

UPDATES_PER_SAMPLE = 4  # sampling for several updates at once spreads numpy's fixed costs


class ValuePolicy(Policy):
    """Takes the best offered action. An episode is a row of *legs*, each ended by progress."""

    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int = 0) -> None:
        self.task = task
        self.settings = settings
        self.age = np.zeros(lanes, np.intp)
        """The steps of each lane's leg so far."""
        self._revisits = Revisits(task, lanes)
        self._revisit_penalty = np.float32(0)

    def _discourage_revisits(self, discount: float, unit: float) -> None:
        """Call it only if coming back to a state can be of no use."""
        self._revisit_penalty = np.float32(
            self.settings.revisit_penalty * -math.log(discount) * unit
        )

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self.age[lanes] = 0
        self._forget(lanes)

    def _forget(self, lanes: Ints) -> None:
        """These lanes have made progress, so where they have been no longer matters."""
        self._revisits.forget(lanes)

    def _act_on(
        self,
        lanes: Ints,
        now: ProductState,
        scores: NDArray[np.float32],
        hurried: Bools | bool = True,
    ) -> Ints:
        if not self._revisit_penalty:
            return self._choose(lanes, scores, now.action_mask)
        tries = self._revisits.counts(lanes, now) * np.reshape(hurried, (-1, 1))
        actions = self._choose(lanes, scores - self._revisit_penalty * tries, now.action_mask)
        self._revisits.chose(actions)
        return actions

    def _choose(self, lanes: Ints, scores: NDArray[Any], offered: Bools) -> Ints:
        return best(scores, offered)

    def observe(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        self.age[lanes] += 1
        moved = self._moved(lanes, before, step)
        late = self.age[lanes] >= self._time_limits(lanes)
        over = np.flatnonzero(moved | late | (step.ending != Ending.NONE))
        if len(over):
            self._finish(lanes, over, before, step)
            self.age[lanes[over]] = 0
            self._forget(lanes[moved])

    def _moved(self, lanes: Ints, before: ProductState, step: Step) -> Bools:
        """Whether each lane made progress on this step."""
        moved: Bools = (step.after.progress != before.progress) | step.achieved.any(axis=1)
        return moved

    def _time_limits(self, lanes: Ints) -> Any:
        return self.task.options.time_limits[self.task.options.wait]

    def _finish(self, lanes: Ints, over: Ints, before: ProductState, step: Step) -> None:
        """The legs of `lanes[over]` have ended."""

    @abstractmethod
    def _levels(self) -> dict[str, Level]: ...

    def weights(self) -> Arrays:
        weights: Arrays = {}
        for name, level in self._levels().items():
            weights |= prefixed(name, level.weights())
        return weights

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        for name, level in self._levels().items():
            level.load_weights(under(name, weights))


class ValueLearner(ValuePolicy, Learner):
    """Restoring one ends the episodes under way: `begin` each lane again."""

    saved: ClassVar[tuple[str, ...]] = (
        *("replay", "exploration", "rng"),
        *("frames", "frames_learned", "debt"),
    )

    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int = 0) -> None:
        super().__init__(task, settings, lanes, seed)
        self.rng = np.random.default_rng(seed)
        self.replay = Replay(task, lanes, settings.replay_megabytes, settings.replay_frames)
        self.exploration = Exploration(settings, len(task.options))
        self.frames = self.frames_learned = 0
        self.debt = 0.0
        self._epsilon = np.zeros(lanes)
        self._steps = np.zeros(lanes, np.intp)  # of each lane's episode
        self._wandering = Wandering(self.rng, lanes, settings.persistence)
        self._updates = 1 if task.camera.has_images else UPDATES_PER_SAMPLE

    def begin(self, lanes: Ints, first: ProductState) -> None:
        super().begin(lanes, first)
        self.replay.begin(lanes, first)
        self._steps[lanes] = 0
        self._wandering.stop(lanes)

    def _choose(self, lanes: Ints, scores: NDArray[Any], offered: Bools) -> Ints:
        epsilon = 1.0 if self.frames < self.settings.warm_up else self._epsilon[lanes]
        if self.settings.table:
            # Untried actions tie, and lanes in one state should not all take the first.
            scores = scores + 1e-6 * self.rng.random(scores.shape)
        return self._wandering(lanes, epsilon, best(scores, offered), offered)

    def observe(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        self._steps[lanes] += 1
        self._remember(lanes, before, actions, step)
        super().observe(lanes, before, actions, step)
        self.frames += len(lanes)

    @abstractmethod
    def _remember(self, lanes: Ints, before: ProductState, actions: Ints, step: Step) -> None:
        """Put the step in replay. A table learns from it at once."""

    def _extrinsic(self, step: Step, steps: NDArray[Any]) -> Floats:
        """What the net pays, or else the score, for steps that are `steps` into their episodes."""
        if self.settings.reward == "net":
            return step.reward
        assert self.settings.time_limit
        score: Floats = 1 - 0.9 * steps / self.settings.time_limit
        return np.where(step.ending == Ending.SUCCEEDED, score, 0)

    def update(self) -> None:
        if self.settings.table or self.frames < max(self.settings.warm_up, 1):
            return
        new_frames, first = self.frames - self.frames_learned, not self.frames_learned
        self.frames_learned = self.frames
        if first:
            seen = self.replay.frames.take(self.replay.slot(*self.replay.draw(self.rng, 512)))
            for level in self._levels().values():
                level.encoder.calibrate(seen.observation, seen.rows)
        self._learn(new_frames)

    def _learn(self, new_frames: int) -> None:
        self.debt += new_frames / self.settings.frames_per_update
        while self.debt >= self._updates:
            self.debt -= self._updates
            self._update()

    @abstractmethod
    def _update(self) -> None:
        """Make `_updates` updates of the action values, from replay."""

    def success_rates(self) -> dict[str, float]:
        rates = zip(self.task.options, self.exploration.by_option().tolist(), strict=True)
        return {option.name: rate for option, rate in rates if option.name and option.goal >= 0}

    def state(self) -> Arrays:
        # Replay and exploration hold the step rule's own numbers for progress states.
        return super().state() | {"progress_states": json_array(self.task.rule.state())}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        self.task.rule.restore(json.loads(state["progress_states"].tobytes()))
