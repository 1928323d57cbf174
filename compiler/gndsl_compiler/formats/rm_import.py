"""Reads the reward machine text of Toro Icarte et al. The lines are Python, but are never run."""

import math
import re
import reprlib
from dataclasses import replace

from gndsl_compiler.formats import FormatError, Tell
from gndsl_compiler.formats.machine import (
    MAX_LITERALS,
    Edge,
    Ending,
    Logic,
    Machine,
    Unmatched,
    check_size,
)
from gndsl_compiler.formats.spec_text import is_name
from gndsl_compiler.plan import Expr, Feature, Rewards, features_read
from gndsl_compiler.semantics.symbolic_formula import Formula, join

_STATE = re.compile(r"[-+]?[0-9]{1,18}")
_NUMBER = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_EXAMPLE = "(0,1,'a&!b',ConstantRewardFunction(1))"
# The half-cheetah's rewards, in the keys of `info` that their functions read.
_CONTROL, _RUN = (Expr("feature", "float", name=key) for key in ("reward_ctrl", "reward_run"))
_AMOUNTS = {
    "RewardControl": _CONTROL,
    "RewardForward": Expr("add", "float", (_RUN, _CONTROL)),
    "RewardBackwards": Expr("add", "float", (Expr("neg", "float", (_RUN,)), _CONTROL)),
}


def read(text: str, name: str, unmatched: Unmatched | None, tell: Tell) -> Machine:
    code = (line.partition("#")[0].strip() for line in text.split("\n"))
    lines = [(at, line) for at, line in enumerate(code, 1) if line]
    check_size(len(lines))
    if not lines:
        raise FormatError("the file is empty")
    at, line = lines[0]
    if not _STATE.fullmatch(line):
        wanted = "a JSON object, or a reward machine's initial state such as 0"
        formula = "A formula of LTL is read from a file whose name ends in .ltl"
        raise FormatError(f"expected {wanted}, not {_shown(line)}. {formula}", at)
    if len(lines) < 3:
        raise FormatError("a list of terminal states and some transitions must follow", at)
    start, terminals = int(line), _terminals(*lines[1])
    if start in terminals:
        raise FormatError(f"the initial state {start} is terminal, so no step can be taken", at)
    letters: dict[str, int] = {}
    states: dict[int, list[Edge]] = {}
    for at, line in lines[2:]:
        source, to, formula, reward = _fields(line, at)
        target: int | Ending = "succeeded" if _state(to, at) in terminals else int(to)
        condition, (constant, earns) = _formula(formula, letters, at), _reward(reward, at)
        edge = Edge(condition, target, constant, earns=earns)
        if _state(source, at) not in terminals and condition != Formula("or"):
            states.setdefault(int(source), []).append(edge)
    # With several rewards for success, each goal pays its own, so that no sum rounds differently.
    paid = {edge.reward for edges in states.values() for edge in edges if edge.to == "succeeded"}
    end = 0.0 if len(paid) > 1 else next(iter(paid), 1.0)
    amounts = {amount for edges in states.values() for edge in edges for amount in edge.earns}
    numbers = sorted({name for amount in amounts for name in features_read(amount)})
    for key in numbers:
        tell(f'Their reward functions read info["{key}"]. Connect `{key}` to that with `from`.')
    machine = Machine(
        name=name,
        space=[
            *(Feature(letter, "bool", letter) for letter in sorted(letters)),
            *(Feature(key, "float", key) for key in numbers),
        ],
        propositions=[Expr("feature", "bool", name=letter) for letter in letters],
        rewards=Rewards(end, 0.0, Expr("const", "int", value=0.0)),
        start=start,
        states=states,
    )
    if unmatched is None:
        _check_waiting(machine, tell)
    return _staying(machine) if unmatched == "stay" else machine


def _check_waiting(machine: Machine, tell: Tell) -> None:
    """Some loaders stay put where nothing matches, so their files leave the self-loops out."""
    logic, states = Logic(machine.propositions, machine.space), machine.states
    looping = {state for state, edges in states.items() if any(e.to == state for e in edges)}
    gaps = [
        state
        for state, edges in states.items()
        if state not in looping and logic.exclusive(edges)[-1].to == "failed"
    ]
    if gaps and not any(edge.to != state for state in looping for edge in states[state]):
        raise FormatError(
            f"the machine is ambiguous: in state {gaps[0]} a step may match no transition, and no"
            " state has a self-loop to wait on. The loader of Toro Icarte et al. ends the episode"
            " on such a step, and others stay put. Choose with `--unmatched fail` or"
            " `--unmatched stay`"
        )
    if gaps:
        tell(
            f"State {gaps[0]} has no self-loop, so there a step that matches nothing fails the"
            " episode. To wait instead, add one, or pass `--unmatched stay`."
        )


def _staying(machine: Machine) -> Machine:
    """The machine with a last self-loop in each state, which pays nothing."""
    entered = [edge.to for edges in machine.states.values() for edge in edges]
    states = {
        state: [*machine.states.get(state, ()), Edge(Formula("and"), state, 0.0)]
        for state in (machine.start, *entered)
        if isinstance(state, int)
    }
    return replace(machine, states=states)


def _shown(text: str) -> str:
    return reprlib.repr(text) if len(text) > 60 else repr(text)


def _state(text: str, at: int) -> int:
    if not _STATE.fullmatch(text):
        raise FormatError(f"a state is a whole number, not {_shown(text)}", at)
    return int(text)


def _terminals(at: int, line: str) -> set[int]:
    if line[0] + line[-1] not in ("[]", "{}"):
        raise FormatError(
            f"expected the list of terminal states, such as [2] or [], not {_shown(line)}", at
        )
    items = line[1:-1].strip().removesuffix(",")
    return {_state(item.strip(), at) for item in items.split(",")} if items else set()


def _fields(line: str, at: int) -> list[str]:
    fields = [field.strip() for field in line[1:-1].strip().removesuffix(",").split(",", 3)]
    if line[0] + line[-1] != "()" or len(fields) != 4:
        raise FormatError(f"expected a transition such as {_EXAMPLE}, not {_shown(line)}", at)
    return fields


def _formula(field: str, letters: dict[str, int], at: int) -> Formula:
    """Numbers each letter that it has not met in `letters`."""
    if len(field) < 2 or field[0] + field[-1] not in ("''", '""'):
        raise FormatError(f"a formula stands in plain quotes, unlike {_shown(field)}", at)
    if field.count("&") + field.count("|") >= MAX_LITERALS:
        raise FormatError(f"the formula has more than the limit of {MAX_LITERALS:,} literals", at)

    def literal(text: str) -> Formula:
        word = text.lstrip("!")
        if word in ("True", "False"):
            found = Formula("and" if word == "True" else "or")
        elif len(word) == 1 and is_name(word):
            found = Formula("and", (letters.setdefault(word, len(letters)),))
        else:
            raise FormatError(
                f"{_shown(word)} is not a proposition: a formula has single letters, True and"
                " False, joined by !, & and |, with no spaces or brackets",
                at,
            )
        return found.negated() if (len(text) - len(word)) % 2 else found

    terms = field[1:-1].split("|")
    return join("or", [join("and", map(literal, term.split("&"))) for term in terms])


def _reward(field: str, at: int) -> tuple[float, tuple[Expr, ...]]:
    function, _, rest = (part.strip() for part in field.partition("("))
    if function in _AMOUNTS and rest == ")":
        return 0.0, (_AMOUNTS[function],)
    if function != "ConstantRewardFunction":
        known = ", ".join(f"{name}()" for name in _AMOUNTS)
        raise FormatError(
            f"the reward {_shown(field if function in _AMOUNTS else function)} is not a"
            f" ConstantRewardFunction, nor one of {known}",
            at,
        )
    value = rest[:-1].strip()
    if not rest.endswith(")") or not _NUMBER.fullmatch(value) or math.isinf(float(value)):
        raise FormatError(f"expected a plain, finite number in {_shown(field)}", at)
    return float(value), ()
