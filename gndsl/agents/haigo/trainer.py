"""Feeds HAI-GO's critic with episodes (Ma et al., 2023)."""

import numpy as np

from gndsl.agents.base import Attempts
from gndsl.agents.experience import Experience, Trainer
from gndsl.agents.haigo.episodes import EpisodeBuffer
from gndsl.agents.haigo.menu import WaypointMenu
from gndsl.agents.replay.options import OptionLog
from gndsl.agents.selector import Selector
from gndsl.checkpointable import Arrays, keyed, prefixed
from gndsl.mdp.product import Ints, ProductState, Step

EPISODES_PER_UPDATE = 8
TRAIL_FRAMES = 8192


class CriticTrainer(Trainer):
    saved = keyed(critic="_critic", episodes="_episodes", filter_rng="_rng")

    def __init__(
        self, menu: WaypointMenu, selector: Selector, log: OptionLog, experience: Experience
    ) -> None:
        assert menu.critic
        self._menu, self._critic, self._rng = menu, menu.critic, menu.rng
        self._selector, self._log, self._experience = selector, log, experience
        self._task, sub_goals = experience.task, len(menu.critic.shift)
        self._episodes = EpisodeBuffer(
            self._task, experience.replay, experience.settings, sub_goals
        )

    def begin(self, lanes: Ints) -> None:
        self._episodes.begin(lanes)

    def finish(self, lanes: Ints, before: ProductState, step: Step, attempts: Attempts) -> None:
        options, experience = self._task.options, self._experience
        goals = options.achieved(step.achieved)[:, : options.wait]
        reward = experience.extrinsic(step, experience.steps[lanes])
        own, used = np.flatnonzero(experience.own[lanes]), np.hstack([goals, self._menu.arrived])
        self._episodes.add(lanes[own], used[own], reward[own], step.take(own))

    def update(self, new_frames: int) -> None:
        if (new := self._episodes.unread) >= EPISODES_PER_UPDATE:
            unit = 1 if self._selector.q.tabular else self._log.scale
            if found := self._episodes.losses(self._selector, unit):
                self._critic.learn(*found, new)

    def weights(self) -> Arrays:
        """Where the sub-goals lay in one episode, and where the agent has stood."""
        replay, agent_at, options = self._experience.replay, self._task.agent_at, self._task.options
        stored = min(int(replay.written.min()), replay.length) * len(replay.written)
        rows = replay.frames.rows[: stored : stored // TRAIL_FRAMES + 1]
        trail = agent_at(rows)[:, :2] if agent_at else np.zeros((0, 2))
        sub_goals = np.delete(np.arange(len(options)), options.wait)
        places = options.positions(sub_goals, replay.frames.rows[np.zeros_like(sub_goals)])
        drawn: Arrays = {"places": places, "trail": np.unique(trail.astype(np.float32), axis=0)}
        return prefixed("map", drawn)
