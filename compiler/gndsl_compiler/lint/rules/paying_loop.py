"""Loops that gain on each lap, so that enough laps outweigh `end`."""

from collections.abc import Iterator

from gndsl_compiler.lint.analysis.pay import bounds
from gndsl_compiler.lint.subject import Finding, Rule, Subject


def check(subject: Subject) -> Iterator[Finding]:
    net = subject.net
    for loop in subject.paying_loops:
        pay = loop.pay(subject.pay.least)
        shown = subject.shown(loop.way_in.then(tuple(loop.goals)))
        if loop.blamed is not None:
            message = (
                f"the loop {subject.sequence(loop.goals)} pays {pay:.6g} on each lap, "
                f"so repeating it pays more than finishing{shown}"
            )
            hint = "take the reward back within the loop, as with a negative `reward` on a setback"
            yield Finding(net.spans.goals[loop.blamed], message, hint)
        else:
            steps = subject.steps_paid(loop.lap[0].state)
            owner = max(steps, key=lambda owner: bounds(steps[owner]))
            message = f"each step pays {pay / len(loop.lap):.6g}"
            message += f" while `{owner}` is next" if owner else ""
            message += f", so putting off `end` pays more than finishing{shown}"
            yield Finding(net.spans.clauses[owner, "step"], message, "make `step` 0 or less")


RULE = Rule("GN204", "paying-loop", "warning", "A loop pays more than finishing.", check)
