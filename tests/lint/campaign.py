"""Seeds faults in small correct specs, and compares the linter with the brute-force judge.

For a longer campaign than the tests run: python -m tests.lint.campaign FIRST_SEED LAST_SEED
"""

import copy
import math
import random
import sys
from collections import Counter
from unittest import mock

from gndsl_compiler.lint import lint_checked
from gndsl_compiler.lint.analysis import behaviour
from gndsl_compiler.model import check_text
from tests.lint.judge import Judge, declarations
from tests.support.random_nets import mutant, random_spec, to_text

FAULTS = {
    "GN102": "dead end",
    "GN103": "deadlock",
    "GN104": "two paths",
    "GN105": "stranded",
    "GN106": "two outcomes",
}
WARNINGS = {
    "GN201": "endless loop",
    "GN203": "already true",
    "GN204": "paying loop",
    "GN205": "paying failure",
    "GN207": "farmed step",
}
MUTANTS_PER_SPEC = 8
SLIPS_PER_SPEC = 3


def original(seed):
    """A third have arithmetic or a set, half have `after`, and some have amounts."""
    rng = random.Random(f"kind {seed}")
    new = {"after": seed % 2 == 1, "amounts": rng.random() < 0.3}
    spec = random_spec(seed, size=5, flags=3, arithmetic=seed % 3 == 0, **new)
    if spec.numbers and rng.random() < 0.4:
        spec.numbers, spec.points, spec.sets = [], ["agent"], ["coins"]
        for goal in declarations(spec.root):
            for word in ("when", "avoid", "keep", "reward", "step"):
                setattr(goal, word, _about_a_set(getattr(goal, word), rng))
    return spec


def _about_a_set(expr, rng):
    """With the number `n` replaced by what can be asked of the set `coins`."""
    if not isinstance(expr, tuple):
        return ("count", "coins") if expr == "n" else expr
    others = [("at", "agent", sign, "coins") for sign in ("==", "!=")]
    others += [("near", "coins", "agent", 1.5), ("exists", "coins")]
    if expr[:2] == ("compare", "n") and rng.random() < 0.7:
        return rng.choice(others)
    return tuple(_about_a_set(part, rng) for part in expr)


def seeded_fault(spec, seed):
    rng, spec = random.Random(seed), copy.deepcopy(spec)
    scope = rng.choice([goal for goal in declarations(spec.root) if goal.goals])
    names = [goal.name for goal in scope.goals]
    atomic = [goal for goal in declarations(spec.root) if goal.when]
    goal, other, roll = rng.choice(atomic), rng.choice(atomic), rng.random()
    if roll < 0.1:
        return mutant(spec, seed)
    if roll < 0.35:
        word = rng.choice(["when", "avoid", "keep"])
        deadline = ("compare", "steps", ">", rng.randint(1, 3))
        options = [other.when, ("not", other.when), ("and", goal.when, ("not", other.when))]
        target = goal if word == "when" else rng.choice([scope, scope if goal.event else goal])
        setattr(target, word, rng.choice([*options, deadline]))
    elif (scope.end_after or any(one.after for one in scope.goals)) and rng.random() < 0.6:
        lists = [one for one in (scope.end_after, *(goal.after for goal in scope.goals)) if one]
        changed = rng.choice(lists)
        changed[:] = [
            *(changed if "start" not in changed and roll < 0.7 else ()),
            rng.choice(names),
        ]
    elif not scope.flows:
        scope.flows.append(("->", ["start", rng.choice(names)]))
    elif roll < 0.42:
        scope.flows.remove(rng.choice(scope.flows))
    elif roll < 0.62:
        ends = [rng.choice(["start", *names, *names]), rng.choice(["end", *names, *names])]
        if len(names) > 1 and rng.random() < 0.4:
            ends[rng.randrange(2)] = ("&", rng.sample(names, 2))
        scope.flows.append(("->", ends))
    else:
        line = rng.randrange(len(scope.flows))
        scope.flows[line] = _changed(scope.flows[line], names, rng)
    return spec


def seeded_slip(spec, seed, of_the_net=False):
    """A change to the rewards, or to when a goal holds, which leaves the flows as they are."""
    rng, spec = random.Random(seed), copy.deepcopy(spec)
    scope = rng.choice([goal for goal in declarations(spec.root) if goal.goals])
    atomic = [goal for goal in scope.goals if goal.when]
    roll = 1 if of_the_net else rng.random()
    if roll < 0.3 and len(atomic) > 1:
        earlier, later = sorted(rng.sample(atomic, 2), key=atomic.index)
        later.when = ("and", later.when, earlier.when)
    elif roll < 0.5 and atomic:
        for goal in rng.choices(atomic, k=2):
            word = "when" if goal.event else rng.choice(["when", "avoid"])
            setattr(goal, word, ("compare", "steps % 2", "==", rng.randrange(2)))
    elif roll < 0.7:
        rng.choice(scope.goals).reward = rng.choice([3, -3])
    elif roll < 0.76:
        rng.choice(scope.goals).step = rng.choice([0.25, -1, ("times", 0.5, ("flag", "a"))])
    else:
        spec.fail, spec.step = rng.choice([0, 0, 2]), rng.choice([0, -1, -1, 0.125])
        if spec.step < 0:  # a cost favours failing only if there is a way to fail
            spec.end, spec.root.avoid = 0, spec.root.avoid or ("and", ("flag", "a"), ("flag", "c"))
    return spec


def _changed(flow, names, rng):
    if isinstance(flow, str) or flow[0] == "*":
        return rng.choice(names)
    kind, items = flow[0], list(flow[1])
    at = rng.randrange(len(items))
    if kind != "->" and rng.random() < 0.5:
        return (rng.choice([other for other in ("|", "&", "->") if other != kind]), items)
    if len(items) > 2 and rng.random() < 0.3:
        del items[at]
    else:
        items[at] = _changed(items[at], names, rng)
    return (kind, items)


def is_broken(found):
    """A goal that no flow names, or that is always pre-empted, is unreachable, yet a warning."""
    return any(one.severity == "error" or "never used in a flow" in one.message for one in found)


def disagreement(judge, found, exact):
    """Unless `exact`, the linter may leave a question open, and may miss what the docs say."""
    codes = {one.code for one in found}
    if "GN301" in codes and exact:
        return "not proved"
    if is_broken(found) and not judge.errors:
        return "false error"
    if judge.errors and not is_broken(found) and not codes & {"GN202", "GN301"}:
        return "missed error"
    for code, fault in FAULTS.items():
        # What lies behind one fault depends on how an interpreter recovers from it.
        if exact and judge.errors == {fault} and not codes & {"GN107", "GN108"}:
            lengths = [one.message.count(" -> ") for one in found if one.code == code]
            # Of two paths on one goal, the judge's interpreter lets the second go on in that step.
            excess = min(lengths, default=math.inf) - judge.shortest[fault]
            if excess > 0 or (excess < 0 and fault != "two paths"):
                return f"no shortest {fault}"
    for code, warning in () if judge.errors else WARNINGS.items():
        if code in codes and warning not in judge.allowed:
            return f"false {warning}"
        excused = not exact and (code in ("GN201", "GN205") or "GN301" in codes)
        excused |= code == "GN207" and ("GN204" in codes or not exact)
        excused |= not exact and code == "GN204" and ("GN207" in codes or judge.pays_by_step)
        excused |= code == "GN201" and "GN202" in codes  # the cause is reported in its place
        if warning in judge.warnings and code not in codes and not excused:
            return f"missed {warning}"
    # Each copy of a repeated goal has the one declaration, and so the one finding.
    named = {_declared(one.message.split("`")[1]) for one in found if one.code == "GN202"}
    # The linter looks on past a goal with an impossible predicate, where the judge stops.
    same_reach = judge.errors <= {"unreachable"} and not codes & {"GN107", "GN108"}
    if same_reach and not named <= set(map(_declared, judge.untaken)):
        return "false pre-emption"
    if exact and not is_broken(found) and not named >= set(map(_declared, judge.pre_empted)):
        return "missed pre-emption"
    return None


def _declared(name):
    return name.rpartition(".")[2].partition("[")[0]


def campaign(seeds):
    """Counts the verdicts, and lists the disagreements."""
    counts, wrong = Counter(), []
    for seed in seeds:
        spec = original(seed)
        judge = Judge(spec)
        cases = [(spec, judge)]
        if not judge.errors:
            cases += [(seeded_fault(spec, f"{seed} {n}"), None) for n in range(MUTANTS_PER_SPEC)]
            cases += [(seeded_slip(spec, f"{seed} {n}"), None) for n in range(SLIPS_PER_SPEC)]
            cases.append((seeded_slip(spec, seed, of_the_net=True), None))
        for case, judge in cases:
            text = to_text(case)
            checked = check_text(text)
            if checked.diagnostics:
                counts["refused by the front end"] += 1
                continue
            judge = judge or Judge(case)
            kind = "originals" if case is spec else "mutants"
            counts[f"{'broken' if judge.errors else 'sound'} {kind}"] += 1
            counts.update(judge.errors | judge.warnings)
            counts.update(f"with {word}" for word in ("after", "coins") if f" {word}" in text)
            counts["with amounts"] += judge.pays_by_step
            counts["pre-empted"] += bool(judge.pre_empted)
            results = {True: lint_checked(checked)}
            # A net too large to list is checked another way, which must not be wrong either.
            with mock.patch.object(behaviour, "_whole", return_value=None):
                results[False] = lint_checked(checked)
            counts["left open without listing"] += "GN301" in {one.code for one in results[False]}
            for exact, found in results.items():
                if problem := disagreement(judge, found, exact):
                    said = "\n".join(f"{one.code} {one.message}" for one in found)
                    wrong.append(f"seed {seed}, {exact=}: {problem}\n{judge.errors}\n{text}{said}")
    return counts, wrong


if __name__ == "__main__":
    counts, wrong = campaign(range(int(sys.argv[1]), int(sys.argv[2])))
    print(*wrong, dict(counts), f"{len(wrong)} disagreements", sep="\n\n")
    sys.exit(bool(wrong))
