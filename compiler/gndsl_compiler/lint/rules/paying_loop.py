"""Loops that gain on each lap, so that enough laps outweigh `end`."""

from collections.abc import Iterator

from gndsl_compiler.lint.analysis.loops import paying_loops
from gndsl_compiler.lint.subject import Finding, Rule, Subject


def check(subject: Subject) -> Iterator[Finding]:
    net, record = subject.net, subject.behaviour.record
    step = subject.pay.step[0]
    if not record.succeeds or not (step > 0 or subject.shape.has_loop):
        return
    for loop in paying_loops(record, subject.pay.least):
        pay = loop.pay(subject.pay.least)
        laps = min(move.until for move in loop.lap) / len(loop.lap)
        if pay * laps <= net.rewards.end:
            continue  # a deadline comes first
        shown = subject.shown(loop.way_in.then(tuple(loop.goals)))
        if step > 0:
            message = f"each step pays {step:.6g}, so putting off `end` pays more than finishing"
            yield Finding(net.spans.clauses["", "step"], message + shown, "make `step` 0 or less")
        else:
            best = max(loop.goals, key=lambda goal: net.goals[goal].reward)
            message = (
                f"the loop {subject.sequence(loop.goals)} pays {pay:.6g} on each lap, "
                f"so repeating it pays more than finishing{shown}"
            )
            hint = "take the reward back within the loop, as with a negative `reward` on a setback"
            yield Finding(net.spans.goals[best], message, hint)


RULE = Rule("GN204", "paying-loop", "warning", "A loop pays more than finishing.", check)
