"""What a lane asks of the skills: a task drawn for practice, or the next legs of a plan."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gndsl.agents.base import Attempts, Scores, ScoringPolicy, progressed
from gndsl.agents.skills.drawing import TaskDraw, judge
from gndsl.agents.skills.planner import VERY_WIDE, Choice, Planner
from gndsl.agents.skills.reading import CAPACITY, Reading
from gndsl.agents.skills.values import REACH, Skills, Tasks
from gndsl.checkpointable import Arrays, prefixed, under
from gndsl.mdp.product import Bools, Ending, Floats, Ints, ProductState, Step
from gndsl.mdp.task import Task

STALE = 6
"""Practice gives an episode up after this many times the world's `reach` with nothing lasting done
that is new. So it is often at a start, where plans begin."""
RETURNING = 0.25
"""What is left of a move's gain, if it only goes back to a label since which nothing was done."""


class SkillsPolicy(ScoringPolicy):
    def __init__(self, task: Task, lanes: int, skills: Skills) -> None:
        self.task, self.skills, self.step_cost = task, skills, skills.step_cost
        self.pursued = skills.tasks([()] * lanes)
        """Each lane's task."""
        self._option, self._age = np.zeros((2, lanes), np.intp)
        self._scores: Scores = np.zeros((0, 0), np.float32)

    def begin(self, lanes: Ints, first: ProductState) -> None:
        self._age[lanes] = 0
        if self.skills.memory:
            self.skills.memory.begin(lanes)

    def scores(self, lanes: Ints, now: ProductState, points: Floats | None = None) -> Scores:
        """They come of deciding."""
        return self._scores

    def chose(self, lanes: Ints, actions: Ints) -> None:
        if self.skills.memory:
            self.skills.memory.chose(lanes, actions)

    @abstractmethod
    def _outcome(self, lanes: Ints, before: ProductState, step: Step) -> tuple[Bools, Bools]:
        """For each step: whether it made progress, and whether it ended the attempt otherwise."""

    def observe(self, lanes: Ints, before: ProductState, step: Step) -> Attempts:
        self._age[lanes] += 1
        moved, spoilt = self._outcome(lanes, before, step)
        ages = self._age[lanes]
        late = (ages >= self.task.option_steps) | (step.ending != Ending.NONE)
        over = np.flatnonzero(moved | spoilt | late)
        self._age[lanes[over]] = 0
        return Attempts(moved, over, self._option[lanes[over]], ages[over])

    def options(self, lanes: Ints) -> Ints:
        return self._option[lanes]

    def hurried(self, lanes: Ints) -> Bools:
        return np.asarray(self.pursued[lanes, 0, REACH].any(axis=1))

    def goal(self, lane: int) -> str | None:
        name: str | None = self.task.options[self._option[lane]].name
        return name

    def weights(self) -> Arrays:
        return prefixed("skills", self.skills.weights())

    def load_weights(self, weights: Mapping[str, NDArray[Any]]) -> None:
        self.skills.load_weights(under("skills", weights))


class Practice(SkillsPolicy):
    """Pursues one random task after another. Its options are the literals."""

    def __init__(self, lanes: int, skills: Skills, draw: TaskDraw) -> None:
        super().__init__(skills.vocabulary.task, lanes, skills)
        self._draw, self._labels = draw, skills.vocabulary.labels
        self._stale = np.zeros(lanes, np.intp)
        self._held = np.zeros((lanes, skills.vocabulary.size), bool)

    def begin(self, lanes: Ints, first: ProductState) -> None:
        super().begin(lanes, first)
        self._stale[lanes] = 0
        self._held[lanes] = self._labels(first.rows)

    def decide(self, lanes: Ints, now: ProductState) -> None:
        if len(free := np.flatnonzero(self._age[lanes] == 0)):
            chosen = self._draw.to_pursue(self._labels(now.rows[free]))
            self._option[lanes[free]], self.pursued[lanes[free]] = chosen
        self._scores = self.skills.scores(self.skills.see(lanes, now), self.pursued[lanes])

    def _outcome(self, lanes: Ints, before: ProductState, step: Step) -> tuple[Bools, Bools]:
        labels = self._labels(step.after.rows)
        news = (labels & ~self._held[lanes] & self._draw.lasting).any(axis=1)
        self._stale[lanes] = (self._stale[lanes] + 1) * ~news
        self._held[lanes] |= labels
        return judge(self.pursued[lanes], labels)

    def spent(self, lanes: Ints, step: Step) -> Bools:
        """The episodes that have nothing more to teach."""
        left = self._draw.possible(self._labels(step.after.rows)).any(axis=1)
        spent: Bools = ~left | (self._stale[lanes] >= STALE * self.task.interface.reach)
        return spent


class _Menu(NamedTuple):
    """A planner's choices, as arrays."""

    tasks: Tasks
    log_gains: Floats
    legs: Ints
    options: Ints
    labels: list[int | None]
    """Where each leads, if it leaves the net as it is."""


class PlanningPolicy(SkillsPolicy):
    """At every step, it takes the planner's choice that the skills now value most.

    That is generalised policy improvement (Barreto et al., 2017).
    """

    def __init__(self, task: Task, lanes: int, skills: Skills) -> None:
        super().__init__(task, lanes, skills)
        self.reading = Reading(task, skills.vocabulary)
        self._planner: Planner | None = None
        self._version = skills.version
        self._menus: dict[tuple[int, int], _Menu] = {}
        self._visited: list[set[int]] = [set() for _ in range(lanes)]
        self._kept: list[tuple[int, int, _Menu] | None] = [None] * lanes
        own = enumerate(task.options[: task.options.wait])
        self._options = {option.goal: index for index, option in own}

    @property
    def planner(self) -> Planner:
        skills = self.skills
        if self._planner is None or self._version != skills.version:
            self._planner = Planner(self.reading, skills.effects, skills.timing(), skills.stages)
            self._version = skills.version
            self._menus.clear()
        return self._planner

    def begin(self, lanes: Ints, first: ProductState) -> None:
        super().begin(lanes, first)
        for lane in lanes.tolist():
            self._kept[lane] = None
            self._visited[lane].clear()

    def decide(self, lanes: Ints, now: ProductState) -> None:
        planner, menus = self.planner, list[_Menu]()
        labels = self.reading.labels(now.rows)
        for lane, progress, label in zip(
            lanes.tolist(), now.progress.tolist(), labels, strict=True
        ):
            menus.append(self._menu(planner, lane, progress, label & planner.moves.relevant))
        tasks, gains, legs, options = (np.concatenate([m[i] for m in menus]) for i in range(4))
        sizes = np.array([len(menu.legs) for menu in menus])
        owners = np.repeat(np.arange(len(menus)), sizes)
        at = self.skills.see(lanes, now).take(owners)
        scores = self.skills.scores(at, tasks)
        carried = planner.carry(self.skills.steps(scores, at.action_mask), legs)
        order = np.lexsort((-gains - np.log(carried + 1e-300), owners))
        chosen = order[sizes.cumsum() - sizes]
        self.pursued[lanes], self._option[lanes] = tasks[chosen], options[chosen]
        self._scores = scores[chosen]

    def _menu(self, planner: Planner, lane: int, progress: int, label: int) -> _Menu:
        menu = self._left_over(planner, lane, progress, label)
        if menu is None:
            menu = self._planned(planner, progress, label)
            plain = (menu.options != self.task.options.wait).all() and (menu.legs == 1).all()
            self._kept[lane] = (progress, label, menu) if plain else None
        visited = self._visited[lane]
        visited.add(label)
        if visited.isdisjoint(menu.labels):
            return menu
        again = np.array([one in visited for one in menu.labels])
        return menu._replace(log_gains=menu.log_gains + np.log(RETURNING) * again)

    def _planned(self, planner: Planner, progress: int, label: int) -> _Menu:
        if (progress, label) not in self._menus:
            if len(self._menus) > CAPACITY:
                self._menus.clear()
            choices = planner.choices(self.task.rule.states[progress], label)
            self._menus[progress, label] = _Menu(
                self.skills.tasks([choice.stages for choice in choices]),
                np.log([choice.gain for choice in choices]),
                np.array([len(choice.stages) for choice in choices]),
                np.array(list(map(self._option_of, choices))),
                [c.move.label if c.move and not c.move.achieved else None for c in choices],
            )
        return self._menus[progress, label]

    def _left_over(self, planner: Planner, lane: int, progress: int, label: int) -> _Menu | None:
        """In a very wide group, an earlier menu serves until half of it is done, so long as no
        new goal is next and nothing that a goal needs has been lost."""
        kept, rule = self._kept[lane], self.task.rule
        if kept is None or len(rule.states[progress].paths) < VERY_WIDE:
            return None
        then, before, menu = kept
        was, now = self.task.options.valid(np.array([then, progress]))
        left = np.flatnonzero(now[menu.options])
        lost = before & ~label & self.reading.needed & planner.moves.lasting
        stale = lost or (before ^ label) & self.reading.clocks or (now & ~was).any()
        if stale or 2 * len(left) <= len(menu.legs):
            return None
        tasks, gains, legs, options, _ = menu
        return _Menu(tasks[left], gains[left], legs[left], options[left], [])

    def _option_of(self, choice: Choice) -> int:
        achieved = choice.move.achieved if choice.move else ()
        named = (self._options[goal] for goal in achieved if goal in self._options)
        return next(named, self.task.options.wait)

    def _outcome(self, lanes: Ints, before: ProductState, step: Step) -> tuple[Bools, Bools]:
        moved = progressed(before, step)
        for lane in lanes[moved].tolist():
            self._visited[lane].clear()
        return moved & ~step.lost, step.lost
