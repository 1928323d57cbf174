"""GNet with a spec's candidates as waypoints: unfiltered, as h-DQN, or filtered by HAI-GO."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.critic import Critic
from gndsl.agents.gnet import GNetLearner, GNetPolicy
from gndsl.agents.settings import Settings
from gndsl.agents.trips import Trips
from gndsl.checkpointable import Arrays, prefixed, under
from gndsl.mdp.product import Bools, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task
from gndsl.mdp.waypoints import WaypointOptions
from gndsl_compiler.targets.haigo import CandidateSpace

EPISODES_PER_UPDATE = 8
TRAIL_FRAMES = 8192


class WaypointPolicy(GNetPolicy):
    """A waypoint is offered until it has held or has run out of time, and again once the net moves.

    So no choice of waypoints can go round in a circle.
    """

    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int = 0) -> None:
        assert isinstance(task.options, WaypointOptions)
        self._options = task.options
        self._spent = np.zeros((lanes, self._options.waypoints), bool)
        super().__init__(task, settings, lanes, seed)

    def _option_limits(self) -> Floats:
        if not self._options.waypoints:
            return super()._option_limits()
        steps = self.settings.option_steps or round(self.task.interface.reach)
        return np.full(len(self._options), steps, np.float64)

    def begin(self, lanes: Ints, first: ProductState) -> None:
        super().begin(lanes, first)
        self._spent[lanes] = self._options.holding(first.rows)

    def _choices(self, lanes: Ints, at: ProductState) -> Bools:
        return np.hstack([super()._choices(lanes, at), ~self._spent[lanes]])

    def _moved(self, lanes: Ints, before: ProductState, step: Step) -> Bools:
        moved, holding = super()._moved(lanes, before, step), self._options.holding(step.after.rows)
        arrived = holding & ~self._spent[lanes]
        self._arrive(lanes, arrived, step)
        self._spent[lanes] = holding | (self._spent[lanes] & ~moved[:, None])
        waypoint = self.option[lanes] - self._options.first
        at = np.flatnonzero(waypoint >= 0)
        late = self.age[lanes[at]] >= self._time_limits(lanes[at])
        self._spent[lanes[at], waypoint[at]] |= late & ~moved[at]
        moved[at] |= holding[at, waypoint[at]]
        return moved

    def _arrive(self, lanes: Ints, arrived: Bools, step: Step) -> None:
        """`arrived` is [n, waypoints]: those that were on offer, and hold after this step."""


class WaypointLearner(WaypointPolicy, GNetLearner):
    def _exploring_weights(self, progress: Ints, valid: Bools) -> Floats:
        """The net's goals keep at least half, or among many waypoints no episode would succeed."""
        weights = super()._exploring_weights(progress, valid)
        goals, waypoints = np.split(weights, [self._options.first], axis=1)
        own = goals.sum(axis=1, keepdims=True)
        return np.hstack(
            [goals, waypoints * own / np.maximum(waypoints.sum(1, keepdims=True), own)]
        )


class HaigoPolicy(WaypointPolicy):
    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int = 0) -> None:
        super().__init__(task, settings, lanes, seed)
        assert isinstance(task.plan, CandidateSpace)
        self.critic = Critic(task.plan.candidates, settings)

    def _filters(self, n: int) -> Bools:
        return np.tile(self.critic.final(), (n, 1))

    def _choices(self, lanes: Ints, at: ProductState) -> Bools:
        choices, wait = super()._choices(lanes, at), self._options.wait
        kept = choices & np.insert(self._filters(len(lanes)), wait, True, axis=1)
        # The net must stay able to move, whatever the critic thinks of its next goals.
        stuck = ~kept[:, :wait].any(axis=1)
        kept[stuck, :wait] = choices[stuck, :wait]
        return kept

    def weights(self) -> Arrays:
        return super().weights() | prefixed("critic", self.critic.state())

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        super().load_weights(weights)
        self.critic.restore(under("critic", weights))


class HaigoLearner(HaigoPolicy, WaypointLearner):
    saved = (*GNetLearner.saved, "critic", "trips", "filter_rng")

    def __init__(self, task: Task, settings: Settings, lanes: int, seed: int = 0) -> None:
        super().__init__(task, settings, lanes, seed)
        self.trips = Trips(task, self.replay, settings, len(self.critic.shift))
        # With a generator apart, one seed trains as `hdqn` does until the filter first acts.
        self.filter_rng = np.random.default_rng([seed, 2])

    def _filters(self, n: int) -> Bools:
        return self.critic.filters(self.filter_rng, n)

    def begin(self, lanes: Ints, first: ProductState) -> None:
        super().begin(lanes, first)
        self.trips.begin(lanes)

    def _arrive(self, lanes: Ints, arrived: Bools, step: Step) -> None:
        goals = self._options.achieved(step.achieved)[:, : self._options.wait]
        reward = self._extrinsic(step, self._steps[lanes])
        self.trips.add(lanes, np.hstack([goals, arrived]), reward, step)

    def update(self) -> None:
        super().update()
        if (new := self.trips.unread) >= EPISODES_PER_UPDATE:
            unit = 1 if self.settings.table else self.log.scale
            if found := self.trips.losses(self.selector, unit):
                self.critic.learn(*found, new)

    def weights(self) -> Arrays:
        """With where the sub-goals lay in one episode, and where the agent has stood."""
        replay, agent_at = self.replay, self.task.agent_at
        stored = min(int(replay.written.min()), replay.length) * len(replay.written)
        rows = replay.frames.rows[: stored : stored // TRAIL_FRAMES + 1]
        trail = agent_at(rows)[:, :2] if agent_at else np.zeros((0, 2))
        sub_goals = np.delete(np.arange(len(self._options)), self._options.wait)
        places = self._options.positions(sub_goals, replay.frames.rows[np.zeros_like(sub_goals)])
        drawn: Arrays = {"places": places, "trail": np.unique(trail.astype(np.float32), axis=0)}
        return super().weights() | prefixed("map", drawn)
