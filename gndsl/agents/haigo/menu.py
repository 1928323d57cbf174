"""A spec's candidates on the selector's menu, as in h-DQN (Kulkarni et al., 2016)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.haigo.critic import Critic
from gndsl.agents.selector import Menu
from gndsl.checkpointable import Arrays, prefixed, under
from gndsl.mdp.product import Bools, Floats, Ints, ProductState
from gndsl.mdp.task import Task
from gndsl.mdp.waypoints import WaypointOptions


class WaypointMenu(Menu):
    """A waypoint is offered until it has held or has run out of time, and again once the net moves.

    So no choice of waypoints can go round in a circle. A `critic` filters the menu: by its final
    set, or by sets drawn from its beliefs if there is an `rng`.
    """

    def __init__(
        self,
        task: Task,
        lanes: int,
        critic: Critic | None = None,
        rng: np.random.Generator | None = None,
    ) -> None:
        super().__init__(task)
        assert isinstance(task.options, WaypointOptions)
        self._options, self.critic, self.rng = task.options, critic, rng
        self._spent = np.zeros((lanes, self._options.waypoints), bool)
        self.arrived = self._spent[:0]
        """[n, waypoints]: those that were on offer, and hold after the last step."""

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self._spent[lanes] = self._options.holding(first.rows)

    def choices(self, lanes: Ints, at: ProductState) -> Bools:
        choices = np.hstack([super().choices(lanes, at), ~self._spent[lanes]])
        if self.critic is None:
            return choices
        n, wait = len(lanes), self._options.wait
        sets = (
            self.critic.filters(self.rng, n) if self.rng else np.tile(self.critic.final(), (n, 1))
        )
        kept: Bools = choices & np.insert(sets, wait, True, axis=1)
        # The net must stay able to move, whatever the critic thinks of its next goals.
        stuck = ~kept[:, :wait].any(axis=1)
        kept[stuck, :wait] = choices[stuck, :wait]
        return kept

    def observe(self, lanes: Ints, rows: Floats, options: Ints, moved: Bools, late: Bools) -> Bools:
        holding = self._options.holding(rows)
        self.arrived = holding & ~self._spent[lanes]
        self._spent[lanes] = holding | (self._spent[lanes] & ~moved[:, None])
        waypoint = options - self._options.first
        at = np.flatnonzero(waypoint >= 0)
        self._spent[lanes[at], waypoint[at]] |= late[at] & ~moved[at]
        moved[at] |= holding[at, waypoint[at]]
        return moved

    def balance(self, weights: Floats) -> Floats:
        """The net's goals keep at least half, or among many waypoints no episode would succeed."""
        goals, waypoints = np.split(weights, [self._options.first], axis=1)
        own = goals.sum(axis=1, keepdims=True)
        return np.hstack(
            [goals, waypoints * own / np.maximum(waypoints.sum(1, keepdims=True), own)]
        )

    def weights(self) -> Arrays:
        return prefixed("critic", self.critic.state()) if self.critic else {}

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        if self.critic:
            self.critic.restore(under("critic", weights))
