"""Writes monitors as a spec: one as the net's own flow, and several as concurrent branches."""

import operator
import textwrap
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Literal, NamedTuple

from gndsl_compiler.formats import Tell, spec_text
from gndsl_compiler.formats.machine_spec import declarations, goal_name
from gndsl_compiler.formats.monitors.alphabet import Alphabet
from gndsl_compiler.formats.monitors.monitor import SUCCESS, Monitor
from gndsl_compiler.formats.monitors.ways import Way, Ways
from gndsl_compiler.formats.spec_text import UniqueNames, ignoring
from gndsl_compiler.semantics.symbolic_formula import Formula
from gndsl_compiler.semantics.symbolic_logic import Guard

Kind = Literal["plain", "task and rule", "rounds"]

_COMMENT_WIDTH = 98
_WAYS_IN_ONE_PARAGRAPH = 6
_NOTES = {
    "hopeless": "Nothing satisfies this, so the first step fails.",
    "trivial": "Everything satisfies this, so the first step succeeds.",
    "task and rule": (
        "This is a task joined to a safety rule. The episode succeeds when the task is done,"
        " so the rule is checked only until then."
    ),
    "rounds": "This never ends, so the net is a continuing one. It pays 1 for each round.",
    "rule": (
        "This is only a safety rule: the net can fail, but never succeeds and pays nothing."
        " Give it `rewards` before you train on it."
    ),
}


class Task(NamedTuple):
    """The steps in `avoid` fail every branch, in every state."""

    name: str
    alphabet: Alphabet
    branches: Sequence[Monitor]
    kind: Kind
    avoid: Guard


def write(task: Task, heading: Sequence[str], notes: Sequence[str], tell: Tell) -> str:
    """The spec begins with `heading` and the notes, as comments. The notes are also told."""
    text = _Spec(task).text()
    notes = [*notes, *_notes(task)]
    for note in notes:
        tell(note)
    lines = [line.lstrip("# ") for line in (*heading, *notes)]
    wrapped = (part for line in lines for part in textwrap.wrap(line, _COMMENT_WIDTH))
    return "".join(f"{spec_text.comment(line)}\n" for line in wrapped) + text


def _notes(task: Task) -> Iterator[str]:
    first = task.branches[0]
    if first.hopeless:
        yield _NOTES["hopeless"]
    elif task.kind != "plain":
        yield _NOTES[task.kind]
    elif first.done_at_once(task.alphabet.logic.true):
        yield _NOTES["trivial"]
    elif not any(move.to == SUCCESS for moves in first.moves for move in moves):
        yield _NOTES["rule"]


class _Spec:
    def __init__(self, task: Task) -> None:
        self._task, self._alphabet = task, task.alphabet
        self._avoid = _net_avoid(task)
        self._names = UniqueNames(feature.name for feature in task.alphabet.space)
        self._happening: str | None = None
        self._meant_in_template: set[str] = set()
        self._read: set[int] = set()

    def text(self) -> str:
        task, avoid = self._task, self._avoid
        head = f"net {task.name}"
        if avoid.satisfiable():
            head += f" avoid {self._text(self._alphabet.formula(avoid, avoid))}"
        branches = [Ways(self._alphabet, monitor, avoid).of for monitor in task.branches]
        if len(branches) == 1:
            goals, flows = self._machine(branches[0], task.branches[0])
        else:
            goals, flows = self._concurrent(branches)
        return spec_text.paragraphs([head], self._space(), self._template(), goals, flows)

    def _space(self) -> list[str]:
        _, lines, _ = declarations(self._alphabet.space, None, None)
        for index in set(range(len(self._alphabet.space))) - self._read:
            lines[index + 1] += ignoring("unused")
        return lines

    def _template(self) -> list[str]:
        if self._happening is None:
            return []
        return [
            "# An event that can take a guard. An agent never sets out to achieve it.",
            *spec_text.block(
                f"goal {self._happening}(condition: bool)",
                [
                    f"event Happens when condition{ignoring(*self._meant_in_template)}",
                    "start -> Happens -> end",
                ],
            ),
        ]

    def _concurrent(self, branches: list[list[list[Way]]]) -> tuple[list[str], list[str]]:
        names, goals = [], []
        for states, monitor in zip(branches, self._task.branches, strict=True):
            if len(states) == len(states[0]) == 1:
                names.append(self._names(self._name(states[0][0])))
                goals.append(self._declaration(names[-1], states[0][0]))
            else:
                names.append(self._names(f"Part{len(names) + 1}"))
                inner, flows = self._machine(states, monitor)
                goals += spec_text.block(
                    f"goal {names[-1]}", [*inner, *[""] * ("" in inner), *flows]
                )
        flow = f"start -> {' & '.join(names)} -> end"
        if self._task.kind != "rounds":
            return goals, [flow]
        name = self._names("Round")
        return spec_text.block(f"goal {name} reward 1", [*goals, flow]), [
            f"start -> {name} -> {name}"
        ]

    def _machine(self, states: list[list[Way]], monitor: Monitor) -> tuple[list[str], list[str]]:
        """The goals and the flows. A large machine has a paragraph of both for each state."""
        ways = [(state, way) for state, own in enumerate(states) for way in own]
        # The plainest names go to the plainest goals.
        plainest = sorted(ways, key=lambda one: one[1].role == "Goal" and len(one[1].when.reads()))
        names = {(state, way): self._names(self._name(way)) for state, way in plainest}
        arriving = self._arriving(monitor)
        entering: dict[int | None, list[str]] = {0: ["start"]}
        leaving: dict[int | None, list[str]] = {}
        goals: dict[int | None, list[str]] = {}
        for state, way in ways:
            name = names[state, way]
            entering.setdefault(way.to, []).append(name)
            leaving.setdefault(state, []).append(name)
            # The linter would take these for mistakes, but `F(a & X a)` and `false` mean them.
            meant = ["dead-end"] * (way.to is None)
            meant += ["already-true"] * arriving[state].imp(self._alphabet.holds(way.when)).valid()
            goals.setdefault(state, []).append(self._declaration(name, way, meant))
        ending: dict[int | None, list[str]] = {SUCCESS: ["end"]} if SUCCESS in entering else {}
        if len(ways) <= _WAYS_IN_ONE_PARAGRAPH:
            lines = [line for own in goals.values() for line in own]
            return lines, list(spec_text.state_flows(entering, leaving | ending))
        lines = []
        for place, own in goals.items():
            lines += ["", *own, *spec_text.state_flows(entering, {place: leaving[place]})]
        return lines[1:], list(spec_text.state_flows(entering, ending))

    def _arriving(self, monitor: Monitor) -> list[Guard]:
        """For each state, the steps on which an episode may come to it."""
        logic = self._alphabet.logic
        arriving = [logic.true, *[logic.false] * (len(monitor.moves) - 1)]
        for state, moves in enumerate(monitor.moves):
            for move in moves:
                if move.to not in (SUCCESS, state):
                    arriving[move.to] |= move.guard
        return arriving

    def _declaration(self, name: str, way: Way, meant: Sequence[str] = ()) -> str:
        when = self._text(way.when)
        clauses = f" {way.guard.word} {self._text(way.guard.formula)}" if way.guard else ""
        clauses += " reward 1" * way.pays
        if way.role != "Goal" and way.guard:
            self._happening = self._happening or self._names("Event")
            self._meant_in_template.update(meant)
            return f"goal {name} = {self._happening}({when}){clauses}"
        keyword = "goal" if way.role == "Goal" else "event"
        return f"{keyword} {name} when {when}{clauses}{ignoring(*meant)}"

    def _text(self, formula: Formula) -> str:
        self._read.update(formula.reads())
        return self._alphabet.text(formula)

    def _name(self, way: Way) -> str:
        wanted = goal_name(way.when, self._alphabet.text) if way.role == "Goal" else way.role
        return spec_text.camel_case(wanted, "Goal")


def _net_avoid(task: Task) -> Guard:
    """What fails in every state, as far as that is simple to say."""
    logic = task.alphabet.logic
    fails = [guard for monitor in task.branches for guard in monitor.fails]
    if task.branches[0].hopeless:
        return logic.false
    if len(fails) == 1:
        return task.avoid
    common = reduce(operator.and_, fails)
    if len(set(fails)) == 1:
        return common
    literals = [literal for flag in logic.variables for literal in (flag, ~flag)]
    return reduce(operator.or_, (one for one in literals if one.imp(common).valid()), task.avoid)
