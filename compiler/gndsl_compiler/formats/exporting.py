"""What the exports share: the machines that they can take, and the propositions that they name."""

import math
from collections.abc import Mapping, Sequence

from gndsl_compiler.formats import FormatError
from gndsl_compiler.plan import show
from gndsl_compiler.semantics.symbolic_formula import Formula, Writer
from gndsl_compiler.semantics.symbolic_logic import Propositions
from gndsl_compiler.targets.base import Target
from gndsl_compiler.targets.qrm import RewardMachine


def constant_machine(model: Target) -> RewardMachine:
    """The model, if it is a reward machine whose every reward is a plain number."""
    if not isinstance(model, RewardMachine):
        raise FormatError(f"the format holds the `qrm` target, not `{model.target}`")
    earned = [index for state in model.states for one in state.transitions for index in one.earns]
    if varying := model.step_reward or (earned and model.amounts[earned[0]]):
        whose = "its `step` reward" if model.step_reward else "a goal's `step` or `reward`"
        raise FormatError(
            f"{whose}, `{show(varying)}`, is not a constant,"
            " and the format holds at most one number for each transition"
        )
    if not all(math.isfinite(one.reward) for state in model.states for one in state.transitions):
        raise FormatError("the rewards of one step add up to more than a float can hold")
    return model


def legend(machine: RewardMachine) -> dict[int, str]:
    """Each proposition that a transition reads, as a spec would write it."""
    writer = Writer(Propositions(machine.propositions), ())
    read = {i for state in machine.states for one in state.transitions for i in one.formula.reads()}
    return {index: writer.text(Formula("and", (index,))) for index in sorted(read)}


def condition(formula: Formula, words: Mapping[int, str], signs: Sequence[str]) -> str:
    """A formula in another tool's `signs` for not, and, or, true and false."""
    negation, both, either, true, false = signs
    parts = [
        *(words[index] for index in formula.true),
        *(negation + words[index] for index in formula.false),
        *(f"({condition(part, words, signs)})" for part in formula.parts),
    ]
    return (both.join(parts) or true) if formula.op == "and" else (either.join(parts) or false)
