import pytest

from gndsl_compiler.lint import lint_text
from tests.support.large_specs import large_spec

SPACE = """net N
space { a, b, c: bool; n: int; v: float; p, q: point; s: point[] }  # gndsl: ignore[unused]
"""


def codes(*lines):
    return [one.code for one in lint_text(SPACE + "\n".join(lines))]


@pytest.mark.parametrize(
    ("step", "guard", "expected"),
    [
        ("c", "", ["GN207"]),
        ("c - 0.1", "", ["GN207"]),
        ("c - 1", "", []),
        ("c", "avoid c", []),
        ("a", "", []),
        ("c and not prev(c)", "", ["GN207"]),
        ("c - prev(c)", "", []),
        ("near(p, s, 2)", "", ["GN207"]),
        ("1 - distance(p, q)", "", ["GN207"]),
        ("1 - distance(p, q)", "avoid near(p, q, 1)", []),
        ("prev(distance(p, q)) - distance(p, q)", "", []),
        ("max(0, prev(v) - v)", "", ["GN207"]),
        ("0.1 * count(s)", "", ["GN207"]),
        ("v", "", []),
        ("1 + v", "", ["GN207"]),
        ("c and steps < 2", "", []),
        ("0.1 * c", "avoid steps > 100", ["GN207"]),
        ("0.001 * c", "avoid steps > 100", []),
        ("c", "keep steps > 1 or b", ["GN207"]),
        ("c", "keep steps > 1", []),
        ("c", "avoid steps % 7 == 0", []),
        ("0.5", "", ["GN204"]),
    ],
)
@pytest.mark.parametrize("form", ["\nrewards {{ step = {} }}", " step {}"], ids=["net", "goal"])
def test_a_step_reward_that_can_be_farmed(form, step, guard, expected):
    assert codes("start -> A -> end", f"goal A when a {guard}{form.format(step)}") == expected


def test_a_continuing_net_may_pay_for_ever():
    goals = "goal A when v > 5 step c", "goal B when v < -5 step 1 reward 10 * abs(v)"
    assert codes(*goals, "start -> A -> B -> A") == []


def test_the_finding_points_at_the_step_that_pays():
    goals = "goal A when a step -c\ngoal B when b step c\nstart -> A -> B -> end"
    (finding,) = lint_text(SPACE + goals)
    assert (finding.line, finding.message.endswith("start -> A")) == (4, True)


@pytest.mark.parametrize(
    ("clauses", "rewards", "expected"),
    [
        ("avoid c", "step = -0.1", ["GN208"]),
        ("keep c", "step = -0.1 - distance(p, q)", ["GN208"]),
        ("avoid c step -0.1", "end = 1", ["GN208"]),
        ("avoid c", "step = -0.01", []),
        ("avoid c", "step = -0.1, fail = -2", []),
        ("avoid c reward 5", "step = -0.1", []),
        ("avoid c", "step = -0.1 * b", []),
        ("", "step = -0.1", []),
        ("avoid c or steps > 8", "step = -0.1", []),
        ("avoid steps > 500", "step = -0.1", []),
    ],
)
def test_a_cost_that_makes_failing_early_pay(clauses, rewards, expected):
    lines = f"goal A when a {clauses}", "start -> A -> end", f"rewards {{ {rewards} }}"
    assert codes(*lines) == expected


@pytest.mark.parametrize(("cost", "expected"), [(0.01, ["GN208"]), (0.001, [])])
def test_a_cost_in_a_wide_net(cost, expected):
    text = f"{large_spec('concurrent', 'guards', 30)}rewards {{ step = -{cost} }}"
    assert [one.code for one in lint_text(text)] == expected


@pytest.mark.parametrize(
    ("clauses", "flow", "expected"),
    [
        ("n > prev(n)", "A * 3 -> end", ["GN209"]),
        ("a and n == prev(n) + 1", "A * 2 -> end", ["GN209"]),
        ("count(s) < prev(count(s))", "A * 3 -> end", ["GN209"]),
        ("count(s) < count(prev(s))", "A * 3 -> end", ["GN209"]),
        ("p.x > prev(p).x reward 1", "A -> A", ["GN209"]),
        ("n > prev(n)", "A -> end", []),
        ("n > prev(n)", "A -> A", []),
        ("n > prev(n) avoid n < prev(n)", "A * 3 -> end", []),
        ("n > prev(n) keep n >= prev(n)", "A * 3 -> end", []),
        ("n != prev(n)", "A * 3 -> end", []),
        ("a and not prev(a)", "A * 3 -> end", []),
        ("n > prev(n) reward 1", "A -> A\nA -> B -> A\nevent B when n < prev(n) reward -1", []),
        ("count(s) >= 5", "A -> end", []),
    ],
)
def test_progress_that_can_be_counted_again(clauses, flow, expected):
    assert codes(f"goal A when {clauses}", f"start -> {flow}") == expected


@pytest.mark.parametrize(
    ("reward", "expected"), [("1 + abs(v)", ["GN204"]), ("v", []), ("-distance(p, q)", [])]
)
def test_a_loop_takes_a_reward_at_its_lowest(reward, expected):
    goals = f"goal A when a reward {reward}", "event B when not a", "goal C when c"
    assert codes(*goals, "start -> A -> C -> end", "A -> B -> A") == expected
