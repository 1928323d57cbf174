"""Why training is not succeeding: where episodes get stuck, and how they end."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np

from gndsl.checkpointable import Checkpointable
from gndsl.mdp.product import Bools, Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task
from gndsl_compiler.plan import show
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
}


def tell_endings(counts: Mapping[str, int]) -> str:
    *first, last = (f"{counts[ending]:,} {words}" for ending, words in ENDINGS.items())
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

    def metrics(self) -> dict[str, float]:
        return (
            {f"training_{ending}": count for ending, count in self.endings.items()}
            | {"env_only_successes": self.env_only_successes}
            | {f"stuck_{name}": int(name == self.stuck) for name in self.ever_true}
            | {f"ever_true_{name}": int(held) for name, held in self.ever_true.items()}
        )

    @classmethod
    def from_metrics(cls, row: Mapping[str, float], plan: Target) -> Self:
        names = [goal.name for goal in plan.goals if not goal.event]
        return cls(
            {ending: int(row[f"training_{ending}"]) for ending in ENDINGS},
            next((name for name in names if row[f"stuck_{name}"]), None),
            {name: bool(row[f"ever_true_{name}"]) for name in names},
            int(row["env_only_successes"]),
        )

    def problems(self, plan: Target) -> list[str]:
        """A paragraph for each thing that a user should look into."""
        return [text for text in (self._blockage(plan), self.disagreement()) if text]

    def _blockage(self, plan: Target) -> str | None:
        if self.stuck is None:
            return None
        when = next(show(plan.predicates[g.when]) for g in plan.goals if g.name == self.stuck)
        text = f"The agent is stuck on {self.stuck}. Its predicate, `{when}`, "
        if not self.ever_true[self.stuck]:
            return (
                f"{text}was never true. Check its facts with `gndsl facts`; if they are right, "
                "put an easier goal before it."
            )
        text += "has been true, but too seldom while the goal was next."
        never = [name for name, held in self.ever_true.items() if not held]
        if never:
            more = f" and {len(never) - MOST_NAMES} more" if len(never) > MOST_NAMES else ""
            text += f" Never true so far: {', '.join(never[:MOST_NAMES])}{more}."
        return text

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

    saved = ("_endings", "_env_only", "_tried", "_lost_at", "_achieved", "_held")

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
        self._env_only = 0
        # For each lane's episode: which goals have been next, and the environment's verdict.
        self._offered = np.zeros((lanes, len(goals)), bool)
        self._solved = np.zeros(lanes, bool)
        # For each recent episode: the goals that were next at any time, and those it was lost at.
        self._tried, self._lost_at = np.zeros((2, RECENT, len(goals)), bool)
        self._achieved = np.zeros(len(goals), bool)

    def observe(self, lanes: Ints, before: ProductState, step: Step, solved: Bools) -> None:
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
        if not self._continuing:
            self._env_only += int((self._solved[lanes] & lost).sum())
        self._offered[lanes] = self._solved[lanes] = False

    def _test_predicates(self) -> None:
        if self._untested:
            rows, self._untested = np.concatenate(self._untested), []
            for when, test in self._never_true.items():
                self._held[when] |= test(rows).any()
            self._never_true = {
                w: test for w, test in self._never_true.items() if not self._held[w]
            }

    def diagnose(self, success: float | None) -> Diagnosis:
        """`success` is the best so far on the validation seeds, or None before any check."""
        self._test_predicates()
        return Diagnosis(
            {name: int(self._endings[Ending[name.upper()]]) for name in ENDINGS},
            self._stuck() if success is not None and success < GOOD_ENOUGH else None,
            {goal.name: bool(self._held[goal.when]) for goal in self._pursued.values()},
            self._env_only,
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
        worst = max(self._pursued, key=lambda index: blame[index], default=None)
        return self._pursued[worst].name if worst is not None and blame[worst] else None
