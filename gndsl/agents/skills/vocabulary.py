"""What a `skills` agent can be asked for: every flag and comparison of its spec, either way."""

from collections.abc import Hashable, Iterator
from difflib import get_close_matches

import numpy as np

from gndsl.mdp.literals import atoms_of, is_clock, meaning, union
from gndsl.mdp.product import Bools, Floats
from gndsl.mdp.task import Task
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import Expr, Flow, Goal, Place, Rewards, Scope, Way, features_read, show
from gndsl_compiler.targets.base import Target
from gndsl_compiler.targets.gnet import GNetPlan


def practice_plan(plan: Target) -> GNetPlan:
    """The net that skills are learned in. It has a goal for each literal, and never moves."""
    atoms: dict[Hashable, Expr] = {}
    for atom in _atoms(plan):
        if not is_clock(atom):
            atoms.setdefault(meaning(atom)[0], atom)
    if not atoms:
        raise GndslError(
            f"{plan.name} has no flag and no comparison, so there is no skill to learn. "
            "Add a `bool` to its space, or a goal."
        )
    # Where several goals read an atom, the one that reads least else says best where it lies.
    towards: dict[Hashable, Expr] = {}
    for goal in sorted(plan.goals, key=lambda goal: len(atoms_of(plan.predicates[goal.when]))):
        for atom in atoms_of(plan.predicates[goal.when]) if goal.toward else ():
            assert goal.toward
            towards.setdefault(meaning(atom)[0], goal.toward)
    literals = [*atoms.values(), *(Expr("not", "bool", (atom,)) for atom in atoms.values())]
    goals = [
        Goal(show(literal), False, index, towards.get(key), None, None, 0.0, 0, 0)
        for index, (literal, key) in enumerate(zip(literals, [*atoms] * 2, strict=True))
    ]
    never = Goal("<never>", True, len(goals), None, None, None, 0.0, 0, 0)
    net = Scope(plan.name, None, None, None, 0.0, 0, 0)
    return GNetPlan(
        **{name: getattr(plan, name) for name in ("version", "name", "env", "space", "agent")},
        continuing=True,
        predicates=(*literals, Expr("const", "bool", value=0.0)),
        goals=(*goals, never),
        rewards=Rewards(1.0, 0.0, Expr("const", "int", value=0.0)),
        flow=Flow((net,), (Place(0, (Way("goal", len(goals)),)),), (), ()),
    )


def _atoms(plan: Target) -> Iterator[Expr]:
    for feature in plan.space:
        read = Expr("feature", feature.type, name=feature.name)
        if feature.type == "bool":
            yield read
        for index, name in enumerate(feature.values):
            yield Expr("eq", "bool", (read, Expr("const", "enum", value=index, name=name)))
    for predicate in plan.predicates:
        yield from atoms_of(predicate)


class Vocabulary:
    """The literals of a task whose plan `practice_plan` made. Literal i is its option i."""

    def __init__(self, task: Task) -> None:
        plan, self.task = task.plan, task
        self.size = len(plan.goals) - 1
        self.names = [goal.name for goal in plan.goals[: self.size]]
        self.atoms = plan.predicates[: self.size // 2]
        self._tests = list(map(task.rule.function, self.atoms))
        self._known = {meaning(atom)[0]: index for index, atom in enumerate(self.atoms)}
        self.placed = np.array([goal.toward is not None for goal in plan.goals[: self.size]])
        """Which literals have a position."""
        own = features_read(plan.agent) if plan.agent else set()
        self.worked = self.both_ways(
            union(
                1 << index
                for index, atom in enumerate(self.atoms)
                if self.placed[index] and not features_read(atom) & own
            )
        )
        """Those that are changed at a position, and do not say where the agent is."""

    def labels(self, rows: Floats) -> Bools:
        """[n, literals]."""
        half = len(self._tests)
        labels = np.empty((len(rows), self.size), bool)
        for index, test in enumerate(self._tests):
            labels[:, index] = test(rows)
        labels[:, half:] = ~labels[:, :half]
        return labels

    def opposite(self, literals: int) -> int:
        half = len(self.atoms)
        return (literals >> half | literals << half) & ((1 << self.size) - 1)

    def both_ways(self, literals: int) -> int:
        return literals | self.opposite(literals)

    def literal(self, atom: Expr, value: bool, asker: str) -> int:
        """The set of the literal that gives `atom` this value. `asker` names the net."""
        key, affirms = meaning(atom)
        if key not in self._known:
            known = self.names[: len(self.atoms)]
            (closest,) = get_close_matches(show(atom), known, 1, 0)
            raise GndslError(
                f"{asker} needs the predicate `{show(atom)}`, which the run never learned. The "
                f"nearest that it knows is `{closest}`. To learn it, put it in a goal or a guard "
                "of the spec that you train."
            )
        index = self._known[key]
        holds = (affirms == value) == meaning(self.atoms[index])[1]
        return 1 << (index + len(self.atoms) * (not holds))
