"""Why training is not succeeding: where episodes get stuck, and how they end."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gndsl.checkpointable import Checkpointable, keyed
from gndsl.mdp.product import Bools, Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task
from gndsl.training.episodes import Episode
from gndsl.training.evaluation import Evaluation
from gndsl.training.incentives import Incentive, Incentives
from gndsl_compiler.plan import show
from gndsl_compiler.semantics.batch import BatchRule
from gndsl_compiler.targets.base import Target

RECENT = 256
"""How many episodes decide where the agent is stuck."""
DOUBT = 5
"""Imagined good episodes, so that a goal that has hardly been tried is not blamed."""
GOOD_ENOUGH = 0.9
"""From this validation success on, the agent is not stuck."""
STEPS_PER_TEST = 64  # testing predicates on many steps at once spreads numpy's fixed costs
MOST_NAMES = 8

ENDINGS = {
    "succeeded": "succeeded",
    "failed": "failed a guard",
    "terminated": "were ended by the environment",
    "timed_out": "timed out",
    "abandoned": "were cut short by gndsl",
}


def tell_endings(counts: Mapping[str, int]) -> str:
    told = [ending for ending in ENDINGS if ending != "abandoned" or counts[ending]]
    *first, last = (f"{counts[ending]:,} {ENDINGS[ending]}" for ending in told)
    return f"{', '.join(first)} and {last}"


class Diagnosis(NamedTuple):
    """What the training episodes show, exploration included."""

    endings: dict[str, int]
    """How many episodes ended in each way."""
    stuck: str | None
    """The goal that holds the agent up, if one does."""
    ever_true: dict[str, bool]
    """Whether each goal's predicate has held on any step, even out of turn."""
    env_only_successes: int
    """Episodes in which the environment reported success and the net did not."""
    incentive: Incentive | None = None
    """What pays more than finishing, if that is why the best policy does not."""

    def metrics(self) -> dict[str, float]:
        return (
            {f"training_{ending}": count for ending, count in self.endings.items()}
            | {"env_only_successes": self.env_only_successes}
            | Incentive.metrics(self.incentive)
            | {f"stuck_{name}": int(name == self.stuck) for name in self.ever_true}
            | {f"ever_true_{name}": int(held) for name, held in self.ever_true.items()}
        )

    @classmethod
    def from_metrics(cls, row: Mapping[str, float], plan: Target) -> Self:
        names = [goal.name for goal in plan.goals if not goal.event]
        row = {"training_abandoned": 0, **row}  # gndsl 0.1 counted them as timed out
        return cls(
            {ending: int(row[f"training_{ending}"]) for ending in ENDINGS},
            next((name for name in names if row[f"stuck_{name}"]), None),
            {name: bool(row[f"ever_true_{name}"]) for name in names},
            int(row["env_only_successes"]),
            Incentive.from_metrics(row, plan),
        )

    def problems(self, plan: Target) -> list[str]:
        """A paragraph for each thing that a user should look into."""
        incentive = self.incentive.explain(plan) if self.incentive else None
        return [text for text in (incentive, self._blockage(plan), self.disagreement()) if text]

    def _blockage(self, plan: Target) -> str | None:
        if self.stuck is None:
            return self._never_true().strip() if self.incentive else None
        when = next(show(plan.predicates[g.when]) for g in plan.goals if g.name == self.stuck)
        text = f"The agent is stuck on {self.stuck}. Its predicate, `{when}`, "
        if not self.ever_true[self.stuck]:
            return (
                f"{text}was never true. Check its facts with `gndsl facts`; if they are right, "
                "put an easier goal before it."
            )
        return f"{text}has been true, but too seldom while the goal was next.{self._never_true()}"

    def _never_true(self) -> str:
        never = [name for name, held in self.ever_true.items() if not held]
        more = f" and {len(never) - MOST_NAMES} more" if len(never) > MOST_NAMES else ""
        return f" Never true so far: {', '.join(never[:MOST_NAMES])}{more}." if never else ""

    def disagreement(self) -> str | None:
        count = self.env_only_successes
        if not count:
            return None
        return (
            f"The environment reported success in {count:,} episode{'s' * (count > 1)} in which "
            "the net did not. The spec may ask for more than the task does, or a goal may come "
            "too late: one that has just become next is first tested on the following step."
        )


class Watch(Checkpointable):
    """Follows the training episodes. It knows the net, and nothing of the agent."""

    saved = keyed(
        *("_endings", "_abandoned", "_env_only", "_incentives"),
        *("_tried", "_lost_at", "_achieved", "_held"),
    )

    def __init__(self, task: Task, lanes: int) -> None:
        self._rule, self._continuing = task.rule, task.plan.continuing
        goals = task.plan.goals
        self._pursued = {index: goal for index, goal in enumerate(goals) if not goal.event}
        self._held = np.zeros(len(task.plan.predicates), bool)
        self._never_true = {
            goal.when: task.rule.function(task.plan.predicates[goal.when])
            for goal in self._pursued.values()
        }
        self._untested: list[Floats] = []
        self._endings = np.zeros(len(Ending), np.intp)
        self._abandoned = self._env_only = 0
        self._incentives = Incentives(task, lanes)
        # For each lane's episode: which goals have been next, and the environment's verdict.
        self._offered = np.zeros((lanes, len(goals)), bool)
        self._solved = np.zeros(lanes, bool)
        # For each recent episode: the goals that were next at any time, and those it was lost at.
        self._tried, self._lost_at = np.zeros((2, RECENT, len(goals)), bool)
        self._achieved = np.zeros(len(goals), bool)

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        # A checkpoint of gndsl 0.1 has neither the abandoned episodes nor the incentives.
        super().restore(state if "_abandoned" in state else {**self.state(), **state})

    def observe(
        self, lanes: Ints, before: ProductState, actions: Ints, step: Step, solved: Bools
    ) -> None:
        self._incentives.observe(lanes, before, actions)
        waiting = self._rule.next_goals(before.progress)
        self._offered[lanes] |= waiting
        self._solved[lanes] |= solved
        self._achieved |= step.achieved.any(axis=0)
        if self._never_true:
            self._untested.append(step.after.rows)
            if len(self._untested) >= STEPS_PER_TEST:
                self._test_predicates()
        over = np.flatnonzero(step.ending)
        if not len(over):
            return
        lanes, ending = lanes[over], step.ending[over]
        lost = ending != Ending.SUCCEEDED
        # A net that has failed has no next goals, so the blame goes to those just before.
        failed = (ending == Ending.FAILED)[:, None]
        last = np.where(failed, waiting[over], self._rule.next_goals(step.after.progress[over]))
        slots = (self._endings.sum() + np.arange(len(over))) % RECENT
        self._tried[slots], self._lost_at[slots] = self._offered[lanes] | last, last & lost[:, None]
        self._endings += np.bincount(ending, minlength=len(Ending))

    def ended(self, lanes: Ints, episodes: list[Episode]) -> None:
        for lane, episode in zip(lanes.tolist(), episodes, strict=True):
            self._incentives.ended(lane, episode)
            self._abandoned += episode.abandoned
            if not (self._continuing or episode.abandoned or episode.ending == Ending.SUCCEEDED):
                self._env_only += int(self._solved[lane])
        self._offered[lanes] = self._solved[lanes] = False

    def review(self, latest: Evaluation, best: Evaluation | None) -> None:
        """Validation plays its episodes out, so it may see what training has not."""
        for index, goal in self._pursued.items():
            if any(episode.achieved[index] for episode in latest.played):
                self._achieved[index] = self._held[goal.when] = True
        if best and best.played and not self._continuing:
            self._incentives.judge(best.played if _falls_short(best) else ())

    def _test_predicates(self) -> None:
        if self._untested:
            rows, self._untested = np.concatenate(self._untested), []
            for when, test in self._never_true.items():
                self._held[when] |= test(rows).any()
            self._never_true = {
                w: test for w, test in self._never_true.items() if not self._held[w]
            }

    def diagnose(self, best: Evaluation | None) -> Diagnosis:
        """`best` is the best result so far on the validation seeds, or None before any check."""
        self._test_predicates()
        endings = {ending.name.lower(): int(self._endings[ending]) for ending in Ending if ending}
        endings["timed_out"] -= self._abandoned
        incentive = self._incentives.found
        explained = incentive is not None and incentive.explains_all
        return Diagnosis(
            endings | {"abandoned": self._abandoned},
            self._stuck() if best and _falls_short(best) and not explained else None,
            {goal.name: bool(self._held[goal.when]) for goal in self._pursued.values()},
            self._env_only,
            incentive,
        )

    def _stuck(self) -> str | None:
        """The goal that, once it is next, most often still is when an episode is lost."""
        if self._endings.any():
            tried, lost = self._tried.sum(axis=0), self._lost_at.sum(axis=0)
        else:
            tried = self._offered.sum(axis=0)
            lost = tried * ~self._achieved
        if self._continuing:
            # Every episode of a patrol ends on its way to some goal, which is no fault.
            lost = lost * ~self._achieved
        blame = lost / (tried + DOUBT)
        if isinstance(self._rule, BatchRule) and not self._continuing:
            blame[list(self._rule.rule.optional_goals())] = 0  # `end` does not wait for them
        worst = max(self._pursued, key=lambda index: blame[index], default=None)
        return self._pursued[worst].name if worst is not None and blame[worst] else None


def _falls_short(result: Evaluation) -> bool:
    """An episode that was cut short might yet have succeeded."""
    return result.succeeded + result.abandoned < GOOD_ENOUGH * result.episodes
