"""A spec's candidates as options. Each is a waypoint: it never advances the net and never pays."""

from dataclasses import replace

import numpy as np

from gndsl.mdp.families import Families
from gndsl.mdp.options import Option, Options
from gndsl.mdp.product import Bools, Floats, Ints, ProductState, Step
from gndsl_compiler.plan import Expr
from gndsl_compiler.semantics.batch import BatchRule
from gndsl_compiler.semantics.layout import RowLayout
from gndsl_compiler.targets.haigo import CandidateSpace

MOST_TAUGHT = 32
"""A table learns from each step for this many waypoints, besides the one pursued."""

_TARGET = Expr("feature", "point", name="<target>")


def pattern(when: Expr, toward: Expr | None) -> Expr:
    """A predicate with its target left open. A network needs one skill for each such pattern."""
    if when == toward:
        return _TARGET
    return replace(when, args=tuple(pattern(arg, toward) for arg in when.args))


def candidate_expressions(plan: CandidateSpace) -> list[Expr]:
    own = (one for one in plan.candidates if one.goal is None)
    return [expr for one in own for expr in (one.when, one.toward) if expr]


class WaypointOptions(Options):
    """The net's options, and then the waypoints. `valid` and `achieved` cover the net's alone."""

    def __init__(self, plan: CandidateSpace, rule: BatchRule, layout: RowLayout) -> None:
        super().__init__(plan, rule)
        self.first = len(self)
        own = [one for one in plan.candidates if one.goal is None]
        self.waypoints = len(own)
        self._tests = Families(layout, [one.when for one in own])
        self._places = Families(layout, [one.toward for one in own])

        skills: dict[Expr, int] = {}
        for option in self[: self.wait]:
            goal = plan.goals[option.goal]
            skills.setdefault(pattern(plan.predicates[goal.when], goal.toward), option.skill)
        newest = self[self.wait].skill
        for one in own:
            skill = skills.setdefault(pattern(one.when, one.toward), newest + 1)
            newest = max(newest, skill)
            self._list.append(Option(one.name, -1, skill))
        self._tabulate()
        self.keys[self.first :] = self[self.wait].skill + 1 + np.arange(self.waypoints)

    def holding(self, rows: Floats) -> Bools:
        """[n, waypoints]."""
        return self._tests.table(rows)

    def choices(self, at: ProductState) -> Bools:
        return np.hstack([self.valid(at.progress), ~self.holding(at.rows)])

    def draw(self, rng: np.random.Generator, progress: Ints) -> Ints:
        """However many waypoints there are, the net's own goals keep half of the draws."""
        drawn = super().draw(rng, progress)
        if self.waypoints:
            others = np.flatnonzero(rng.random(len(drawn)) < 0.5)
            drawn[others] = self.first + rng.integers(self.waypoints, size=len(others))
        return drawn

    def taught(self, rng: np.random.Generator, progress: Ints, pursued: Ints) -> Bools:
        taught = np.zeros((len(pursued), len(self)), bool)
        taught[:, : self.first] = self.valid(progress)
        taught[:, self.first + rng.permutation(self.waypoints)[:MOST_TAUGHT]] = True
        taught[np.arange(len(pursued)), pursued] = True
        return taught

    def outcome(self, options: Ints, step: Step) -> tuple[Bools, Bools]:
        reached, valid = super().outcome(np.minimum(options, self.wait), step)
        at = np.flatnonzero(options >= self.first)
        reached[at] = self._tests.each(options[at] - self.first, step.after.rows[at], 1)[:, 0] > 0
        valid[at] = True
        return reached, valid

    def positions(self, options: Ints, rows: Floats) -> Floats:
        positions = super().positions(np.minimum(options, self.wait), rows)
        at = np.flatnonzero(options >= self.first)
        positions[at] = self._places.each(options[at] - self.first, rows[at], 2)
        return positions
