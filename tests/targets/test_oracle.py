"""The oracle itself must follow the manual, or agreeing with it would prove nothing."""

import pytest

from tests.support.oracle import Goal, Oracle, Spec, holds


def flag(name):
    return ("flag", name)


def run(root, steps):
    trace = [{name: name in step for name in "abcdx"} for step in steps]
    oracle = Oracle(Spec(root, list("abcdx")))
    results = oracle.run(trace)
    achieved = "".join(name for result in results for name in result.achieved)
    following = "".join(node[-1] for node in oracle.next_goals(results[-1].paths))
    return achieved, following, results[-1].status


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["abc"], ("AB", "D", "running")),
        (["cd"], ("C", "D", "running")),
        (["x", "b"], ("", "C", "running")),
        (["b", "ax"], ("B", "", "failed")),
        (["b", "a", "d"], ("BAD", "", "succeeded")),
    ],
)
def test_the_manuals_example(steps, expected):
    goals = [Goal("A", flag("a"), avoid=flag("x"))] + [Goal(n, flag(n.lower())) for n in "BCD"]
    flow = ("->", ["start", ("|", [("&", ["A", "B"]), "C"]), "D", "end"])
    assert run(Goal("Net", goals=goals, flows=[flow]), steps) == expected


@pytest.mark.parametrize(("step", "status"), [("a", "succeeded"), ("b", "running"), ("", "failed")])
def test_keep_binds_until_the_achieving_step(step, status):
    goals = [Goal("A", flag("a"), keep=flag("b"))]
    assert run(Goal("Net", goals=goals, flows=[("->", ["start", "A", "end"])]), [step])[2] == status


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["abc"], ("A", "BC", "running")),
        (["a", "bc"], ("ABC", "D", "running")),
        (["a", "x"], ("A", "B", "running")),
        (["a", "b", "x"], ("AB", "", "failed")),
        (["a", "b", "d"], ("ABD", "", "succeeded")),
    ],
)
def test_an_optional_goal_is_lost_alone(steps, expected):
    goals = [
        Goal("A", flag("a"), after=["start"]),
        Goal("B", flag("b"), after=["A"]),
        Goal("C", flag("c"), avoid=flag("x"), after=["A"]),
        Goal("D", flag("d"), avoid=flag("x"), after=["B"]),
    ]
    assert run(Goal("Net", goals=goals, end_after=["D"]), steps) == expected


def test_the_manuals_shuttle():
    goals = [
        Goal("Right", ("compare", "x", ">", 5), step="v"),
        Goal(
            "Left", ("compare", "x", "<", -5), reward=("times", -10, "v"), step=("times", -1, "v")
        ),
    ]
    net = Goal("Net", goals=goals, flows=[("->", ["start", "Right", "Left", "Right"])])
    trace = [{"x": x, "v": v} for x, v in [(6, 2), (4, 2), (4, None), (-6, -3)]]
    assert [step.reward for step in Oracle(Spec(net, [])).run(trace)] == [2, -2, 0, 33]


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([(9, 9), (0, 0)], [True, True, False, True, True]),
        ([(0, 1)], [False, False, True, True, True]),
        ([], [False, False, False, False, True]),
        (None, [False] * 5),
    ],
)
def test_the_manuals_table_of_sets(members, expected):
    forms = [
        ("near", "p", "s", 1),
        ("at", "p", "==", "s"),
        ("at", "p", "!=", "s"),
        ("exists", "s"),
        ("compare", ("count", "s"), ">=", 0),
    ]
    assert [holds(form, [{"p": (0, 0), "s": members}]) for form in forms] == expected
