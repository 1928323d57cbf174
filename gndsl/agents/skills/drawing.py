"""Random tasks, of the kinds that a planner asks for."""

import numpy as np

from gndsl.agents.skills.values import AVOID, REACH, Skills, Tasks
from gndsl.mdp.literals import as_flags, as_sets, members
from gndsl.mdp.product import Bools, Ints
from gndsl.mdp.sampling import pick

CONJUNCTIONS = 256
"""How many are drawn for the pool, of which many are the same."""
AVOIDED_SHARES = np.array([0, 0, 0.15, 0.3, 0.3, 0.5])
"""A stage avoids each literal that it could with one of these chances."""
ALREADY_TRUE, UNTRIED = 0.05, 0.25
"""The weights of something to reach that holds already, and of what has never been done from
such a label."""
RULING_OUT = 0.3
WAITING, FLEEING = 0.03, 0.1
"""The shares of tasks with nothing to reach, and of those that may avoid what holds now."""
GOING_ON = 0.7
"""The chance of one more stage."""


def judge(tasks: Tasks, labels: Bools) -> tuple[Bools, Bools]:
    """Whether each label passes the first stage of its task, and whether it loses the task."""
    reach = tasks[:, 0, REACH]
    reached = np.asarray(reach.any(axis=1) & ~(reach & ~labels).any(axis=1))
    return reached, ~reached & (tasks[:, 0, AVOID] & labels).any(axis=1)


class TaskDraw:
    """What there is to reach comes from a pool: each literal that was ever made true or has never
    been, and the conjunctions that tell one label from others."""

    def __init__(self, skills: Skills, rng: np.random.Generator) -> None:
        self._skills, self._rng, self._size = skills, rng, skills.vocabulary.size
        self.refresh()

    def refresh(self) -> None:
        """Takes in what the skills have seen."""
        effects, everything = self._skills.effects, (1 << self._size) - 1
        wanted = effects.made | everything & ~effects.held or everything
        pool = {1 << literal: literal for literal in members(wanted)} | self._conjunctions()
        self._pool, self._anchors = as_flags([*pool], self._size), np.array([*pool.values()])
        self._columns = self._pool.T.astype(np.float32)
        self._wanted, self._made = as_flags([wanted, effects.made], self._size)
        self._starts = as_flags(effects.starts or [0], self._size)
        operators, lasting = effects.operators(), effects.lasting()
        (self.lasting,) = as_flags([lasting], self._size)
        # A conjunction counts for less with each literal that only rules a label out.
        usual = (self._pool & self._starts[0]).sum(axis=1) * (self._pool.sum(axis=1) > 1)
        self._weights = (RULING_OUT**usual).astype(np.float32)
        needs = as_flags([one.needs & lasting for one in operators], self._size)
        self._needs = needs.T.astype(np.float32)
        self._adds = as_flags([one.adds for one in operators], self._size).astype(np.float32)

    def _conjunctions(self) -> dict[int, int]:
        """Each, with the literal of it that had just become true."""
        arrivals, rng = self._skills.arrivals, np.random.default_rng(0)
        passing = ~self._skills.effects.lasting()
        labels, changes = as_sets(arrivals.labels), as_sets(arrivals.changes)
        distinct, found = [*dict.fromkeys(label & passing for label in labels)][:64], {}
        for label, change in [*zip(labels, changes, strict=True)][:CONJUNCTIONS]:
            anchor = _one_of(rng, [*members(change)])
            reach = 1 << anchor
            # To be rid of something is seldom asked for together with more.
            crowded = sum(reach & one != 0 for one in distinct) > 0.5 * len(distinct) > 2
            while reach & passing and not crowded and rng.random() < 0.75:
                others = [one for one in distinct if not reach & ~one and label & passing & ~one]
                if not others:
                    break
                reach |= 1 << _one_of(rng, [*members(label & passing & ~_one_of(rng, others))])
                found[reach] = anchor
        return found

    def possible(self, labels: Bools) -> Bools:
        """[n, literals]: those that are false, and for all that is known can be made true."""
        possible: Bools = self._wanted & ~labels
        return possible

    def _holding(self, labels: Bools) -> Bools:
        """[n, pool]."""
        holding: Bools = _product(~labels, self._columns) == 0
        return holding

    def to_pursue(self, labels: Bools) -> tuple[Ints, Tasks]:
        """A task of one stage for each label, and the literal that it is about."""
        makeable = _product(_product(~labels, self._needs) == 0, self._adds) > 0
        weights = np.where(makeable[:, self._anchors], 1, UNTRIED) * ~self._holding(labels)
        chosen = pick(self._rng, weights * self._weights + 1e-9)
        tasks = np.zeros((len(labels), self._skills.stages, 2, self._size), bool)
        tasks[:, 0, REACH] = self._pool[chosen]
        tasks[:, 0, AVOID] = self._avoided(labels) & (self._rng.random((len(labels), 1)) < 0.5)
        tasks[:, 0, AVOID] &= ~tasks[:, 0, REACH]
        return self._anchors[chosen], tasks

    def to_learn(self, before: Bools, after: Bools, eventful: Bools) -> Tasks:
        """A task for each step. For the `eventful`, it is mostly about what that step changed."""
        rng, n, stages = self._rng, len(before), self._skills.stages
        tasks = np.zeros((n, stages, 2, self._size), bool)
        starts = self._starts[rng.integers(len(self._starts), size=n)]
        held, kinds = self._holding(before), rng.random(n)
        weights = np.where(held, np.float32(ALREADY_TRUE), np.float32(1)) * self._weights
        aimed = np.flatnonzero(eventful & (kinds < 0.4))
        weights[aimed] += 1e3 * (self._holding(after[aimed]) & ~held[aimed])
        tasks[:, 0, REACH] = self._pool[pick(rng, weights)] & (rng.random((n, 1)) > WAITING)
        tasks[:, 0, AVOID] = self._avoided(np.where(rng.random((n, 1)) < FLEEING, starts, before))
        stumbled = np.flatnonzero(eventful & (kinds > 0.7))
        changed = after[stumbled] & ~before[stumbled]
        tasks[stumbled, 0, AVOID, pick(rng, changed)] = True
        later = np.where(self._holding(self._starts[:1])[0], ALREADY_TRUE, 1) * self._weights
        for stage in range(1, stages):
            rows = np.flatnonzero(
                tasks[:, stage - 1, REACH].any(axis=1) & (rng.random(n) < GOING_ON)
            )
            drawn = rng.choice(len(later), len(rows), p=later / later.sum())
            tasks[rows, stage, REACH] = self._pool[drawn]
            tasks[rows, stage, AVOID] = self._avoided(starts[rows])
        # A literal may be both, as in reaching two circles' overlap without touching one alone.
        tasks[:, :, AVOID] &= ~tasks[:, :, REACH] | (rng.random((n, 1, 1)) < FLEEING)
        return tasks

    def _avoided(self, labels: Bools) -> Bools:
        shares = AVOIDED_SHARES[self._rng.integers(len(AVOIDED_SHARES), size=(len(labels), 1))]
        avoided: Bools = (
            (self._rng.random(labels.shape, np.float32) < shares) & self._made & ~labels
        )
        return avoided


def _product(flags: Bools, matrix: np.typing.NDArray[np.float32]) -> np.typing.NDArray[np.float32]:
    """Not by BLAS, whose threads would spin."""
    product: np.typing.NDArray[np.float32] = np.einsum(
        "ni,ij->nj", flags.astype(np.float32), matrix
    )
    return product


def _one_of(rng: np.random.Generator, some: list[int]) -> int:
    return some[int(rng.random() * len(some))]
