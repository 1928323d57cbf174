"""Writes a Python module for PyCRM, the `pyrewardmachines` package."""

import re
from collections.abc import Iterator

from gndsl_compiler.formats import Tell
from gndsl_compiler.formats.exporting import condition, legend
from gndsl_compiler.formats.spec_text import UniqueNames
from gndsl_compiler.targets.qrm import RewardMachine

_MODULE = '''\
"""A reward machine for PyCRM, written by gndsl."""

from enum import Enum

from pycrm.automaton import RewardMachine


class Proposition(Enum):
    """A labelling function gives the members whose condition holds after a step."""

{members}

# state -> expression -> (next state, reward). Success and failure both lead to -1.
TRANSITIONS = {{
{transitions}
}}


class {name}Machine(RewardMachine):
    def __init__(self):
        super().__init__(env_prop_enum=Proposition)

    @property
    def u_0(self):
        return 0

    def _get_state_transition_function(self):
        return {{u: {{e: to for e, (to, _) in row.items()}} for u, row in TRANSITIONS.items()}}

    def _get_reward_transition_function(self):
        return {{u: {{e: paid for e, (_, paid) in row.items()}} for u, row in TRANSITIONS.items()}}
'''
_SIGNS = {"<=": "LE", ">=": "GE", "==": "IS", "!=": "NE", "<": "LT", ">": "GT"}
_LONGEST_MEMBER = 60


def write(machine: RewardMachine, tell: Tell) -> str:
    meanings = legend(machine)
    # PyCRM takes these words for operators in any letter case.
    unique = UniqueNames(["AND", "OR", "NOT"])
    members = {index: unique(_member(text)) for index, text in meanings.items()}
    name = re.sub(r"[^A-Za-z0-9]", "", machine.name).lstrip("0123456789")
    return _MODULE.format(
        name="Net" if name in ("", "Reward") else name,
        members="".join(f"    {members[index]} = {text!r}\n" for index, text in meanings.items()),
        transitions="\n".join(_rows(machine, members)),
    )


def _member(meaning: str) -> str:
    """A plain ASCII name, as PyCRM finds members by regular expressions."""
    words = [_SIGNS.get(word, word) for word in re.findall(r"[A-Za-z0-9]+|[<>=!]=?", meaning)]
    name = "_".join(words).upper()[:_LONGEST_MEMBER].rstrip("_")
    return name if name[:1].isalpha() else f"P{name}"


def _rows(machine: RewardMachine, members: dict[int, str]) -> Iterator[str]:
    # The running states come first, so they are numbered without gaps, as PyCRM needs.
    for index, state in enumerate(machine.states):
        if state.status == "running":
            yield f"    {index}: {{  # {' '.join(state.name.split())}"
            for one in state.transitions:
                status = machine.states[one.to].status
                to, note = (one.to, "") if status == "running" else (-1, f"  # {status}")
                expression = condition(
                    one.formula, members, ("not ", " and ", " or ", "True", "False")
                )
                yield f'        "{expression}": ({to}, {one.reward!r}),{note}'
            yield "    },"
