"""Writes a reward machine as a deterministic, complete Büchi automaton.

It accepts the words on which the net succeeds. For a continuing net it accepts those on which the
net never fails and, if it pays anything, pays again and again.
"""

from collections.abc import Iterator

from gndsl_compiler.formats import Tell
from gndsl_compiler.formats.exporting import condition, legend
from gndsl_compiler.formats.hoa import ROUNDS_HEADER
from gndsl_compiler.formats.spec_text import number
from gndsl_compiler.targets.qrm import RewardMachine


def write(machine: RewardMachine, tell: Tell) -> str:
    # A flag goes by its fact, which is what an import connects and `diff` pairs.
    facts = {one.name: one.fact for one in machine.space}
    names = {index: facts.get(text, text) for index, text in legend(machine).items()}
    numbers = {name: str(place) for place, name in enumerate(dict.fromkeys(names.values()))}
    if not _only_acceptance_pays(machine):
        tell("HOA has no rewards. It keeps which words are accepted, and the rewards as comments.")
    pays = machine.continuing and any(
        one.reward > 0 and machine.states[one.to].status == "running"
        for state in machine.states
        for one in state.transitions
    )
    marked = "trans-acc" if machine.continuing else "state-acc"
    return "\n".join(
        [
            "HOA: v1",
            'tool: "gndsl"',
            f"name: {_quoted(machine.name)}",
            f"States: {len(machine.states)}",
            "Start: 0",
            " ".join([f"AP: {len(numbers)}", *map(_quoted, numbers)]),
            "acc-name: Buchi",
            "Acceptance: 1 Inf(0)",
            f"properties: trans-labels explicit-labels {marked} deterministic complete",
            *[f"{ROUNDS_HEADER} t"] * pays,
            "--BODY--",
            *_body(machine, {index: numbers[name] for index, name in names.items()}, pays),
            "--END--\n",
        ]
    )


def _body(machine: RewardMachine, words: dict[int, str], pays: bool) -> Iterator[str]:
    running = [state.status == "running" for state in machine.states]
    for index, state in enumerate(machine.states):
        yield f"State: {index} {_quoted(state.name)}" + " {0}" * (state.status == "succeeded")
        if not running[index]:
            yield f"[t] {index}"
        for one in state.transitions:
            label = condition(one.formula, words, ("!", " & ", " | ", "t", "f"))
            accepts = machine.continuing and running[one.to] and (one.reward > 0 or not pays)
            paid = f" /* pays {number(one.reward)} */" if one.reward else ""
            yield f"[{label}] {one.to}{' {0}' * accepts}{paid}"


def _only_acceptance_pays(machine: RewardMachine) -> bool:
    """Whether it pays what an import would: 1 for success, or 1 for a round."""
    usual = {"running": (0, 1) if machine.continuing else (0,), "succeeded": (1,), "failed": (0,)}
    return all(
        one.reward in usual[machine.states[one.to].status]
        for state in machine.states
        for one in state.transitions
    )


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
