"""What expressions mean, on single values and on arrays."""

import math
import pickle

import numpy as np
import pytest

from gndsl_compiler.model import parse_net
from gndsl_compiler.plan import show
from gndsl_compiler.semantics.batch import SUCCEEDED, BatchRule
from gndsl_compiler.semantics.values import FeatureError

SPACE = """net N
space {
  agent: pose
  p, gone, green: point
  q: point3
  n, goal: int
  v, lost: float
  flag, hidden, step: bool
  colour: (red, green)
}
"""
VALUES = {
    "agent": [1, 2, 0.5], "p": [4, 6], "gone": None, "green": [1, 2], "q": [1, 2, 3], "n": -7,
    "goal": 1, "v": 2.5, "lost": None, "flag": True, "hidden": None, "step": False,
    "colour": "green",
}  # fmt: skip


def net_of(when, rest=""):
    return parse_net(f"{SPACE}goal A when {when}\nstart -> A -> end\n{rest}")


TRUE = [
    "agent == (1, 2)", "agent == green", "green == agent", "agent != p", "distance(agent, p) == 5",
    "near(agent, p, 5.1)", "q.z == 3 and agent.heading == 0.5", "n // 2 == -4", "n % 4 == 1",
    "n / 2 == -3.5", "1 - 2 * 3 - n == 2", "-(v - 1) == -1.5", "abs(n) == max(1, 7, v)",
    "colour == green", "green == colour", "colour != red", "flag or step and false", "not n > 0",
    "not hidden", "not (gone == p)", "exists(p)", "goal == 1 and not step", "2 < v <= 2.5",
    "agent + (3, 4) == p", "flag != step", "steps == 1", "q == (1, 2, 3)", "true",
]  # fmt: skip
FALSE = [
    "near(agent, p, 5)", "gone == p", "gone != p", "near(gone, p, 99)", "exists(gone)", "hidden",
    "gone.x != 1", "lost != 1", "min(1, lost) < 5", "max(lost, 1) < 5", "lost % 2 < 5",
    "lost // 2 < 5", "(lost, 0) != p", "colour == red", "1 > 2",
]  # fmt: skip


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("when", TRUE + FALSE)
def test_scalars_arrays_and_printed_text_agree(when):
    net = net_of(when)
    progress, batch = net.start(), BatchRule(net)
    flat = np.array([progress.updated(VALUES)] * 2)
    rows = batch.next_rows(batch.first_rows(flat), flat)
    assert (progress.step(VALUES).status == "succeeded") == (when in TRUE)
    assert (batch.step(np.zeros(2, int), rows).status == SUCCEEDED).tolist() == [when in TRUE] * 2
    assert batch.function(net.predicates[0])(rows).tolist() == [when in TRUE] * 2
    assert net_of(show(net.predicates[0])).predicates == net.predicates


def test_prev_is_false_at_first_unless_the_reset_is_given():
    net = net_of("prev(not flag) or prev(n) < 1")
    assert net.start().step({"n": 0}).status == "running"
    assert net.start({"n": 5}).step({"flag": True}).status == "succeeded"


def test_prev_nests():
    progress = net_of("prev(prev(p)).x == 1").start()
    statuses = [progress.step({"p": [x, 0]}).status for x in (0, 1, 2, 3)]
    assert statuses == ["running"] * 3 + ["succeeded"]


def test_an_unset_feature_is_an_error_only_when_read():
    progress = net_of("flag and prev(v) > 0").start()
    assert progress.step({}).status == "running"
    with pytest.raises(FeatureError, match="`v` is read before"):
        progress.step({"flag": True, "v": 1})


@pytest.mark.parametrize(
    "features",
    [{"v": math.nan}, {"p": [1, math.inf]}, {"v": 10**400}, {"n": 1.5}, {"flag": "yes"},
     {"p": 1}, {"q": [1, 2]}, {"colour": "blue"}, {"flg": True}, {"v": [1]}],
)  # fmt: skip
def test_a_bad_value_names_its_feature(features):
    with pytest.raises(FeatureError, match=f"`{next(iter(features))}`"):
        net_of("flag").start().step(features)


def test_numpy_values_are_accepted():
    features = {"p": np.array([1, 2]), "flag": np.True_, "v": np.float32(1)}
    assert net_of("flag and p.x == v").start().step(features).status == "succeeded"


def test_the_step_reward_counts_bools_and_skips_what_is_absent():
    net = net_of("false", "let cost = 2 * flag\nrewards { step = v - cost }")
    assert net.start().step({"v": 5, "flag": True}).reward == 3
    assert net.start().step({"v": None}).reward == 0


@pytest.mark.parametrize(
    ("when", "toward"),
    [("agent == p", "p"), ("flag and near(p, agent, 2)", "p"), ("flag or agent == p", None),
     ("agent == p toward green", "green"), ("(1, 2) == agent", "(1, 2)"), ("agent != p", None)],
)  # fmt: skip
def test_toward(when, toward):
    found = net_of(when).goals[0].toward
    assert (found and show(found)) == toward


def test_a_net_that_has_run_can_go_to_another_process():
    net = net_of("flag")
    net.start().step({})
    assert pickle.loads(pickle.dumps(net)).start().step({"flag": True}).achieved == ["A"]


@pytest.mark.parametrize("when", ["wanted == colour", "colour == wanted"])
def test_a_parameter_may_list_only_some_values_of_an_enumeration(when):
    net = parse_net(
        "net N\nspace { colour: (red, green, blue) }\n"
        f"goal Used(wanted: (blue, green)) when {when}\n"
        f"goal Unused(wanted: (blue, green)) when {when}\n"
        "goal A = Used(blue)\nstart -> A -> end"
    )
    statuses = [net.start().step({"colour": one}).status for one in ("red", "green", "blue")]
    assert statuses == ["running", "running", "succeeded"]


def test_subtracting_a_constant_is_shown_as_written():
    net = parse_net(f"{SPACE}goal A when n - 3 > v - 0.5 + 1\nstart -> A -> end")
    assert show(net.predicates[0]) == "n - 3 > v - 0.5 + 1"
