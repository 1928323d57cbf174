"""The options that a selector chooses among."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.mdp.product import Bools, Floats, Ints, ProductState, Step
from gndsl.mdp.sampling import pick
from gndsl_compiler.plan import POINTS, Expr, walk
from gndsl_compiler.semantics.batch import BatchRule
from gndsl_compiler.targets.base import Target


class Option(NamedTuple):
    name: str | None
    goal: int
    """Its place among the plan's goals; -1 for a waypoint."""
    skill: int
    """Options with one predicate share a skill, so that copies of a goal learn together."""
    position: Callable[[Floats], NDArray[Any]] | None = None
    movable: slice | None = None
    """The columns of the position, if the goal's own test reads them. Hindsight may move these."""
    subject: Callable[[Floats], NDArray[Any]] | None = None
    """What has to get to the position, if not the agent: the block in `near(block, shelf, 1)`."""
    axes: int = 2
    """How many the subject and the position have in common."""


class Options(Sequence[Option]):
    """Every goal of a plan, and last `wait`, which is valid when only events are next."""

    def __init__(self, plan: Target, rule: BatchRule) -> None:
        self._rule = rule
        self._list: list[Option] = []
        skills: dict[int, int] = {}
        agent_reads = rule.reads(plan.agent) if plan.agent else set()
        for index, goal in enumerate(plan.goals):
            if goal.event:
                continue
            position = movable = subject = None
            axes = 2
            if goal.toward is not None:
                position = rule.function(goal.toward)
                subject = _subject(plan.predicates[goal.when], goal.toward, plan.agent)
                mover = subject or plan.agent
                axes += bool(mover and mover.type == goal.toward.type == "point3")
                feature = rule.feature_of(goal.toward)
                if feature in rule.reads(plan.predicates[goal.when]) - agent_reads:
                    first = rule.layout.columns[feature].start
                    movable = slice(first, first + axes)
            skill = skills.setdefault(goal.when, len(skills))
            self._list.append(
                Option(
                    goal.name,
                    index,
                    skill,
                    position,
                    movable,
                    rule.function(subject) if subject else None,
                    axes,
                )
            )
        self.wait = len(self._list)
        self._list.append(Option(None, 0, len(skills)))
        self._agent = plan.agent and rule.function(plan.agent)
        self._agent_axes = 2 + bool(plan.agent and plan.agent.type == "point3")
        self._goals = np.array([option.goal for option in self._list])
        self._tabulate()

    def _tabulate(self) -> None:
        self.skills = np.array([option.skill for option in self._list])
        self.keys = self.skills.copy()
        """The skills of a table, which sees no target."""
        self.movable = np.array([o.movable.start if o.movable else -1 for o in self._list])

    def __len__(self) -> int:
        return len(self._list)

    def __getitem__(self, index: Any) -> Any:
        return self._list[index]

    def valid(self, progress: Ints) -> Bools:
        """[n, options]: the net's mask."""
        valid = self._rule.next_goals(progress).take(self._goals, axis=1)
        valid[:, self.wait] = False
        valid[:, self.wait] = ~valid.any(axis=1)
        return valid

    def only(self, progress: int) -> str | None:
        """The name of the next goal, if there is just one."""
        valid = np.flatnonzero(self.valid(np.array([progress])))
        return self._list[valid[0]].name if len(valid) == 1 else None

    def achieved(self, goals: Bools) -> Bools:
        """[n, options] from the step rule's [n, goals]."""
        achieved = goals.take(self._goals, axis=1)
        achieved[:, self.wait] = False
        return achieved

    def choices(self, at: ProductState) -> Bools:
        """[n, options]: what the selector may choose."""
        return self.valid(at.progress)

    def draw(self, rng: np.random.Generator, progress: Ints) -> Ints:
        """For each state, one of the options that a step from it can teach."""
        return pick(rng, self.valid(progress))

    def taught(self, rng: np.random.Generator, progress: Ints, pursued: Ints) -> Bools:
        """[n, options]: those that a table learns about from a step."""
        return self.valid(progress)

    def outcome(self, options: Ints, step: Step) -> tuple[Bools, Bools]:
        """For each step and its option: whether that was reached, and whether it is still valid."""
        at = np.arange(len(options)), options
        return self.achieved(step.achieved)[at], self.valid(step.after.progress)[at]

    def have_positions(self) -> bool:
        return any(option.position for option in self._list)

    def have_relations(self) -> bool:
        """Whether any is about an object, or has a position in three axes."""
        return any(option.subject or option.axes > 2 for option in self._list)

    def positions(self, options: Ints, rows: Floats) -> Floats:
        """[n, 2]: where each option is achieved; NaN if it has no position, or that is absent."""
        positions = np.full((len(rows), 2), np.nan)
        for index in np.flatnonzero(np.bincount(options)).tolist():
            if position := self._list[index].position:
                np.copyto(positions, position(rows)[:, :2], where=(options == index)[:, None])
        return positions

    def legs(self, options: Ints, rows: Floats) -> Floats:
        """[n, 2, 3]: the offset from the agent to each option's subject, and on to its position.

        Where the agent is the subject, the first leads to the position. What is unknown is 0.
        """
        legs = np.zeros((len(rows), 2, 3))
        for index in np.flatnonzero(np.bincount(options)).tolist():
            option, at = self._list[index], np.flatnonzero(options == index)
            if option.position and self._agent:
                stops = filter(None, (self._agent, option.subject, option.position))
                places = [stop(rows[at])[:, : option.axes] for stop in stops]
                places[0] = places[0][:, : self._agent_axes]
                for leg, (start, end) in enumerate(pairwise(places)):
                    axes = min(start.shape[1], end.shape[1])
                    legs[at, leg, :axes] = end[:, :axes] - start[:, :axes]
        return np.nan_to_num(legs, copy=False)


def _subject(when: Expr, toward: Expr, agent: Expr | None) -> Expr | None:
    """The feature that a test compares with its target, unless it compares the agent with that."""
    pairs = (part.args for part in walk(when) if part.op in ("distance", "eq"))
    others = [pair[pair[0] == toward] for pair in pairs if toward in pair]
    if agent in others:
        return None
    return next((one for one in others if one.name and one.type in POINTS), None)
