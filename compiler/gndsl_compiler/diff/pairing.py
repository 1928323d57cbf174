"""Puts two nets in one goal space, with one feature for each fact."""

from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet
from gndsl_compiler.plan import Feature
from gndsl_compiler.semantics.solver import Step, plain_value
from gndsl_compiler.semantics.symbolic_facts import SharedFacts, as_fact, value_for
from gndsl_compiler.semantics.symbolic_restate import normalised
from gndsl_compiler.semantics.values import FACT_MARK

# The sets of types that one value in a trace can have at once.
_COMPATIBLE = [{"int", "float"}, {"point", "pose"}]


class Pairing:
    def __init__(self, old: GoalNet, new: GoalNet) -> None:
        self._facts = facts = SharedFacts([*old.space, *new.space])
        self.space = facts.space
        self.old, self.new = normalised(old, facts)[0], normalised(new, facts)[0]
        readers: dict[str, list[Feature]] = {}
        for feature in (*old.space, *new.space):
            readers.setdefault(feature.fact, []).append(feature)
        # A spec refuses a name that it lacks, so only a name that means the same in both will do.
        ours, theirs = ({(f.fact, f.name, f.type, f.values) for f in n.space} for n in (old, new))
        self._unnamed = {fact for fact, *_ in ours ^ theirs}
        for fact in sorted(self._unnamed):
            first, *others = kinds = list(dict.fromkeys(one.type for one in readers[fact]))
            if others and set(kinds) not in _COMPATIBLE:
                problem = f'the specs cannot be compared: fact "{fact}" is read'
                raise GndslError(f"{problem} both as `{first}` and as `{others[-1]}`")
        self._named = {shared.name: shared for shared in self.space}
        self._plain: Step = {}
        for shared in self.space:
            self._plain |= self._entries(shared, plain_value(shared))

    def line(self, step: Step) -> Step:
        """A whole line of a trace that both specs can read, from some values of `space`."""
        line = dict(self._plain)
        for name, value in step.items():
            line |= self._entries(self._named[name], value)
        return line

    def _entries(self, shared: Feature, value: object) -> Step:
        if shared.fact in self._unnamed:
            return {FACT_MARK + shared.fact: as_fact(value)}
        return {one.name: value_for(one, value) for one in self._facts.readers[shared]}
