"""Writes the text that the reward machine loader of Toro Icarte et al. reads.

That loader merges all terminal states, keeps one transition for each pair of states, and pays a
state's terminal reward when none of its formulas matches. So only success is terminal here, the
formulas of every running state are complete, and a state is copied where two rewards lead to it.
Their hierarchical wrapper needs an option, which is a transition to another state, in every state.
"""

from collections import Counter
from string import ascii_letters

from gndsl_compiler.formats import FormatError, Tell
from gndsl_compiler.formats.exporting import legend
from gndsl_compiler.formats.machine import MAX_LITERALS
from gndsl_compiler.formats.spec_text import number
from gndsl_compiler.semantics.symbolic_formula import cubes
from gndsl_compiler.semantics.symbolic_logic import Propositions
from gndsl_compiler.targets.automaton import Transition
from gndsl_compiler.targets.qrm import RewardMachine


def write(machine: RewardMachine, tell: Tell) -> str:
    meanings = legend(machine)
    letters = _letters(machine, meanings)
    propositions = Propositions(machine.propositions)
    copies, destinations = _copies(machine)

    def formula(transition: Transition) -> str:
        guard = propositions.guard(transition.formula.expr(machine.propositions))
        return "|".join(
            "&".join("!" * (not value) + letters[index] for index, value in cube) or "True"
            for cube in cubes(propositions, guard, MAX_LITERALS)
        )

    terminal = [
        own
        for state, numbers in zip(machine.states, copies, strict=True)
        for own in numbers
        if state.status == "succeeded"
    ] or [sum(map(len, copies))]
    lines = []
    for state, numbers, targets in zip(machine.states, copies, destinations, strict=True):
        formulas = [formula(one) for one in state.transitions]
        for own in numbers if state.status != "succeeded" else ():
            edges = [
                _line(own, to, text, one.reward)
                for to, text, one in zip(targets, formulas, state.transitions, strict=True)
            ]
            # A failed state matches nothing, so the loader ends the episode on the step after.
            if set(targets) <= {own}:
                edges.append(_line(own, terminal[0], "False", 0))
            lines += [f"{edges[0]} # {' '.join(state.name.split())}", *edges[1:]]
    # The loader reads every line as Python, so a comment cannot have a line of its own.
    key = "; ".join(f"{letters[index]} = {meaning}" for index, meaning in meanings.items())
    first = f"0 # initial state; {key or 'no propositions'}"
    return "\n".join([first, f"{terminal} # terminal state", *lines, ""])


def _line(source: int, to: int, formula: str, reward: float) -> str:
    return f"({source},{to},'{formula}',ConstantRewardFunction({number(reward)}))"


def _copies(machine: RewardMachine) -> tuple[list[list[int]], list[list[int]]]:
    """For each state: the numbers of its copies, and the copy that each transition leads to."""
    copies = [[index] for index in range(len(machine.states))]
    unused, destinations = len(copies), []
    for state in machine.states:
        taken: Counter[int] = Counter()
        targets = []
        for one in state.transitions:
            if taken[one.to] and machine.states[one.to].status == "succeeded":
                paid = [number(other.reward) for other in state.transitions if other.to == one.to]
                raise FormatError(
                    f"in state `{state.name}` success can pay {' or '.join(paid)},"
                    " and the format's loader keeps one reward from a state to its terminal"
                )
            if taken[one.to] == len(copies[one.to]):
                copies[one.to].append(unused)
                unused += 1
            targets.append(copies[one.to][taken[one.to]])
            taken[one.to] += 1
        destinations.append(targets)
    return copies, destinations


def _letters(machine: RewardMachine, meanings: dict[int, str]) -> dict[int, str]:
    """A one-letter flag keeps its letter. The rest take an initial of theirs if one is free."""
    flags = {one.name for one in machine.space if one.type == "bool" and one.name.isalpha()}
    letters = {index: text for index, text in meanings.items() if len(text) == 1 and text in flags}
    free = [letter for letter in ascii_letters if letter not in flags]
    for index, text in meanings.items():
        if index in letters:
            continue
        if not free:
            raise FormatError(
                f"it has {len(meanings)} propositions, each needs a letter of its own,"
                f" and there are only {len(ascii_letters)}"
            )
        initials = [word[0].lower() for word in text.replace("_", " ").split()]
        letters[index] = next(letter for letter in (*initials, *free) if letter in free)
        free.remove(letters[index])
    return letters
