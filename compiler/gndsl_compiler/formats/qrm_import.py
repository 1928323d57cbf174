"""Reads gndsl's own `qrm` JSON, which may have been edited since it was written."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

from gndsl_compiler import limits
from gndsl_compiler.formats import FormatError, spec_text
from gndsl_compiler.formats.machine import Edge, Logic, Machine, check_size
from gndsl_compiler.formats.machine_spec import declarations
from gndsl_compiler.model import check_text
from gndsl_compiler.plan import Expr, Goal, show, walk
from gndsl_compiler.semantics.symbolic_logic import Guard
from gndsl_compiler.targets.automaton import MachineState, Transition
from gndsl_compiler.targets.qrm import RewardMachine

_LEAVES = ("const", "feature", "steps")


def read(text: str) -> Machine:
    model = RewardMachine.model_validate_json(text)
    check_size(sum(len(state.transitions) for state in model.states))
    _check_spelling(model)
    model = _type_checked(model)
    logic = Logic(model.propositions, model.space)
    if tuple(logic.propositions.exprs) != model.propositions:
        raise FormatError("the propositions must be distinct flags and comparisons")
    whens = [logic.propositions.guard(model.predicates[goal.when]) for goal in model.goals]
    states = {
        index: list(_edges(model, state, logic, whens))
        for index, state in enumerate(model.states)
        if state.status == "running"
    }
    return Machine(
        model.name,
        model.space,
        model.propositions,
        model.rewards,
        0,
        states,
        model.env,
        model.agent,
    )


def _check_spelling(model: RewardMachine) -> None:
    """Makes sure that each part can be written in a spec, and is only itself there."""
    step = model.rewards.step
    if model.step_reward != (None if step.op == "const" else step):
        raise FormatError("`step_reward` and `rewards.step` disagree")
    rewards = [one.reward for state in model.states for one in state.transitions]
    if not all(map(math.isfinite, (*rewards, model.rewards.end, model.rewards.fail))):
        raise FormatError("a reward is not a finite number")
    if not all(0 <= goal.when < len(model.predicates) for goal in model.goals):
        raise FormatError("a goal refers to a predicate that is not there")
    names = [model.name, *(model.env.args if model.env else ())]
    names += [name for feature in model.space for name in (feature.name, *feature.values)]
    points = [model.agent, *(goal.toward for goal in model.goals)]
    for expr in (
        *model.propositions,
        *model.predicates,
        step,
        *model.amounts,
        *filter(None, points),
    ):
        for part in walk(expr):
            if (part.op in _LEAVES) == bool(part.args) or (part.args and part.value is not None):
                raise FormatError(f"an expression `{part.op}` has the wrong operands")
            names += [] if part.name is None else [part.name]
    for name in dict.fromkeys(names):
        if not spec_text.is_name(name):
            raise FormatError(f"{name[:60]!r} is not a name")


def _type_checked(model: RewardMachine) -> RewardMachine:
    """The model with its expressions as the front end reads them, so that they are well typed."""
    conditions = [*model.propositions, *(model.predicates[goal.when] for goal in model.goals)]
    if len(conditions) >= limits.GOALS:
        raise FormatError(f"it has more than the limit of {limits.GOALS:,} goals and propositions")
    probe = spec_text.paragraphs(
        ["net Probe", "goal First when true", "start -> First"],
        *declarations(model.space, model.env, model.agent),
        [f"goal G{index} when {show(expr)}" for index, expr in enumerate(conditions)],
        [f"goal A{index} when true reward {show(one)}" for index, one in enumerate(model.amounts)],
        [f"rewards {{ step = {show(model.rewards.step)} }}"],
    )
    diagnostics, net, _, _ = check_text(probe)
    if net is None:
        first = diagnostics[0]
        raise FormatError(f"{first.message}, in `{first.source_line.strip()[:200]}`")
    checked: list[Expr] = [net.predicates[goal.when] for goal in net.goals[1:]][: len(conditions)]
    amounts = [goal.bonus for goal in net.goals[1 + len(conditions) :]]
    if None in amounts:
        raise FormatError("each of `amounts` must read a feature or `steps`")
    count = len(model.propositions)
    return model.model_copy(
        update={
            "propositions": tuple(checked[:count]),
            "predicates": tuple(checked[count:]),
            "amounts": tuple(amounts),
            "goals": tuple(replace(goal, when=index) for index, goal in enumerate(model.goals)),
            "rewards": replace(model.rewards, step=net.rewards.step),
        }
    )


def _edges(
    model: RewardMachine, state: MachineState, logic: Logic, whens: Sequence[Guard]
) -> Iterator[Edge]:
    left = logic.propositions.true
    # The plainest guards come first, which is the order in which a spec would offer them.
    for one in sorted(state.transitions, key=lambda one: len(one.formula.reads())):
        if (written := logic.text(one.formula)) != one.guard:
            raise FormatError(
                f"in state {state.name!r}, the guard {one.guard[:200]!r} differs from its"
                f" formula, which says `{written[:200]}`"
            )
        guard = logic.guard(one.formula)
        if (guard & ~left).satisfiable():
            raise FormatError(f"in state {state.name!r}, two transitions can apply at once")
        left &= ~guard
        achieved = [model.goals[goal] for goal in state.next if guard.imp(whens[goal]).valid()]
        yield _edge(model, one, achieved)
    if left.satisfiable():
        raise FormatError(f"in state {state.name!r}, there are steps that no transition takes")


def _edge(model: RewardMachine, transition: Transition, goals: Sequence[Goal]) -> Edge:
    """The edge, named after the next goals that hold whenever it is taken."""
    status = model.states[transition.to].status
    return Edge(
        transition.formula,
        transition.to if status == "running" else status,
        transition.reward,
        name=" and ".join(goal.name for goal in goals) or None,
        toward=goals[0].toward if goals else None,
        event=bool(goals) and all(goal.event for goal in goals),
        earns=tuple(model.amounts[index] for index in transition.earns),
    )
