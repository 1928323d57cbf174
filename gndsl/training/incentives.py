"""What pays more than finishing, when the best policy does not finish.

The evidence is the best policy's unfinished validation episodes, set against the recent episodes
that did reach `end`. Poor finishes prove nothing, so the bar is what the best tenth of them return.
"""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from gndsl.checkpointable import Arrays, Checkpointable, json_array, keyed
from gndsl.mdp.product import Ending, Floats, Ints, ProductState
from gndsl.mdp.task import Task
from gndsl.training.episodes import Episode
from gndsl.training.hazards import Hazards, Path
from gndsl_compiler.targets.base import Target

KINDS = ("failing", "step", "loop", "goal", "risk", "cost")
FINISHES = 256
BAR = 0.9
LOST = (Ending.FAILED, Ending.TERMINATED)


class Incentive(NamedTuple):
    kind: str
    """One of `KINDS`."""
    goal: int | None
    """For `loop` and `goal`, the index of the goal or event that pays."""
    unfinished: float
    """The mean return of the best policy's episodes that do not finish."""
    finished: float
    """The return that nine in ten finishes stay below, risks counted. NaN if there was none."""

    @property
    def explains_all(self) -> bool:
        """With no finish to compare, a reward may only be collected on the way to `end`."""
        return self.kind == "failing" or not math.isnan(self.finished)

    @staticmethod
    def metrics(found: "Incentive | None") -> dict[str, float]:
        kind, goal, unfinished, finished = found or ("", None, math.nan, math.nan)
        return {f"incentive_{one}": float(one == kind) for one in KINDS} | {
            "incentive_goal_index": math.nan if goal is None else goal,
            "incentive_unfinished_return": unfinished,
            "incentive_finished_return": finished,
        }

    @classmethod
    def from_metrics(cls, row: Mapping[str, float], plan: Target) -> Self | None:
        kind = next((one for one in KINDS if row.get(f"incentive_{one}") == 1), None)
        if kind is None:
            return None
        goal = int(row["incentive_goal_index"]) if kind in ("loop", "goal") else None
        if goal is not None and goal not in range(len(plan.goals)):
            raise ValueError("there is no such goal")
        return cls(kind, goal, row["incentive_unfinished_return"], row["incentive_finished_return"])

    def explain(self, plan: Target) -> str:
        name = None if self.goal is None else plan.goals[self.goal].name
        pays = "may pay" if math.isnan(self.finished) else "pays"
        cause, conduct, cure = {
            "failing": (
                f"Failing early {pays} more than finishing",
                "ends its episodes",
                "lower `fail`, raise `end`, or make steps cost less",
            ),
            "step": (
                f"The step reward {pays} more than finishing",
                "collects it, and would lose it at `end`",
                "raise `end`, or lower the step reward",
            ),
            "loop": (
                f"The loop through {name} {pays} more than finishing",
                "goes round it",
                "raise `end`, or pay less for each round",
            ),
            "goal": (
                f"{name} {pays} more than finishing",
                "takes its reward and does not reach `end`",
                "raise `end`, or lower that reward",
            ),
            "risk": (
                "Staying safe pays more than finishing, which is not worth the risk",
                "avoids a step that sometimes fails",
                "raise `end`, or make `fail` cost less",
            ),
            "cost": (
                "Waiting pays more than finishing, whose costs outweigh its rewards",
                "waits for the time limit",
                "raise `end`, or lower the costs on the way",
            ),
        }[self.kind]
        rival = "No episode has reached `end`."
        if not math.isnan(self.finished):
            counted = ", with that risk counted" * (self.kind == "risk")
            rival = (
                "Nine in ten of the recent episodes that reached `end` returned "
                f"{self.finished:.3g} or less{counted}."
            )
        return (
            f"{cause}: the best policy {conduct}, for a return of {self.unfinished:.3g}. {rival} "
            f"If that is not what you meant, {cure}."
        )


class Incentives(Checkpointable):
    saved = keyed("_finishes", "_chances", "_finished", "_first_steps")

    def __init__(self, task: Task, lanes: int) -> None:
        self._plan = task.plan
        self._hazards = Hazards(task, lanes)
        # For each recent finish: its `_earnings`, its chance of surviving its path, and the path.
        self._finishes = np.zeros((FINISHES, len(task.plan.goals) + 1))
        self._chances = np.ones(FINISHES)
        self._paths: dict[int, Path] = {}
        self._finished = 0
        # Each lane's first episode shows how long an agent lasts that knows nothing.
        self._first_steps = np.zeros(lanes, np.intp)
        self.found: Incentive | None = None

    def observe(self, lanes: Ints, before: ProductState, actions: Ints) -> None:
        self._hazards.observe(lanes, before, actions)

    def ended(self, lane: int, episode: Episode) -> None:
        path = self._hazards.end(lane, episode.ending in LOST)
        if not self._first_steps[lane]:
            self._first_steps[lane] = episode.steps
        if episode.ending == Ending.SUCCEEDED:
            slot, self._finished = self._finished % FINISHES, self._finished + 1
            self._finishes[slot], self._paths[slot] = _earnings(episode), path

    def judge(self, played: Sequence[Episode]) -> None:
        """`played` are the best policy's validation episodes."""
        for slot, path in self._paths.items():
            self._chances[slot] = self._hazards.survival(path)
        unfinished = [one for one in played if one.ending != Ending.SUCCEEDED and not one.abandoned]
        own = [_earnings(one) for one in played if one.ending == Ending.SUCCEEDED]
        count = min(self._finished, FINISHES)
        finishes = np.vstack([self._finishes[:count], *own])
        chances = np.concatenate([self._chances[:count], np.ones(len(own))])
        self.found = self._compare(unfinished, finishes, chances) if unfinished else None

    def _compare(
        self, unfinished: list[Episode], finishes: Floats, chances: Floats
    ) -> Incentive | None:
        rewards = self._plan.rewards
        earnings = np.array([_earnings(one) for one in unfinished])
        returns, earned = earnings.sum(axis=1), earnings.mean(axis=0)
        mean = float(returns.mean())
        at_least = mean - 2 * returns.std() / math.sqrt(len(returns)) - 1e-9
        lost = float(np.mean([one.ending in LOST for one in unfinished]))
        from_steps = earned[-1] - lost * rewards.fail
        bar = math.nan
        if len(finishes):
            bar = float(np.quantile(finishes.sum(axis=1), BAR, method="higher"))
            if at_least <= bar:
                expected = chances * finishes.sum(axis=1) + (1 - chances) * rewards.fail
                bar = float(np.quantile(expected, BAR, method="higher"))
                return Incentive("risk", None, mean, bar) if lost < 0.5 and at_least > bar else None
            earned -= finishes.mean(axis=0)  # what both collect explains nothing
        source = int(earned.argmax())
        enough = 0 if len(finishes) else max(rewards.end, 0)
        if source < len(self._plan.goals) and earned[source] > enough:
            if np.mean([one.achieved[source] for one in unfinished]) > 1:
                return Incentive("loop", source, mean, bar)
            if self._plan.goals[source].event or len(finishes):
                return Incentive("goal", source, mean, bar)
        if from_steps > max(enough, lost * rewards.fail):
            return Incentive("step", None, mean, bar)
        if len(finishes):
            return Incentive("failing" if lost > 0.5 else "cost", None, mean, bar)
        if lost > BAR and self._learned_to_fail(unfinished, from_steps):
            return Incentive("failing", None, mean, bar)
        return None

    def _learned_to_fail(self, unfinished: list[Episode], from_steps: float) -> bool:
        """With no finish to compare, it must fail twice as soon as its longer first episodes did,
        and so save more than all that finishing could bring."""
        plan, steps = self._plan, float(np.mean([one.steps for one in unfinished]))
        untrained = np.quantile(self._first_steps, BAR)
        prizes = plan.rewards.end + sum(max(goal.reward, 0) for goal in plan.goals)
        saving = plan.rewards.fail - from_steps / steps * (untrained - steps)
        return bool(2 * steps < untrained and saving > prizes)

    def state(self) -> Arrays:
        return super().state() | {"found": json_array(self.found)}

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        super().restore(state)
        found = json.loads(state["found"].tobytes())
        self.found = found and Incentive(*found)


def _earnings(episode: Episode) -> list[float]:
    """What each goal paid, and last what the other steps did."""
    return [*episode.paid, episode.payoff - sum(episode.paid)]
