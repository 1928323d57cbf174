"""Scores a policy, with no exploration and no learning."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import get_args

from pydantic import BaseModel, ConfigDict, Field

from gndsl.agents.base import Policy
from gndsl.mdp.task import Task
from gndsl.training.episodes import Episode, Episodes, Outcome
from gndsl.worlds.world import Lanes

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
    abandoned: int = 0
    """Cut short by gndsl, when a time budget ran out in validation."""
    _played: Sequence[Episode] = ()
    _seen: Sequence[bool] = ()

    @property
    def played(self) -> Sequence[Episode]:
        """Each episode, in order of seed. They are not saved with the figures."""
        return self._played

    @property
    def seen(self) -> Sequence[bool]:
        """As `Episodes.seen`. It is not saved either."""
        return self._seen

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Evaluation) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash(tuple(self.model_dump().values()))

    @classmethod
    def of(cls, episodes: Sequence[Episode], seen: Sequence[bool] = ()) -> "Evaluation":
        outcomes = [episode.outcome for episode in episodes]
        counts = {outcome: outcomes.count(outcome) for outcome in get_args(Outcome)}
        result = cls(
            episodes=len(episodes),
            success=counts["succeeded"] / len(episodes),
            score=fmean(episode.score for episode in episodes),
            mean_return=fmean(episode.payoff for episode in episodes),
            steps=fmean(episode.steps for episode in episodes),
            goals=fmean(episode.goals for episode in episodes),
            **counts,
        )
        result._played, result._seen = sorted(episodes, key=lambda episode: episode.seed), seen
        return result


def evaluate(
    world: Lanes,
    task: Task,
    policy: Policy,
    seeds: Iterable[int],
    patience: int = 0,
    deadline: float = math.inf,
    enough: Callable[[int, Sequence[Episode]], bool] | None = None,
) -> Evaluation:
    """At `deadline`, a time of `time.perf_counter`, the episodes under way are abandoned.

    So they are once it has seen `enough`, which gets the steps of the longest of them, and the
    episodes that ended.
    """
    runner = Episodes(world, task, policy, seeds, patience)
    episodes: list[Episode] = []
    while runner.running:
        if enough and enough(runner.longest, episodes):
            runner.give_up()
        if time.perf_counter() > deadline:
            log.warning("The time ran out in validation: unfinished episodes are cut short.")
            runner.give_up()
        episodes += runner.step()
    return Evaluation.of(episodes, runner.seen.tolist())
