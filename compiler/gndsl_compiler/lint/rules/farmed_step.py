"""`step` rewards that an agent can collect for ever, without moving the net on.

The rule asks the solver for a world that stands still, or that goes back and forth between two
states, in which no goal is achieved, no guard is broken and the steps gain something. A plain
number may be a speed or an environment's own reward, which standing still does not earn, so the
gain must also hold with such numbers at 0.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from gndsl_compiler.lint.analysis.logic import Logic, number
from gndsl_compiler.lint.analysis.pay import bounds
from gndsl_compiler.lint.subject import Finding, Rule, Subject
from gndsl_compiler.plan import Expr, Variant, features_read, walk
from gndsl_compiler.semantics.rule import State
from gndsl_compiler.semantics.symbolic_clock import is_tracked, reads_the_world, turning_points

_FOR_EVER = 1_000_000
_TRIFLE = 1e-3
_STATES_PER_CLAUSE = 8
_MOST_QUESTIONS = 40
_OTHER = "'"
_HINT = (
    "pay once, with the `reward` of a goal or event, or pay for a change that can be "
    "taken back, as in `step = c - prev(c)`"
)


def check(subject: Subject) -> Iterator[Finding]:
    record = subject.behaviour.record
    if not record.succeeds or not any(bounds(one)[1] > 0 for one in subject.step_clauses.values()):
        return
    if any(not loop.goals for loop in subject.paying_loops):
        return
    tries: dict[str, int] = {}
    asked = 0
    for state, trail in record.nearest_states():
        steps = subject.steps_paid(state) if state.status == "running" else {}
        owners = [owner for owner, amount in steps.items() if bounds(amount)[1] > 0]
        owners = [owner for owner in owners if tries.get(owner, 0) < _STATES_PER_CLAUSE]
        if not owners:
            continue
        if (asked := asked + 1) > _MOST_QUESTIONS:
            return
        tries |= {owner: tries.get(owner, 0) + 1 for owner in owners}
        if _can_be_farmed(subject, state, _sum(steps.values())):
            owner = max(owners, key=lambda owner: bounds(_at_rest(steps[owner]))[1])
            tries |= dict.fromkeys(owners, _STATES_PER_CLAUSE)
            message = f"the `step` of {subject.owner(owner)} can be collected again and again"
            message += f", so putting off `end` pays more than finishing{subject.shown(trail)}"
            yield Finding(subject.net.spans.clauses[owner, "step"], message, _HINT)


def _can_be_farmed(subject: Subject, state: State, pay: Expr) -> bool:
    quiet = subject.shape.quiet(state)
    read = [pay, *(expr for expr, _ in quiet)]
    swings = any(part.op == "prev" for expr in read for part in walk(expr))
    names = {name for expr in read for name in features_read(expr)}
    space = [feature for feature in subject.plan.space if feature.name in names]
    space += [replace(feature, name=feature.name + _OTHER) for feature in space]
    flow = replace(subject.plan.flow, scopes=())
    rewards = replace(subject.plan.rewards, step=number(0))
    logic = Logic(Variant(tuple(space), (), (), rewards, flow))
    if (step := _last_quiet_step(subject, state, logic)) is None:
        return False
    sides = (False, True) if swings else (False,)
    # The steps until then must be enough to outweigh `end`.
    least = number(len(sides) * max(subject.plan.rewards.end, _TRIFLE) / step)
    wishes = [(_in_cycle(expr, side, step), wanted) for side in sides for expr, wanted in quiet]
    for gain in dict.fromkeys([pay, _at_rest(pay)]):
        lap = _sum([_in_cycle(gain, side, step) for side in sides])
        wishes.insert(0, (Expr("gt", "bool", (lap, least)), True))
    return logic.possible(wishes) == "possible"


def _sum(terms: Iterable[Expr]) -> Expr:
    return Expr("add", "float", (*terms, number(0)))


def _last_quiet_step(subject: Subject, state: State, logic: Logic) -> int | None:
    """How long the clock lets an episode stay in a state, from the first time that it is there."""
    quiet = subject.shape.quiet(state)
    if not any(part.op == "steps" for expr, _ in quiet for part in walk(expr)):
        return _FOR_EVER
    if not all(is_tracked(part) for expr, _ in quiet for part in walk(expr) if _is_timer(part)):
        return None
    moves = subject.behaviour.record.all_moves()
    arrivals = [move.since for move in moves if move.outcome.state == state]
    first = 1 if state == subject.shape.rule.start else int(min(arrivals)) + 1
    turns = [turn for turn in turning_points(expr for expr, _ in quiet) if turn > first]

    def is_quiet(step: int) -> bool:
        wishes = [(_in_cycle(expr, False, step), wanted) for expr, wanted in quiet]
        return logic.possible(wishes) == "possible"

    return max(takewhile(is_quiet, [first, *turns[:_MOST_QUESTIONS], _FOR_EVER]), default=None)


def _is_timer(expr: Expr) -> bool:
    return expr.type == "bool" and not reads_the_world(expr)


def _in_cycle(expr: Expr, other: bool, step: int) -> Expr:
    """The expression in one of two states that alternate, each the other's `prev`."""
    if expr.op == "feature":
        return replace(expr, name=f"{expr.name}{_OTHER * other}")
    if expr.op == "steps":
        return number(step)
    if expr.op == "prev":
        return _in_cycle(expr.args[0], not other, step)
    return replace(expr, args=tuple(_in_cycle(arg, other, step) for arg in expr.args))


def _at_rest(pay: Expr) -> Expr:
    """With each plain number at 0, but for those that are compared, or whose change is clipped."""
    if pay.op == "feature":
        return number(0) if pay.type in ("int", "float") else pay
    clips = pay.op in ("abs", "min", "max") and any(part.op == "prev" for part in walk(pay))
    if pay.op == "number" or clips:
        return pay
    return replace(pay, args=tuple(map(_at_rest, pay.args)))


RULE = Rule("GN207", "farmed-step", "warning", "A `step` reward can be collected for ever.", check)
