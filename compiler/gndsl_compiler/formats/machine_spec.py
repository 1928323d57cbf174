"""Writes a reward machine as a spec.

Each transition becomes a goal, and each state the arcs from the goals that enter it to those that
leave it. Staying put needs no goal, and the usual way to fail becomes `avoid`.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from gndsl_compiler.diagnostics import Diagnostic
from gndsl_compiler.formats import FormatError, spec_text
from gndsl_compiler.formats.machine import Edge, Ending, Logic, Machine
from gndsl_compiler.formats.spec_text import IGNORE, UniqueNames, ignoring, number
from gndsl_compiler.limits import GOALS, SET_MEMBERS
from gndsl_compiler.model.build import DEFAULT_REWARDS
from gndsl_compiler.model.expressions import infer_toward
from gndsl_compiler.plan import Env, Expr, Feature, Rewards, show, walk
from gndsl_compiler.semantics.symbolic_formula import Formula, join
from gndsl_compiler.targets.rewards import SIGNIFICANT_DIGITS

Linter = Callable[[str], Iterable[Diagnostic]]

# A path with no arc out fails on arrival. Here that is meant, so the linter need not report it.
_FAILS_ON_PURPOSE = ignoring("dead-end")
_TIMING_NOTE = (
    "# The machine has transitions that `steps` or `prev` rule out. They are marked below."
)


class _Way(NamedTuple):
    """A goal or an event. States that have the same way out share it."""

    keyword: str
    name: str
    clauses: str
    to: int | Ending


class _State(NamedTuple):
    """The edges that need a goal, the steps on which `avoid` fails, and what `step` pays."""

    edges: list[Edge]
    avoid: Formula | None
    step: str | None


def write(machine: Machine, lint: Linter | None = None) -> str:
    """A machine takes `steps` and `prev` as free on each step, so it may have transitions that no
    episode takes. `lint` finds their goals, which are then marked as no mistake."""
    states = machine.states.items()
    moves = {edge for index, edges in states for edge in edges if edge.to not in (index, "failed")}
    if len(moves) > GOALS:
        raise FormatError(f"its transitions need more than the limit of {GOALS:,} goals")
    spec = _Spec(machine).text()
    timed = any(part.op in ("steps", "prev") for one in machine.propositions for part in walk(one))
    findings = lint(spec) if lint and timed else ()
    errors = sorted({(one.line, one.code) for one in findings if one.severity == "error"})
    lines = spec.split("\n")
    for at, code in errors:
        line = lines[at - 1]
        marked = line.endswith("]") and IGNORE in line
        lines[at - 1] = f"{line[:-1]}, {code}]" if marked else line + ignoring(code)
    return "\n".join([_TIMING_NOTE, "", *lines]) if errors else spec


def declarations(space: Sequence[Feature], env: Env | None, agent: Expr | None) -> list[list[str]]:
    """The `env` line, the goal space and the `let` for the agent, each if there is one."""
    features = []
    for one in space:
        kind = f"({', '.join(one.values)})" if one.type == "enum" else one.type
        kind = kind.replace("[]", f"[{one.most}]") if one.most != SET_MEMBERS else kind
        source = "" if one.fact == one.name else f" from {spec_text.quoted(one.fact)}"
        features.append(f"{one.name}: {kind}{source}")
    world = []
    if env:
        args = ", ".join(f"{key} = {spec_text.literal(value)}" for key, value in env.args.items())
        world = [f"env {spec_text.quoted(env.id)}" + (f" ({args})" if args else "")]
    named = [f"let agent = {show(agent)}"] if agent and show(agent) != "agent" else []
    return [world, spec_text.block("space", features), named]


class _Spec:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self._logic = Logic(machine.propositions, machine.space)
        self._states: dict[int, _State] = {}
        reached = [machine.start]
        for index in reached:
            if index not in self._states:
                state = self._states[index] = self._state(index)
                reached += [edge.to for edge in state.edges if isinstance(edge.to, int)]
        avoids = [state.avoid for state in self._states.values()]
        guards = {avoid and self._logic.guard(avoid) for avoid in avoids}
        self._net_avoid = avoids[0] if len(guards) == 1 else None

    def text(self) -> str:
        machine, unique = self._machine, UniqueNames()
        ways = {index: list(self._ways(index)) for index in self._states}
        names = dict.fromkeys((way for some in ways.values() for way in some), "")
        entering: dict[int | Ending, list[str]] = {machine.start: ["start"]}
        goals = []
        for way in names:
            name = names[way] = unique(way.name)
            entering.setdefault(way.to, []).append(name)
            note = _FAILS_ON_PURPOSE if way.to == "failed" else ""
            goals.append(f"{way.keyword} {name} {way.clauses}{note}")
        order = {way: position for position, way in enumerate(names)}
        leaving: dict[int | Ending, list[str]] = {
            index: [names[way] for way in sorted(set(some), key=order.__getitem__)]
            for index, some in ways.items()
        }
        if "succeeded" in entering:
            leaving["succeeded"] = ["end"]
        avoid = f" avoid {self._logic.text(self._net_avoid)}" if self._net_avoid else ""
        env, *space = declarations(machine.space, machine.env, machine.agent)
        return spec_text.paragraphs(
            [f"net {machine.name}{avoid}", *env],
            *space,
            _rewards(machine.rewards),
            goals,
            list(spec_text.state_flows(entering, leaving)),
        )

    def _state(self, index: int) -> _State:
        edges = self._logic.exclusive(self._machine.states.get(index, ()))
        step, edges = self._step(index, edges)
        plain = [edge for edge in edges if not self._own_reward(edge) and not edge.earns]
        failing = [edge for edge in plain if edge.to == "failed"]
        waiting = [edge for edge in plain if edge.to == index]
        goals = [edge for edge in edges if edge not in failing and edge not in waiting]
        # A path needs some way on, even where nothing more can happen.
        if not goals and not waiting:
            return _State(failing, None, step)
        avoid = join("or", (edge.formula for edge in failing)) if failing else None
        return _State(goals or waiting, avoid, step)

    def _step(self, index: int, edges: list[Edge]) -> tuple[str | None, list[Edge]]:
        """What a state earns on every step, or else while it waits, and its edges without that."""
        for amount in edges[0].earns:
            if all(amount in edge.earns for edge in edges):
                return show(amount), [_without(edge, amount) for edge in edges]
        for edge in edges:
            if edge.to == index and edge.earns:
                waits = edge.formula.expr(self._logic.propositions.exprs)
                step = show(Expr("mul", "float", (edge.earns[0], waits)))
                return step, [_without(one, edge.earns[0]) if one is edge else one for one in edges]
        return None, edges

    def _reward(self, edge: Edge) -> str | None:
        """A goal has one `reward`, and a sum would pay nothing where any part of it is absent."""
        own = self._own_reward(edge)
        terms = [*map(show, edge.earns), *[number(own)] * bool(own)]
        if terms[1:]:
            raise FormatError(
                f"one step pays both `{terms[0]}` and `{terms[1]}`,"
                " and a goal has only one `reward`"
            )
        return terms[0] if terms else None

    def _own_reward(self, edge: Edge) -> float:
        """What an edge pays beyond the net's `step`, `end` and `fail`."""
        rewards = self._machine.rewards
        shared = rewards.step.value or 0.0
        shared += {"succeeded": rewards.end, "failed": rewards.fail}.get(str(edge.to), 0.0)
        if not shared:
            return edge.reward
        if not math.isfinite(edge.reward - shared):
            raise FormatError("a reward is too large for a float")
        # Subtraction leaves noise in the last digits of the larger number.
        size = math.floor(math.log10(max(abs(edge.reward), abs(shared))))
        return round(edge.reward - shared, SIGNIFICANT_DIGITS + 1 - size)

    def _ways(self, index: int) -> Iterator[_Way]:
        logic, (edges, avoid, step) = self._logic, self._states[index]
        safe = ~logic.guard(avoid) if avoid else logic.propositions.true
        guarded = avoid is not None and self._net_avoid is None
        for edge in edges:
            when, reward = logic.shortened(edge.formula, safe), self._own_reward(edge)
            idle = edge.to == index and reward <= 0 and not edge.earns
            # An event takes no `avoid` of its own.
            event = not guarded and (edge.event or idle or edge.to == "failed")
            clauses = f"when {logic.text(when)}"
            inferred = infer_toward(when.expr(logic.propositions.exprs), self._machine.agent)
            if edge.toward and edge.toward != inferred and not event:
                clauses += f" toward {show(edge.toward)}"
            if avoid and guarded:
                clauses += f" avoid {logic.text(avoid)}"
            if step and edge is edges[0]:
                clauses += f" step {step}"
            if paid := self._reward(edge):
                clauses += f" reward {paid}"
            name = edge.name or (f"Stay{index}" if idle else goal_name(when, logic.text))
            name = "Fail" if edge.to == "failed" else spec_text.camel_case(name, "Goal")
            yield _Way("event" if event else "goal", name, clauses, edge.to)


def _without(edge: Edge, amount: Expr) -> Edge:
    at = edge.earns.index(amount)
    return replace(edge, earns=edge.earns[:at] + edge.earns[at + 1 :])


def goal_name(when: Formula, text: Callable[[Formula], str]) -> str:
    """What must hold, or failing that, the whole condition."""
    wanted = Formula(when.op, when.true) if when.true else when
    return text(wanted) if when.reads() else "Always"


def _rewards(rewards: Rewards) -> list[str]:
    values = {"end": number(rewards.end), "fail": number(rewards.fail), "step": show(rewards.step)}
    defaults = {key: number(value) for key, value in DEFAULT_REWARDS.items()}
    changed = [f"{key} = {value}" for key, value in values.items() if value != defaults[key]]
    return [f"rewards {{ {', '.join(changed)} }}"] if changed else []
