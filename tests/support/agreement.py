"""Checks that every way of running a random spec agrees with the oracle, and that `diff` is right.

Run `python -m tests.support.agreement FIRST LAST` for a longer campaign than the tests have.
"""

import copy
import itertools
import sys
from collections import Counter

import numpy as np
import pytest

from gndsl.worlds.facts import Fact, Labelling
from gndsl_compiler.diff import Alike, Different, compare
from gndsl_compiler.model import parse_net
from gndsl_compiler.semantics.batch import BatchRule
from gndsl_compiler.targets import compile_net
from tests.support.oracle import Oracle
from tests.support.random_nets import every_step, mutant, random_spec, random_trace, to_text

STATUSES = ("running", "succeeded", "failed")


def rows_of(spec, net, batch, steps):
    """The steps as training stores them, from an environment that shows nothing at reset."""
    now = {}
    labelling = Labelling(net.space, lambda fact: Fact(lambda: now.get(fact)))
    rows = [batch.first_rows(np.array([labelling()]))]
    for step in steps:
        now.update(step)
        features = np.array([labelling()])
        rows.append(batch.next_rows(rows[-1], features))
        if len(rows) == 2 and not spec.sets:  # a trace has no reset, so `prev(steps < 2)` is false
            rows[1] = np.hstack([features, [net.stepper.first_history]])
    return rows[1:]


def run_machine(machine, batch, rows):
    """The transition, reward and status of each step, from the model and the rows alone."""
    truth = [batch.function(expr)(rows) for expr in machine.propositions]
    amounts = [np.nan_to_num(batch.function(expr)(rows)) for expr in machine.amounts]
    extra = batch.function(machine.step_reward)(rows) if machine.step_reward else [0] * len(rows)
    state = 0
    for index in range(len(rows)):
        transition = machine.transition(state, lambda p, index=index: truth[p][index])
        state = transition.to
        earned = sum(amounts[amount][index] for amount in transition.earns)
        yield transition, transition.reward + earned + extra[index], machine.states[state].status


def check_traces(spec, traces):
    """Returns how many steps were compared."""
    net, oracle = parse_net(to_text(spec)), Oracle(spec)
    plan, machine, mdp = (
        (model := compile_net(net, target)).model_validate_json(model.to_json())
        for target in ("gnet", "qrm", "daqn")
    )
    batch, steps = BatchRule(plan), 0
    for trace in traces:
        expected = oracle.run(trace)
        rows = rows_of(spec, net, batch, trace[: len(expected)])
        progress, state = net.start(), np.array([batch.start])
        runs = [run_machine(model, batch, np.vstack(rows)) for model in (machine, mdp)]
        for wanted, step, row, paid, moved in zip(expected, trace, rows, *runs, strict=False):
            # Only distances round, so only their sums depend on the order.
            verdict = pytest.approx(wanted.reward, 0, 1e-12 * bool(spec.sets)), wanted.status
            scalar, batched = progress.step(step), batch.step(state, row)
            state = batched.state
            assert (scalar.reward, scalar.status) == verdict
            assert (batched.reward[0], STATUSES[batched.status[0]]) == verdict
            assert paid[1:] == verdict
            assert moved[1:] == verdict
            assert _bare(scalar.achieved) == _bare(wanted.achieved)
            assert _bare(scalar.next) == _bare(map(".".join, oracle.next_goals(wanted.paths)))
            names = np.array([goal.name for goal in plan.goals])
            assert names[batched.achieved[0]].tolist() == scalar.achieved
            assert names[batch.next_goals(state)[0]].tolist() == scalar.next
            assert [mdp.goals[goal].name for goal in moved[0].achieved] == scalar.achieved
            assert [mdp.goals[goal].name for goal in mdp.states[moved[0].to].next] == scalar.next
            steps += 1
    return steps


def _bare(names):
    """The innermost names, without the numbers of repetitions."""
    return [name.rpartition(".")[2].partition("[")[0] for name in names]


def check_every_trace(spec):
    """For a spec of flags: follows every step from every reachable state. Returns the count."""
    net, oracle = parse_net(to_text(spec)), Oracle(spec)
    models = [compile_net(net, target) for target in ("qrm", "daqn")]
    stepper, queue = net.stepper, [(oracle.start(), net.stepper.rule.start, 0, 0)]
    seen, steps = set(queue), every_step(spec)
    amounts = {amount: BatchRule(net).function(amount) for amount in models[0].amounts}
    for paths, state, *numbers in queue:
        for step in steps:
            wanted, row = oracle.step(paths, [step]), [float(value) for value in step.values()]
            move, extra = stepper.move(state, row), stepper.step_reward(row)
            verdict = wanted.reward, wanted.status
            earned = sum(read(row) for read in move.earns)
            assert (move.reward + earned, move.state.status) == verdict
            following = [wanted.paths, move.state]
            for model, number in zip(models, numbers, strict=True):
                truth = [step[proposition.name] for proposition in model.propositions]
                way = model.transition(number, truth.__getitem__)
                paid = way.reward + (extra if model.step_reward else 0)
                paid += sum(
                    amounts[model.amounts[index]](np.array([row]))[0] for index in way.earns
                )
                assert (paid, model.states[way.to].status) == verdict
                following.append(way.to)
            if wanted.status == "running" and tuple(following) not in seen:
                seen.add(tuple(following))
                queue.append(tuple(following))
    return len(queue) * len(steps)


def check_machine(machine):
    """Deterministic, complete, reachable and minimal, by listing every assignment."""
    letters = list(itertools.product((False, True), repeat=len(machine.propositions)))
    table = []
    for state in machine.states:
        table.append([])
        for letter in letters if state.status == "running" else ():
            (only,) = (one for one in state.transitions if one.formula.holds(letter.__getitem__))
            table[-1].append(only)
        assert set(table[-1]) == set(state.transitions)
    reached = [0]
    for number in reached:
        reached += {one.to for one in table[number]}.difference(reached)
    assert len(reached) == len({state.name for state in machine.states}) == len(table)
    classes = [state.status for state in machine.states]
    while True:
        ids = {}
        keys = [
            (mine, *((one.reward, tuple(sorted(one.earns)), classes[one.to]) for one in row))
            for mine, row in zip(classes, table, strict=True)
        ]
        finer = [ids.setdefault(key, len(ids)) for key in keys]
        if len(ids) == len(set(classes)):
            break
        classes = finer
    assert len(ids) == len(table)


def _a_step_later(spec):
    """The spec for traces whose first line is the reset, which `steps` must not count."""

    def later(part):
        if not isinstance(part, tuple):
            return part
        return (
            (*part[:3], part[3] + 1) if part[:2] == ("compare", "steps") else (*map(later, part),)
        )

    spec = copy.deepcopy(spec)
    for goal in (goals := [spec.root]):
        goal.when, goal.avoid, goal.keep = map(later, (goal.when, goal.avoid, goal.keep))
        goals += goal.goals
    return spec


def shortest_difference(old, new, reset=False):
    """The lines in a shortest trace on which the oracle tells two specs apart, or None."""
    if reset and not old.numbers:  # such a spec has no `prev`
        return None
    oracles, steps = [Oracle(_a_step_later(s) if reset else s) for s in (old, new)], every_step(old)
    pasts = [[step] for step in steps] if reset else [[]]
    layer = dict(enumerate(([oracle.start() for oracle in oracles], past) for past in pasts))
    seen = set()
    while layer:
        following = {}
        for paths, history in layer.values():
            for step in steps:
                trace = [*history, step]
                ours, theirs = (o.step(p, trace) for o, p in zip(oracles, paths, strict=True))
                if (ours.reward, ours.status) != (theirs.reward, theirs.status):
                    return len(trace)
                # Generated predicates look back one step, and compare `steps` with at most 3.
                past = (min(len(trace), 6), *step.values()) if old.numbers else ()
                key = ours.paths, theirs.paths, past
                if ours.status == "running" and key not in seen:
                    seen.add(key)
                    following[key] = [ours.paths, theirs.paths], trace
        layer = following
    return None


def check_diff(old, new):
    """Returns the length of the trace that tells them apart, or None."""
    result = compare(parse_net(to_text(old)), parse_net(to_text(new, prefix="Other")))
    length = shortest_difference(old, new)
    if length is None and (at_reset := shortest_difference(old, new, reset=True)):
        assert (result.trace[0].get("$reset"), len(result.trace)) == (True, at_reset)
    elif length is None:
        assert result == Alike()
    else:
        assert isinstance(result, Different), result
        ours, theirs = (Oracle(spec).run(result.trace) for spec in (old, new))
        assert len(result.trace) == len(ours) == len(theirs) == length
        assert (ours[-1].reward, ours[-1].status) != (theirs[-1].reward, theirs[-1].status)
    return length


def campaign(seeds):
    counts = Counter()
    for seed in seeds:
        try:
            spec = random_spec(seed, size=9, flags=5, arithmetic=seed % 2)
            traces = [random_trace(spec, (seed << 8) + n, 20) for n in range(8)]
            counts["steps of random traces"] += check_traces(spec, traces)
            spec = random_spec(
                seed, size=7, arithmetic=True, after=True, amounts=True, sets=seed % 2
            )
            traces = [random_trace(spec, (seed << 8) + n, 20) for n in range(8)]
            counts["steps with prerequisites, amounts and sets"] += check_traces(spec, traces)
            spec = random_spec(seed, size=5, flags=4, after=True, amounts=seed % 2)
            counts["steps of every trace with prerequisites"] += check_every_trace(spec)
            check_machine(compile_net(parse_net(to_text(spec)), "qrm"))
            spec = random_spec(seed, size=7, flags=4)
            counts["steps of every trace"] += check_every_trace(spec)
            check_machine(compile_net(parse_net(to_text(spec)), "qrm"))
            spec = random_spec(seed, size=4, flags=2 if seed % 2 else 4, arithmetic=seed % 2)
            counts["different" if check_diff(spec, mutant(spec, seed)) else "alike"] += 1
            spec = random_spec(seed, size=4, flags=3, after=True, amounts=seed % 2)
            counts["different" if check_diff(spec, mutant(spec, seed)) else "alike"] += 1
        except Exception as error:
            error.add_note(f"seed {seed}:\n{to_text(spec)}")
            raise
    return counts


if __name__ == "__main__":
    print(campaign(range(int(sys.argv[1]), int(sys.argv[2]))))
