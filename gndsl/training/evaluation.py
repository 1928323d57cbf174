"""Scores a policy, with no exploration and no learning."""

import logging
import math
import time
from collections.abc import Iterable, Sequence
from statistics import fmean

from pydantic import BaseModel, ConfigDict, Field

from gndsl.agents.base import Policy
from gndsl.mdp.product import Ending
from gndsl.mdp.task import Task
from gndsl.training.episodes import Episode, Episodes
from gndsl.worlds.world import World

log = logging.getLogger("gndsl")


class Evaluation(BaseModel):
    """Means over the episodes, and how many ended in each way."""

    model_config = ConfigDict(frozen=True, populate_by_name=True, serialize_by_alias=True)

    episodes: int
    success: float
    score: float
    mean_return: float = Field(alias="return")
    steps: float
    goals: float
    succeeded: int
    failed: int
    terminated: int
    timed_out: int

    @classmethod
    def of(cls, episodes: Sequence[Episode]) -> "Evaluation":
        endings = [episode.ending for episode in episodes]
        counts = {ending.name.lower(): endings.count(ending) for ending in Ending if ending}
        return cls(
            episodes=len(episodes),
            success=counts["succeeded"] / len(episodes),
            score=fmean(episode.score for episode in episodes),
            mean_return=fmean(episode.payoff for episode in episodes),
            steps=fmean(episode.steps for episode in episodes),
            goals=fmean(episode.goals for episode in episodes),
            **counts,
        )


def evaluate(
    world: World,
    task: Task,
    policy: Policy,
    seeds: Iterable[int],
    patience: int = 0,
    deadline: float = math.inf,
) -> Evaluation:
    """At `deadline`, a time of `time.perf_counter`, the episodes under way time out."""
    runner = Episodes(world, task, policy, seeds, patience)
    episodes: list[Episode] = []
    while runner.running:
        if time.perf_counter() > deadline:
            log.warning("The time ran out in validation: unfinished episodes count as timed out.")
            runner.give_up()
        episodes += runner.step()
    return Evaluation.of(episodes)
