"""Rewards under which the best way to fail earns more than the best way to succeed."""

from collections.abc import Iterator

from gndsl_compiler.lint.analysis.loops import Return, best_returns
from gndsl_compiler.lint.analysis.pay import TOLERANCE, achieving
from gndsl_compiler.lint.subject import Finding, Rule, Subject
from gndsl_compiler.semantics.rule import FAILURE, SUCCESS


def check(subject: Subject) -> Iterator[Finding]:
    net, record, pay = subject.net, subject.behaviour.record, subject.pay
    rewards = net.rewards
    inverted = rewards.fail > rewards.end
    low, high = (0.0, 0.0) if inverted else pay.step
    if not record.succeeds or record.faulty() or high > 0:
        return
    if not inverted and not (record.exact and FAILURE in record.reached and pay.varies):
        return
    best = best_returns(
        record, lambda one: pay.own(one)[0] + low, lambda state: pay.waiting(state)[0] + low
    )
    hoped = best_returns(record, lambda one: pay.own(one)[1] + high)
    if best is None or hoped is None:
        return
    failures = [best[FAILURE]] if FAILURE in best else []
    if inverted:
        # An environment can end on any step, and that fails a net that is still running.
        running = (one for state, one in best.items() if state.status == "running")
        failures += [Return(value + rewards.fail, steps, trail) for value, steps, trail in running]
    failure = max(failures, key=lambda one: (one.value, -one.trail.length), default=None)
    success = hoped[SUCCESS].value
    # A goal that no witness achieved may lie on a better way to succeed.
    unplayed = (one for goal, one in enumerate(subject.plan.goals) if not record.achieves(goal))
    unknown = 0.0 if record.exact else sum(max(achieving(goal)[1], 0) for goal in unplayed)
    if failure and failure.value > success + unknown + TOLERANCE:
        how = "succeeding at most" if record.exact else "the best success that was played"
        message = f"failing can pay {failure.value:.6g}, and {how} {success:.6g}"
        if inverted and rewards.step.value != 0:
            message += ", apart from `step`"
        written = (net.spans.clauses.get(("", key)) for key in ("fail", "end", "step"))
        span = next(filter(None, written), net.spans.scopes[0])
        yield Finding(span, message + subject.shown(failure.trail), "lower `fail`, or raise `end`")


RULE = Rule("GN205", "paying-failure", "warning", "Failure pays more than success.", check)
