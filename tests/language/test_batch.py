"""The batched rule against the scalar one, from the `gnet` target alone."""

import json

import numpy as np
import pytest

from gndsl_compiler.model import parse_net
from gndsl_compiler.semantics import batch as batch_module
from gndsl_compiler.semantics import memo
from gndsl_compiler.semantics.batch import BatchRule
from gndsl_compiler.targets import compile_net
from gndsl_compiler.targets.gnet import GNetPlan


def spec(width):
    names = [f"G{i}" for i in range(width)]
    return (
        f"net N avoid steps > 9\nspace {{ {', '.join(names).lower()}: bool; v: float }}\n"
        + "".join(f"goal {name} when {name.lower()} reward 0.5\n" for name in names)
        + "goal Up when v > prev(v) keep v > 0.1\nrewards { step = -v, fail = -2 }\n"
        + f"start -> ({' & '.join(names)}) | Up -> end"
    )


@pytest.mark.parametrize(("width", "capacity"), [(3, None), (20, None), (20, 100), (40, None)])
def test_batches_agree_with_single_episodes(width, capacity, monkeypatch):
    if capacity:
        monkeypatch.setattr(memo, "CAPACITY", capacity)
        monkeypatch.setattr(batch_module, "CAPACITY", capacity)
    net = parse_net(spec(width))
    plan = GNetPlan.model_validate_json(compile_net(net, "gnet").to_json())
    batch, random = BatchRule(plan), np.random.default_rng(0)
    names = np.array([goal.name for goal in plan.goals])
    features = np.concatenate([random.random((12, 32, width)) < 0.3, random.random((12, 32, 1))], 2)
    episodes = [net.start() for _ in range(32)]
    for progress, values in zip(episodes, features[0], strict=True):
        progress.reset_flat(values.tolist())
    states, rows, ends = np.full(32, batch.start), batch.first_rows(features[0]), set()
    for flat in features[1:]:
        rows = batch.next_rows(rows, flat)
        states, achieved, reward, status = batch.step(states, rows)
        for lane, progress in enumerate(episodes):
            result = progress.step_flat(flat[lane].tolist())
            assert result.achieved == names[achieved[lane]].tolist()
            assert result.next == names[batch.next_goals(states)[lane]].tolist()
            assert result.reward == reward[lane]
            assert result.status == ("running", "succeeded", "failed")[status[lane]]
            ends.add(result.status)
    assert {"running", "succeeded"} <= ends


def test_the_numbering_of_states_is_saved_and_restored():
    net = parse_net(spec(3))
    first, second = BatchRule(net), BatchRule(net)
    rows = first.first_rows(np.array([[1, 0, 0, 0.5], [0, 0, 0, 0.0]]))
    states = first.step(np.zeros(2, int), rows).state
    second.step(np.zeros(2, int), rows[::-1])
    second.restore(json.loads(json.dumps(first.state())))
    assert [second.states[state].closed for state in states] == [(), (3,)]
    assert second.step(np.zeros(2, int), rows).state.tolist() == states.tolist()


def test_the_target_is_stable_and_has_a_schema():
    texts = {compile_net(parse_net(spec(3)), "gnet").to_json() for _ in range(2)}
    assert len(texts) == 1
    assert set(json.loads(texts.pop())) == set(GNetPlan.model_json_schema()["properties"])
