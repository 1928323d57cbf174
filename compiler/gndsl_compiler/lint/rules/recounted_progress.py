"""Goals that count the rises of a number, which an agent can lower and raise again."""

from collections.abc import Iterator
from dataclasses import replace

from gndsl_compiler.lint.analysis.logic import Logic
from gndsl_compiler.lint.analysis.pay import achieving
from gndsl_compiler.lint.subject import Finding, Rule, Subject
from gndsl_compiler.plan import Expr, features_read, show, walk

_GOALS_TRIED = 4


def check(subject: Subject) -> Iterator[Finding]:
    plan, record = subject.plan, subject.behaviour.record
    counters: dict[Expr, list[int]] = {}
    for index, one in enumerate(plan.goals):
        if record.achieves(index) and not (one.event and achieving(one)[1] <= 0):
            for change in _changes(plan.predicates[one.when]):
                counters.setdefault(change, []).append(index)
    for change, goals in counters.items():
        for goal in goals[:_GOALS_TRIED]:
            if _is_counted_again(subject, goal, goals) and _can_be_undone(subject, change, goal):
                written = subject.net.predicates[plan.goals[goal].when]
                shown = show(next(_changes(written), written))
                message = (
                    f"{subject.name(goal)} counts each step with `{shown}`, "
                    "which can be undone at no cost and counted again"
                )
                hint = (
                    "ask for the total, as in `when count(open_doors) >= 5` or `when opened >= 5`, "
                    "or close the goal with `avoid` when progress is undone"
                )
                yield Finding(subject.net.spans.goals[goal], message, hint)
                break


def _changes(predicate: Expr) -> Iterator[Expr]:
    """The comparisons that a predicate needs, of a number with what it was a step before."""
    if predicate.op in ("and", "or"):
        for arg in predicate.args:
            yield from _changes(arg)
    elif predicate.op in ("lt", "gt", "eq", "le", "ge") and predicate.args[0].type in (
        "int",
        "float",
    ):
        past = {name for p in walk(predicate) if p.op == "prev" for name in features_read(p)}
        if past & _read_now(predicate):
            yield predicate


def _read_now(expr: Expr) -> set[str]:
    if expr.op in ("feature", "prev"):
        return {expr.name} if expr.name else set()
    return {name for arg in expr.args for name in _read_now(arg)}


def _is_counted_again(subject: Subject, goal: int, goals: list[int]) -> bool:
    """Whether one of these can follow the goal. The goal itself counts only if it pays."""
    shape, own = subject.shape, subject.plan.goals[goal]
    pays = shape.has_loop and achieving(own)[1] > 0
    again = {subject.plan.goals[other].after for other in goals if other != goal or pays}
    return bool(again) and not again.isdisjoint(shape.downstream(shape.onward[own.after]))


def _can_be_undone(subject: Subject, change: Expr, goal: int) -> bool:
    """Whether the change can be reversed after the goal, with no guard or setback to answer it."""
    record, shape = subject.behaviour.record, subject.shape
    undo = _reversed(change)
    moves = (move for move in record.all_moves() if goal in move.outcome.achieved)
    state = next((move.outcome.state for move in moves if move.outcome.state.paths), None)
    if state is None:
        return False
    steps = subject.steps_paid(state).values()
    if any(part.op == "prev" for amount in steps for part in walk(amount)):
        return False  # a `step` may well charge for it
    wishes = [(undo, True), (change, False), *shape.quiet(state)]
    return Logic(subject.plan, [undo]).possible(wishes) == "possible"


def _reversed(expr: Expr) -> Expr:
    """With this step and the one before exchanged."""
    if expr.op == "prev":
        return expr.args[0]
    if expr.op == "feature":
        return Expr("prev", expr.type, (expr,))
    return replace(expr, args=tuple(map(_reversed, expr.args)))


RULE = Rule(
    "GN209", "recounted-progress", "warning", "Progress can be undone and counted again.", check
)
