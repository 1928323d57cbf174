"""States in which no goal is next: every path waits to synchronise, or has stopped."""

from collections.abc import Iterator

from gndsl_compiler.lint.analysis.record import Trail
from gndsl_compiler.lint.subject import Finding, Rule, Subject, listed
from gndsl_compiler.semantics.rule import State


def check(subject: Subject) -> Iterator[Finding]:
    syncs, waits = subject.net.flow.syncs, subject.shape.rule.waits
    told: set[int] = set()
    for state, trail in subject.behaviour.record.deadlocks():
        if not state.paths:
            yield from () if subject.follows_fault(trail) else _run_out(subject, state, trail)
            continue
        waited = list(dict.fromkeys(sync for place in state.paths for sync in waits[place]))
        if not told.isdisjoint(waited) or subject.follows_fault(trail):
            continue
        # A synchronisation that only waits for another stuck one is not the cause.
        behind = {sync: subject.shape.downstream([syncs[sync].after]) for sync in waited}
        cause = min(
            waited, key=lambda sync: sum(syncs[sync].after in one for one in behind.values())
        )
        told.add(cause)
        missing = [one for one in syncs[cause].branches if set(one).isdisjoint(state.paths)]
        names = listed([" or ".join(map(subject.place, branch)) for branch in missing])
        message = f"this synchronisation can deadlock: it waits for {names}, and no path can move"
        hint = "start its branches together with `&`, or merge alternatives with `|`"
        yield Finding(subject.net.spans.syncs[cause], message + subject.shown(trail), hint)


def _run_out(subject: Subject, state: State, trail: Trail) -> Iterator[Finding]:
    """Every path has stopped at a goal that a list names, and `end` is still to be reached."""
    net, done = subject.net, state.done
    for gate, span in zip(net.flow.gates, net.spans.gates, strict=True):
        # What has a list of its own is not the cause, and nor is a composite that has finished.
        missing = [need for need in gate.needs if not done >> need & 1]
        missing = [need for need in missing if need not in subject.shape.needs]
        scope = net.flow.places[gate.place].scope
        running = not scope or done & subject.shape.rule.gates.within[scope]
        if missing and running and not gate.optional:
            names = listed(list(map(subject.place, missing)))
            message = f"this list can wait for ever: it needs {names}, and no goal is next"
            hint = "name only goals that every way through the flows achieves"
            yield Finding(span, message + subject.shown(trail), hint)
            return
    goals = [goal for goal in trail.goals() if net.goals[goal].after not in subject.shape.needs]
    message = "every path can stop short of `end`, and then no goal is next"
    hint = "add an arc from where the flow stops to another goal or to `end`"
    span = net.spans.goals[goals[-1]] if goals else net.spans.scopes[0]
    yield Finding(span, message + subject.shown(trail), hint)


RULE = Rule("GN103", "deadlock", "error", "A synchronisation can wait for ever.", check)
