import pytest

from gndsl_compiler.diff import Alike, Different, Undecided, compare
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import parse_net
from tests.support.agreement import check_diff
from tests.support.random_nets import mutant, random_spec
from tests.support.specs import flag_goals, one_goal, small_net

JUMPS = "n > prev(n) + 1 or (steps == 1 and n > 0) or not exists(n)"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a and (b or c)", "(c and a) or (a and b)"),
        ("n > 1", "n >= 2"),
        ("near(agent, p, 2)", "near(agent, p, 2) or near(p, agent, 1)"),
        ("colour != red", "colour == green or colour == blue"),
        ("a avoid steps > 50", "a avoid steps >= 51"),
        ("a avoid steps > 5", "a avoid steps == 6"),
        ("a avoid steps > 500", "a avoid steps == 501"),
        ("a", "a and (steps == 1 or not prev(a))"),
        ("u > prev(u)", "u - prev(u) > 0"),
        ("n > 0 avoid prev(n) > 0", "n > 0 avoid prev(n > 0)"),
        ("n > 0", "n > 0 avoid steps > 1 and prev(n) > 0"),
        ("a", "a avoid steps > 2 and prev(prev(a))"),
        ("a avoid steps > 1000000", "a avoid 2 * steps > 2000001"),
        ("n * 0.1 > 0.3", "n >= 3"),
        ("steps * 0.1 == 0.3", "false"),
        ("a and steps % 2 == 0", "a and (steps + 1) % 2 == 1"),
        ("prev(prev(a)) and not prev(a) and steps == 1", "false"),
    ],
)
def test_alike(old, new):
    assert compare(one_goal(old), one_goal(new)) == Alike()


@pytest.mark.parametrize(
    ("old", "new", "length"),
    [
        ("u > 1", "u >= 2", 1),
        ("n >= 1", "not (n < 1)", 1),
        ("near(agent, p, 1.5)", "distance(agent, p) <= 1.5", 1),
        ("near(agent, (3, 4), 1.5)", "near(agent, (3, 4), 1.6)", 1),
        ("near(agent, p, 1.5) avoid near(agent, q, 1)", "near(agent, p, 1.5)", 1),
        ("u > 0.1", "u >= 0.1", 1),
        ("n * 0.1 > 0.3", "n > 3", 1),
        ("steps * 0.1 == 0.5", "false", 5),
        ("a avoid steps > 50", "a avoid steps > 60", 51),
        ("a avoid steps > 1000", "a avoid steps > 1001", 1001),
        ("a and steps % 7 == 0", "a and steps % 14 == 0", 7),
        ("a and steps > n and n > 4", "false", 6),
        ("prev(a)", "prev(b)", 2),
        ("prev(prev(prev(a)))", "prev(prev(prev(b)))", 4),
        ("u > prev(u)", "u >= prev(u)", 2),
        (f"n > 5 avoid {JUMPS}", f"n > 6 avoid {JUMPS}", 7),
    ],
)
def test_the_trace_is_a_shortest_one(old, new, length):
    result = compare(one_goal(old), one_goal(new))
    assert isinstance(result, Different)
    assert len(result.trace) == length


@pytest.mark.parametrize(
    ("old", "new", "alike"),
    [
        ("end = 0.3", "end = 0.1 + 0.2", True),
        ("end = 1e-20", "end = 0", False),
        ("step = -u - u", "step = -2 * u", True),
        ("step = -0.1 * a - 0.2 * a", "step = -0.3 * a", True),
        ("step = a", "step = 1 - (not a)", True),
        ("step = a, end = 0", "step = 0, end = 1", True),
        ("step = u - u + 1", "step = 1", False),
        ("step = -distance(agent, p)", "step = -distance(agent, q)", False),
        ("step = -distance(agent, p)", "step = -2 * distance(p, agent) / 2", True),
        ("step = -0.01", "step = -0.02", False),
    ],
)
def test_rewards(old, new, alike):
    result = compare(*(one_goal("a", f"rewards {{ {one} }}") for one in (old, new)))
    assert isinstance(result, Alike if alike else Different)


def test_the_same_reward_with_another_ending_differs():
    old, new = (one_goal(one, "rewards { end = 0 }") for one in ("a", "false avoid a"))
    result = compare(old, new)
    assert (result.old[-1].status, result.new[-1].status) == ("succeeded", "failed")


def test_a_group_is_alike_to_its_orders_written_out():
    old = small_net("goal A when a", "goal B when b", "start -> A & B -> end")
    new = small_net(
        *("goal Both when a and b", "goal A1 when a", "goal B1 when b"),
        *("goal A2 when a", "goal B2 when b", "start -> Both | (A1 -> B2) | (B1 -> A2) -> end"),
    )
    assert compare(old, new) == Alike()


def test_features_are_paired_by_fact():
    old = one_goal("key", space='space { key: bool from "key.held" }')
    assert compare(old, one_goal("held", space='space { held: bool from "key.held" }')) == Alike()
    result = compare(old, one_goal("key", space='space { key: bool from "key.seen" }'))
    assert result.trace[0]["@key.held"] != result.trace[0]["@key.seen"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("a", "a and not prev(a)"),
        ("abs(u) < 0.1", "abs(u) < 0.1 and not prev(abs(u) < 0.1)"),
        ("n > 0", "n > 0 avoid prev(n) > 0"),
        ("a", "a avoid prev(prev(a))"),
        ("u > prev(u)", "u > prev(u) and steps > 1"),
        ("agent != prev(agent) and steps == 1", "false"),
        ("prev(steps) == 0", "false"),
    ],
)
def test_the_state_at_reset_is_part_of_a_trace(old, new):
    nets = one_goal(old), one_goal(new)
    at_reset, step = compare(*nets).trace
    assert at_reset.pop("$reset") is True
    ours, theirs = (net.start(at_reset).step(step).status for net in nets)
    assert ours != theirs


def test_a_step_reward_sees_the_state_at_reset():
    rewards = ("step = prev(b)", "step = prev(b) and steps > 1")
    result = compare(*(one_goal("a", f"rewards {{ {one} }}") for one in rewards))
    assert (result.trace[0]["b"], result.old[0].reward - result.new[0].reward) == (True, 1)


@pytest.mark.parametrize(("when", "alike"), [("a", False), ("true", True)])
def test_fail_is_paid_when_an_environment_terminates(when, alike):
    result = compare(one_goal(when), one_goal(when, "rewards { fail = -1 }"))
    assert result == Alike() if alike else result.trace[-1]["$terminated"]
    assert alike or (result.old[-1].reward, result.new[-1].reward) == (0, -1)


@pytest.mark.parametrize(
    ("old", "new", "shown"),
    [
        (("c == r", "(r, g)"), ("c == r", "(g, r)"), (0, 1)),
        (("c == r", "(r, g)"), ("c == g", "(g, r)"), ("r", "g")),
        (("c != r", "(r, g, b)"), ("c != r", "(r, b, g)"), None),
        (("prev(c) == g", "(r, g, b)"), ("prev(c) == g", "(r, b, g)"), (1, 2)),
        (("c == prev(c)", "(r, g)"), ("c == prev(c)", "(r, g, b)"), None),
        (("c == r", "(r, g)"), ("c == red", "(red, green)"), None),
        (("c == r", "(r, g)"), ("c == green", "(red, green)"), (0, 1)),
    ],
)
def test_an_enumeration_may_be_given_by_name_or_by_index(old, new, shown):
    nets = (one_goal(when, space=f"space {{ c: {values} }}") for when, values in (old, new))
    result = compare(*nets)
    assert result.trace[0]["@c"] in shown if shown else result == Alike()


def test_two_features_of_one_fact_never_differ():
    space = 'space { a: bool from "x"; n: int from "x" }'
    assert compare(one_goal("a", space=space), one_goal("n != 0", space=space)) == Alike()
    (line,) = compare(one_goal("a", space=space), one_goal("n > 0", space=space)).trace
    assert line["a"] is True
    assert line["n"] < 0


def test_one_fact_cannot_have_two_unrelated_types():
    old = one_goal("k", space="space { k: bool }")
    with pytest.raises(GndslError, match='"k" is read both as `bool` and as `point`'):
        compare(old, one_goal("k.x > 0", space="space { k: point }"))


def test_a_huge_net_is_alike_to_itself_renamed_and_otherwise_undecided():
    text = flag_goals(30, "&")
    assert compare(parse_net(text), parse_net(text.replace("G", "Other"))) == Alike()
    result = compare(parse_net(text), parse_net(text + "rewards { end = 2 }"))
    assert isinstance(result, Undecided)
    assert "limit of" in result.reason


def test_a_difference_beyond_the_budget_is_never_called_alike():
    result = compare(one_goal("a avoid steps > 1000000"), one_goal("a avoid steps > 1000001"))
    assert isinstance(result, Undecided)


@pytest.mark.parametrize(
    ("old", "new", "alike"),
    [
        ("exists(s)", "count(s) > 0", True),
        ("p == s", "distance(s, p) <= 0", True),
        ("near(p, s, 2)", "near(p, s, 2) and count(s) >= 1", True),
        ("p != s", "not (p == s)", False),
        (
            "near(p, s, 1) and near(q, s, 1)",
            "near(p, s, 1) and near(q, s, 1) and count(s) < 2",
            False,
        ),
        ("count(s) < count(prev(s))", "count(s) < prev(count(s))", True),
        ("count(s) < count(prev(s))", "count(s) == count(prev(s)) - 1", False),
        ("a reward 0.25 * b", "a", False),
        ("a reward 2 * a", "a reward 2", True),
        ("a reward u", "a reward u + 0 * p.x", False),
        ("a step -u", "a\nrewards { step = -u }", True),
        ("a step 1 reward u", "a reward u + 1", False),
        ("a step u reward u", "a step u * 1 reward 2 * u - u", True),
    ],
)
def test_sets_and_amounts(old, new, alike):
    space = "space { a, b: bool; u: float; p, q: point; s: point[9] }"
    result = compare(one_goal(old, space=space), one_goal(new, space=space))
    assert isinstance(result, Alike if alike else Different)


@pytest.mark.parametrize(
    ("lists", "alike"),
    [
        (("start", "start", "A, B"), True),
        (("start", "A", "B"), False),
        (("start", "start", "B"), False),
    ],
)
def test_prerequisites_against_a_flow(lists, alike):
    old = small_net("goal A when a", "goal B when b", "start -> A & B -> end")
    new = small_net("goal A when a after {}\ngoal B when b after {}\nend after {}".format(*lists))
    assert isinstance(compare(old, new), Alike if alike else Different)


def test_prerequisites_and_amounts_agree_with_brute_force():
    specs = [random_spec(seed, size=4, flags=3, after=True, amounts=True) for seed in range(60)]
    lengths = [check_diff(spec, mutant(spec, seed)) for seed, spec in enumerate(specs)]
    assert 5 < lengths.count(None) < 55
