"""Costs under which giving up pays more than a success of a plausible length.

GN205 takes each goal to be one step away. Here each takes `PACE` steps, while a guard can be broken
at once.
"""

from collections.abc import Iterator

from gndsl_compiler.lint.analysis.deadlines import necessary_goals
from gndsl_compiler.lint.analysis.loops import Return, best_returns
from gndsl_compiler.lint.analysis.pay import TOLERANCE, bounds
from gndsl_compiler.lint.analysis.record import Trail
from gndsl_compiler.lint.rules import paying_failure
from gndsl_compiler.lint.subject import Finding, Rule, Subject
from gndsl_compiler.semantics.rule import FAILURE, SUCCESS, State
from gndsl_compiler.semantics.symbolic_clock import turning_points

PACE = 20


def check(subject: Subject) -> Iterator[Finding]:
    record, pay, cost = subject.behaviour.record, subject.pay, subject.pay.step[1]
    costs = {owner: bounds(amount)[1] for owner, amount in subject.step_clauses.items()}
    owner = min(costs, key=costs.__getitem__)
    if costs[owner] >= 0 or max(costs.values()) > 0 or record.faulty() or subject.paying_loops:
        return
    if not record.succeeds or FAILURE not in record.reached or any(paying_failure.check(subject)):
        return

    def wait(state: State) -> float:
        return pay.waiting(state)[1] + cost

    failing = best_returns(record, lambda one: pay.own(one)[0] + cost, wait, PACE) or {}
    success: Return | None = _at_best(subject)
    if record.exact:
        hoped = best_returns(record, lambda one: pay.own(one)[1] + cost, wait, PACE) or {}
        success = hoped.get(SUCCESS)
    if success and (failure := failing.get(FAILURE)) and failure.value > success.value + TOLERANCE:
        message = (
            f"failing early pays {failure.value:.6g}, and a success that takes "
            f"{success.steps:.0f} steps only {success.value:.6g}{subject.shown(failure.trail)}"
        )
        hint = "set `fail` below what the steps of a long episode cost, or make `step` cost less"
        yield Finding(subject.net.spans.clauses[owner, "step"], message, hint)


def _at_best(subject: Subject) -> Return:
    """A bound from the flows alone, where the record may lack the best way to succeed."""
    shape, pay = subject.shape, subject.pay
    shortest = shape.distances([shape.end]).get(shape.start, 0)
    steps = PACE * max(shortest, necessary_goals(shape).get(shape.end, 0).bit_count())
    steps = min([steps, *turning_points(shape.plan.predicates)[-1:]])
    return Return(shape.plan.rewards.end + pay.most_gained() + steps * pay.step[1], steps, Trail())


RULE = Rule(
    "GN208", "early-failure", "warning", "A cost makes failing early pay more than success.", check
)
