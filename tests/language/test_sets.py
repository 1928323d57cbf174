"""`point[]`: what it means and takes, and that a row of floats judges as the whole set does."""

import math

import gymnasium
import numpy as np
import pytest

import gndsl
from gndsl.worlds.facts import Fact, Labelling
from gndsl_compiler import limits
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import check_text, parse_net
from gndsl_compiler.semantics.batch import BatchRule
from gndsl_compiler.semantics.values import FeatureError
from gndsl_compiler.targets import compile_net
from gndsl_compiler.targets.gnet import GNetPlan
from tests.support.specs import one_goal, spec_text

SPACE = "space { agent: pose; p: point; s, t: point[]; high: point3[]; r: point3 }"


def holds(condition, **features):
    progress = one_goal(condition, space=SPACE).start()
    return progress.step({"agent": (0, 0), **features}).status == "succeeded"


@pytest.mark.parametrize(
    ("condition", "members", "wanted"),
    [
        ("distance(agent, s) == 5", [(6, 8), (3, 4)], True),
        ("distance(s, agent) == 5", [(3, 4)], True),
        ("near(agent, s, 5)", [(3, 4)], False),
        ("exists(distance(agent, s))", [], False),
        ("s == agent", [(1, 0), (0, 0)], True),
        ("agent == s", [], False),
        ("agent != s", [(1, 0), (0, 0)], False),
        ("agent != s", [(1, 0)], True),
        ("agent != s", [], False),
        ("count(s) == 2", [(1, 0), (1, 0)], True),
        ("count(s) == 0", [], True),
        ("count(s) == 0", None, False),
        ("exists(s)", [], False),
        ("exists(s)", [(1, 1)], True),
        ("distance(s, t) == 1", [(0, 0), (7, 6)], True),
        ("near(t, s, 99)", [], False),
        ("exists(prev(s))", [(1, 1)], False),
    ],
)
def test_an_operator_means_the_nearest_member(condition, members, wanted):
    assert holds(condition, s=members, t=[(5, 5), (7, 7)]) == wanted


def test_a_set_may_have_three_axes():
    assert holds("distance(r, high) == 3", r=(0, 0, 0), high=[(9, 0, 0), (1, 2, 2)])


def test_prev_remembers_a_set_that_its_owner_changes_in_place():
    progress = one_goal("agent == prev(s) and agent != s", space=SPACE).start()
    members = np.array([[1.0, 1.0]])
    progress.step({"agent": (0, 0), "s": members})
    members[0] = 5, 5
    assert progress.step({"agent": (1, 1), "s": members}).status == "succeeded"


@pytest.mark.parametrize(
    "members",
    [
        [[3, 4], [9, 9]],
        ((3.0, 4.0),),
        {(3, 4), (9, 9)},
        {"a": (3, 4)}.values(),
        [np.array([3, 4]), np.array([9, 9])],
        [(np.float32(3), np.uint8(4))],
        np.array([[3, 4]], np.uint8),
        np.array([[9, 9, 0], [3, 4, 0]], np.float32)[:, :2],
        np.array([[3, 4]], object),
    ],
)
def test_any_sequence_of_points_will_do(members):
    assert holds("distance(agent, s) == 5", s=members)


@pytest.mark.parametrize("members", [[], (), set(), np.array([]), np.zeros((0, 2))])
def test_a_set_may_be_empty(members):
    assert holds("count(s) == 0", s=members)


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ((1, 2), "not a list of numbers"),
        (np.array([1, 2]), "not a list of numbers"),
        (3, "a list of points, not 3"),
        (np.array(3), "a list of points, not 3"),
        ("ab", "a list of points, not 'ab'"),
        ([(1, 2), (1, 2, 3)], "member 2 needs two numbers"),
        (np.zeros((2, 3)), "member 1 needs two numbers"),
        ([("1", "2")], "member 1 needs two numbers"),
        ([(True, 2)], "member 1 needs two numbers"),
        ([(1, 2), None], "member 2 needs two numbers"),
        ([(1, 2), (math.inf, 0)], "member 2 is not finite"),
        (np.array([[math.nan, 0]]), "member 1 is not finite"),
        ([(10**400, 0)], "member 1 is not finite"),
        ([(0, 0)] * (limits.SET_MEMBERS + 1), "1,001 members, more than the limit of 1,000"),
    ],
)
def test_a_bad_value_names_its_feature_and_its_member(members, words):
    with pytest.raises(FeatureError, match=f"feature `s`: .*{words}"):
        holds("exists(s)", s=members)


def test_a_declared_bound_is_kept_and_bounds_the_row():
    net = one_goal("(0, 0) == prev(s)", space="space { s: point[3] }")
    assert BatchRule(net).row_width == 2 * (1 + 3 * 2)
    with pytest.raises(FeatureError, match="4 members, more than its declared 3"):
        net.start().step({"s": [(0, 0)] * 4})


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("let d = s == t", "two sets cannot be compared"),
        ("let d = s == 0", "count(s)"),
        ("let d = s == []", "cannot list the members"),
        ("let d = s.x", "a set can stand in"),
        ("let d = s + p", "a set can stand in"),
        ("let d = s > 1", "a set can stand in"),
        ("let d = not s", "count(s) > 0"),
        ("let d = count(p)", "expected a set"),
        ("let d = near(r, s, 1)", "expected a point3"),
        ("space { u: int[] }", "unknown type `int[]`"),
        ("space { u: point[0] }", "from 1 to the limit"),
        ("space { u: point[1e999] }", "from 1 to the limit"),
        ("goal T(q: point) when p == q; goal B = T(s)", "expected a point"),
        ('test "t" { step s = (1, 2) }', "list of points"),
    ],
)
def test_misuse_gets_one_error(line, words):
    text = spec_text("goal A when exists(p)", "start -> A -> end", line, space=SPACE)
    (error,) = check_text(text).diagnostics
    assert words in f"{error.message} {error.suggestion}"


def batch_of(net, steps):
    """The rule from the compiled target, and each step's row as a world would give it."""
    plan = GNetPlan.model_validate_json(compile_net(net, "gnet").to_json())
    now = {}
    label = Labelling(plan.space, lambda fact: Fact(lambda: now.get(fact)))
    return BatchRule(plan), np.array([now.update(step) or label() for step in steps])


@pytest.mark.parametrize(
    ("amount", "small"),
    [
        ("distance(agent, s) + count(s) + (agent == s) + 2 * (p != s) + exists(t)", True),
        ("distance(p, s) - distance(s, (1, 2)) + distance(p + agent, s)", True),
        ("distance(s, t) + distance(agent, t)", True),
        ("prev(distance(p, s)) - count(prev(s))", True),
        ("distance(r, high)", True),
        ("distance(agent, prev(s))", False),
        ("distance(prev(p), s) + distance(s, prev(t))", False),
        ("distance((steps % 9, 0), s)", False),
    ],
)
def test_a_row_of_floats_judges_as_the_whole_set_does(amount, small):
    net = one_goal(f"false step {amount}", space=SPACE)
    random = np.random.default_rng(0)

    def some(*shape):
        return None if random.random() < 0.05 else random.integers(0, 9, shape)

    def members(axes):
        return some(random.choice([0, 1, 5, 9, 40]), axes)

    steps = [
        {
            "agent": some(3),
            "p": some(2),
            "r": some(3),
            "s": members(2),
            "t": members(2),
            "high": members(3),
        }
        for _ in range(150)
    ]
    progress = net.start(steps[0])
    wanted = [progress.step(step).reward for step in steps[1:]]
    batch, features = batch_of(net, steps)
    rows = [batch.first_rows(features[:1])]
    for flat in features[1:]:
        rows.append(batch.next_rows(rows[-1], flat[None]))
    paid = batch.step(np.full(len(wanted), batch.start), np.concatenate(rows[1:])).reward
    assert paid.tolist() == wanted
    assert len(set(wanted)) > 10
    assert (batch.row_width < 100) == small


@pytest.mark.parametrize("clauses", ["agent == s", "near(s, agent, 1)", "exists(p) toward s"])
def test_toward_gives_the_first_of_the_nearest_members(clauses):
    net = one_goal(clauses, space=SPACE)
    far = [(20 + index, 0) for index in range(30)]
    sets = [[(5, 5), (0, 2), (2, 0)], [*far, (1, 1), *far], [], None]
    batch, rows = batch_of(net, [{"agent": (0, 0, 0), "s": members} for members in sets])
    found = batch.function(net.goals[0].toward)(rows)
    np.testing.assert_equal(found, [(0, 2), (1, 1), (math.nan,) * 2, (math.nan,) * 2])


def test_with_no_agent_toward_gives_the_first_member():
    net = one_goal("exists(s) toward s", space="space { s: point[] }")
    batch, rows = batch_of(net, [{"s": [(7, 7), *[(0, 0)] * 20]}])
    assert batch.function(net.goals[0].toward)(rows).tolist() == [[7, 7]]


class Coins(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)

    def __init__(self, coins):
        self.coins = coins

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.coins = self.coins[1:]
        return 0, 0.0, False, False, {"coins": self.coins}


def test_wrap_reads_a_set_and_places_its_errors():
    net = parse_net(
        "net N\nspace { coins: point[] }\ngoal A when count(coins) == 0\nstart -> A -> end"
    )
    env = gndsl.wrap(Coins(np.ones((3, 2))), net)
    env.reset()
    assert [env.step(0)[1] for _ in range(3)] == [0, 0, 1]
    env = gndsl.wrap(Coins(np.ones((3, 5))), net)
    env.reset()
    with pytest.raises(GndslError, match=r"(?s)2:9.*member 1 needs two numbers"):
        env.step(0)
