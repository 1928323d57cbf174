"""The propositions of one import, the flags that stand for them, and its budget of work."""

from collections.abc import Iterable, Sequence

from gndsl_compiler.formats import spec_text
from gndsl_compiler.plan import Expr, Feature
from gndsl_compiler.semantics.symbolic_formula import Formula, Writer, formula_between
from gndsl_compiler.semantics.symbolic_logic import (
    MAX_PREDICATE_NODES,
    Guard,
    Propositions,
    TooLarge,
    check_width,
)

# A unit is about one operation on small decision diagrams.
MAX_WORK = 500_000
MAX_LITERALS_OF_A_CONDITION = 500
NODES_A_UNIT = 10


class Alphabet:
    """Proposition `i` of `logic` is the flag `space[i]`, which reads the fact `names[i]`."""

    def __init__(self, names: Sequence[str]) -> None:
        check_width(len(names))
        self.names = names
        self.space = [
            Feature(flag, "bool", name) for flag, name in zip(_flags(names), names, strict=True)
        ]
        flags = tuple(Expr("feature", "bool", name=feature.name) for feature in self.space)
        self.logic = Propositions([Expr("and", "bool", flags)])
        self.text = Writer(self.logic, ()).text
        self._guards = dict(zip(names, self.logic.variables, strict=True))
        self._formulas: dict[tuple[Guard, Guard], Formula] = {}
        self._work = 0

    def guard(self, name: str) -> Guard:
        return self._guards[name]

    def formula(self, least: Guard, most: Guard) -> Formula:
        """A short formula that holds wherever `least` does, and only where `most` does."""
        if (least, most) not in self._formulas:
            found = formula_between(self.logic, least, most, MAX_LITERALS_OF_A_CONDITION)
            self.spend(4 * (least.node_count() + most.node_count() + len(found.reads())))
            self._formulas[least, most] = found
        return self._formulas[least, most]

    def holds(self, formula: Formula) -> Guard:
        return self.logic.guard(formula.expr(self.logic.exprs))

    def spend(self, work: int) -> None:
        self._work += work
        if self._work > MAX_WORK:
            raise TooLarge(f"its automaton takes more than the limit of {MAX_WORK:,} operations")

    def joined(self, both: bool, parts: Iterable[Guard]) -> Guard:
        """The conjunction of the parts, or else their disjunction."""
        whole = self.logic.true if both else self.logic.false
        for part in parts:
            whole = self.counted(whole & part if both else whole | part)
        return whole

    def counted(self, guard: Guard) -> Guard:
        """The guard, once it is paid for by its size."""
        nodes = guard.node_count()
        if nodes > MAX_PREDICATE_NODES:
            raise TooLarge(f"one step needs more than the limit of {MAX_PREDICATE_NODES:,} nodes")
        self.spend(1 + nodes // NODES_A_UNIT)
        return guard


def _flags(names: Sequence[str]) -> list[str]:
    """A proposition keeps its name if a flag may have it."""
    reserved = {*spec_text.RESERVED, "agent"}
    kept = {name for name in names if spec_text.is_name(name) and name not in reserved}
    unique = spec_text.UniqueNames([*kept, *reserved])
    flags = []
    for name in names:
        flag = name if name in kept else "_".join(spec_text.words(name))
        flag = f"{flag}_flag" if flag in reserved else flag
        flags.append(
            name if name in kept else unique(flag if spec_text.is_name(flag) else f"p{flag}")
        )
    return flags
