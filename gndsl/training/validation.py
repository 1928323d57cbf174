"""Keeps the best weights during training, and knows when they have stopped improving."""

import json
import math
import time
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from gndsl.agents.base import BEHAVIOUR, Learner, Policy, Trust
from gndsl.agents.maximisers.product_values import PLANS
from gndsl.checkpointable import Arrays, Checkpointable, json_array, keyed, prefixed, under
from gndsl.mdp.task import Task
from gndsl.training.contest import Enough, earns_more, outrun, prevails, stragglers
from gndsl.training.evaluation import Evaluation, evaluate
from gndsl.training.seeds import validation_seeds
from gndsl.worlds.world import Lanes

FIRST_CHECK = 3072
LONGEST_GAP = 50_000
GRACE_SECONDS = 2.0

# (from this many frames, episodes): checks cost a small share of the training so far.
SIZES = ((0, 32), (30_000, 128), (120_000, 512))

HEAT = 16
"""The episodes after which a behaviour that earns clearly less is dropped from a contest."""
FIRST_CONTEST = 8192
CONTEST_FRAMES = 30_000
"""A contest may play as many frames as training has, or this many."""
EASIEST, *HARDER = PLANS

# A slow simulator's checks go by the time that has passed, as shares of it.
ALL_CHECKS_SHARE, ONE_CHECK_SHARE = 0.07, 0.025
FEWEST_EPISODES = 4


def _behaving(weights: Arrays, behaviour: str) -> Arrays:
    return weights | {BEHAVIOUR: json_array(behaviour)}


class Validator(Checkpointable):
    saved = keyed("due", "best_frames", "_milestone_frames", "_episode_seconds")

    def __init__(self, world: Lanes, task: Task, policy: Policy) -> None:
        self._world, self._task, self._policy = world, task, policy
        self._continuing = task.plan.continuing
        self.due = FIRST_CHECK
        self.best: Evaluation | None = None
        self.best_frames = 0
        self.best_weights: Arrays = {}
        self._milestone: Evaluation | None = None
        self._milestone_frames = 0
        self._episode_seconds = 0.0
        self._contest_due, self._played = FIRST_CONTEST, 0
        self.settled = True
        """Whether the last check compared every behaviour."""
        self._costs = task.interface.costs
        self._began, self._spent = time.perf_counter(), 0.0

    def _episodes_at(self, frames: int) -> int:
        most = max(size for start, size in SIZES if frames >= start)
        if not self._costs.slow:
            if not self.best:
                return most
            affordable = (n for _, n in SIZES if n <= most and n * self.best.steps <= frames / 2)
            return max([self.best.episodes, *affordable])
        seconds = ONE_CHECK_SHARE * (time.perf_counter() - self._began)
        episodes = self.best.episodes if self.best else FEWEST_EPISODES
        while episodes < most and 2 * episodes * self._seconds_each() <= seconds:
            episodes *= 2
        return episodes

    def _seconds_each(self) -> float:
        """For one episode. A class of cost is a lower bound, and lanes may overlap by luck."""
        costs = self._costs
        if self._episode_seconds:
            return max(self._episode_seconds, costs.reset)
        return 2 * (costs.make + costs.reset + costs.step * (self._task.interface.time_limit or 0))

    def is_due(self, frames: int) -> bool:
        if frames < self.due or not self._costs.slow:
            return frames >= self.due
        allowed = ALL_CHECKS_SHARE * (time.perf_counter() - self._began)
        return self._spent + self.seconds_to_check(frames) <= allowed

    def _score(
        self,
        weights: Arrays,
        episodes: int,
        deadline: float = math.inf,
        enough: Enough | None = None,
    ) -> Evaluation:
        self._policy.load_weights(weights)
        seeds = validation_seeds(episodes)
        result = evaluate(
            self._world, self._task, self._policy, seeds, deadline=deadline, enough=enough
        )
        self._played += round(result.episodes * result.steps)
        return result

    def check(
        self, frames: int, learner: Learner, seconds: float = math.inf, closing: bool = False
    ) -> Evaluation:
        """`seconds` is the time left. The first check needs it, having no estimate."""
        began, episodes = time.perf_counter(), self._episodes_at(frames)
        deadline = math.inf if self.best else began + max(seconds, 0) + GRACE_SECONDS
        weights, contenders = learner.weights(), learner.contenders()
        winner = next(iter(contenders))
        # The first checks come so soon that waiting for lost episodes would double the time.
        hasty = frames < FIRST_CONTEST and not (closing or any(contenders.values()))
        enough = stragglers(episodes) if hasty and episodes <= self._world.size else None
        result = self._score(_behaving(weights, winner), episodes, deadline, enough)
        # Contests come each time that the frames double, and more often where they cost little.
        self.settled = closing or frames >= self._contest_due or any(contenders.values())
        if self.settled:
            self._contest_due = 2 * frames
            ends = began + (seconds if self._costs.slow or closing else math.inf)
            last = self._played + max(frames, CONTEST_FRAMES)
            winner, result, outclassed = self._contest(weights, contenders, result, ends, last)
            learner.review(winner, outclassed)
        weights, trust = _behaving(weights, winner), contenders[winner]
        self._episode_seconds = (time.perf_counter() - began) / episodes
        # Checks come ever more rarely, and long episodes must not let them crowd out training.
        played = round(result.episodes * result.steps) * (1 if frames < SIZES[1][0] else 3)
        gap = max(min(frames // 2, max(LONGEST_GAP, frames // 10)), min(played, frames))
        if self.best and (
            self.best.episodes != episodes or (self.best.abandoned and closing and seconds > 0)
        ):
            self.best = self._milestone = self._score(self.best_weights, episodes)
        self.due = frames + gap
        self._spent += time.perf_counter() - began
        if self.best is None or prevails(result, self.best, trust, self._task.prize):
            self.best, self.best_frames, self.best_weights = result, frames, weights
        if self._milestone is None or self._clearly_better(result, self._milestone):
            self._milestone, self._milestone_frames = result, frames
        return result

    def _contest(
        self,
        weights: Arrays,
        contenders: dict[str, Trust],
        result: Evaluation,
        ends: float,
        last: int,
    ) -> tuple[str, Evaluation, set[str]]:
        """The best behaviour, its result, and those that earn clearly less than another.

        `result` is the first one's. No other is tried after the time `ends`, nor once validation
        has played `last` frames in all.
        """
        winner, *others = contenders
        outclassed: set[str] = set()
        for name in others[: 1 if self._costs.slow else None]:
            # A network's longer horizons are harder to learn than its shortest.
            if name in HARDER and EASIEST in outclassed:
                outclassed.add(name)
                continue
            if time.perf_counter() > ends or self._played > last:
                break
            rival = self._challenge(_behaving(weights, name), result)
            if rival is None:
                outclassed.add(name)
            elif self._beats(rival, contenders[name], result, contenders[winner]):
                winner, result = name, rival
        return winner, result, outclassed

    def _challenge(self, weights: Arrays, holder: Evaluation) -> Evaluation | None:
        """A rival's result on the holder's episodes, after a heat. None if it is outclassed."""
        heat = min(HEAT, holder.episodes, self._world.size)
        enough = outrun(holder) if self._task.pays_only_at_the_end else None
        for episodes in sorted({heat, holder.episodes}):
            rival = self._score(weights, episodes, enough=enough)
            if rival.abandoned or earns_more(holder, rival):
                return None
        return rival

    def _beats(self, rival: Evaluation, trust: Trust, holder: Evaluation, held: Trust) -> bool:
        if trust:
            return rival != holder and prevails(rival, holder, trust, self._task.prize)
        return not prevails(holder, rival, held, self._task.prize)

    def seconds_to_check(self, frames: int) -> float:
        """An estimate. When the number of episodes grows, the best weights are scored again."""
        episodes = self._episodes_at(frames)
        again = self.best is not None and self.best.episodes != episodes
        return self._seconds_each() * episodes * (1 + again)

    def _clearly_better(self, new: Evaluation, old: Evaluation) -> bool:
        margin = 0.005 * max(self._task.prize, abs(old.mean_return))
        if not math.isclose(new.mean_return, old.mean_return, abs_tol=margin):
            return new.mean_return > old.mean_return
        return new.success > 0 and new.steps < 0.98 * old.steps

    def plateau(self, frames: int) -> bool:
        """Whether the later half of training gained nothing; three quarters, if it often fails."""
        if self.best is None or frames < SIZES[1][0]:
            return False
        continuing = self._continuing
        paid = self.best.mean_return > 0
        if not (paid or (self.best.goals if continuing else self.best.success)):
            return False
        reliable = continuing or self.best.success >= 0.95
        return frames >= (2 if reliable else 4) * max(self._milestone_frames, SIZES[1][0])

    def state(self) -> Arrays:
        results = [result and result.model_dump() for result in (self.best, self._milestone)]
        own = {"results": json_array(results)} | prefixed("weights", self.best_weights)
        return super().state() | own

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        results = json.loads(state["results"].tobytes())
        self.best, self._milestone = (r and Evaluation.model_validate(r) for r in results)
        self.best_weights = under("weights", state)
