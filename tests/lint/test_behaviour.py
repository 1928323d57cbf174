import pytest

from gndsl_compiler.lint import lint_text
from tests.support.large_specs import FLOWS, STYLES, large_spec

SPACE = "net N\nspace { a, b, c: bool; x, y: float; p, q: point }  # gndsl: ignore[unused]\n"


def codes(text):
    return [one.code for one in lint_text(text)]


def chain(*clauses):
    goals = "".join(f"goal G{index} {clause}\n" for index, clause in enumerate(clauses))
    return f"{SPACE}{goals}start -> {' -> '.join(f'G{i}' for i in range(len(clauses)))} -> end\n"


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        (["when x + y == 7 and x - y == 1"], []),
        (["when x + y > 7 and x < 3 and y < 4"], ["GN107"]),
        (["when not (x < 1) and not (x >= 1)"], []),
        (["when not exists(p) and near(p, q, 1)"], ["GN107"]),
        (["when near(p, (0, 0), 1) and near(p, (5, 0), 1)"], ["GN107"]),
        (["when near(p, q, 1) avoid near(p, q, 2)"], ["GN108"]),
        (["when a and steps > 100000", "when b avoid steps > 100002"], []),
        (["when a and steps > 100000", "when b avoid steps > 100001"], ["GN101"]),
        (["when a", "when b and not prev(a) keep false or prev(not a)"], ["GN101"]),
        (["when x > prev(x) + 1", "when x < prev(x)", "when a and steps % 50 == 0"], []),
        (["when a and prev(b) and prev(prev(c))"], []),
        (["when prev(x + y == 7 and x - y == 1) avoid steps > 1"], []),
        (["when x > 5", "when x > 3"], ["GN203"]),
        (["when a", "when b", "when steps > 2"], ["GN203"]),
        (["when a and not a", "when b", "when c avoid c"], ["GN107", "GN108"]),
    ],
)
def test_predicates_over_numbers_time_and_absence(clauses, expected):
    assert codes(chain(*clauses)) == expected


@pytest.mark.parametrize(
    ("rewards", "guard", "expected"),
    [
        ("fail = 2", "", ["GN205"]),
        ("end = 0, step = -1", "", []),
        ("end = 0, step = -1", "avoid c", ["GN205"]),
        ("end = 0, step = -1", "avoid steps > 50", []),
        ("step = -0.01 - 0.1 * c", "avoid c", []),
        ("step = 0.1", "", ["GN204"]),
        ("step = x", "avoid c", []),
    ],
)
def test_rewards(rewards, guard, expected):
    text = chain(f"when a {guard}", f"when b {guard}") + f"rewards {{ {rewards} }}"
    assert codes(text) == expected


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        (["when near(p, s, 1)", "when count(s) == 0", "when p == s and q != s"], []),
        (["when count(s) == 0 and near(p, s, 1)"], ["GN107"]),
        (["when count(s) > 20"], ["GN107"]),
        (["when s == (0, 0) and s == (1, 0) and count(s) < 2"], ["GN107"]),
        (["when near(p, s, 1) avoid near(p, s, 2)"], ["GN108"]),
        (["when p == s", "when exists(s)"], ["GN203"]),
        (["when p == s", "when a avoid count(prev(s)) > 0"], ["GN101"]),
        (["when p == prev(s) and p != s and count(s) < count(prev(s))"], []),
    ],
)
def test_predicates_over_sets(clauses, expected):
    assert codes(chain(*clauses).replace("point }", "point; s: point[20] }")) == expected


def test_errors_behind_other_errors_are_found_in_the_same_run():
    text = SPACE + "let = 3\ngoal A when nope\ngoal B when b and not b\ngoal C when c\n"
    assert codes(text + "start -> A -> B -> C") == ["GN001", "GN002", "GN107", "GN102"]


def test_a_broken_flow_causes_no_other_finding():
    assert codes(SPACE + "goal A when a\ngoal B when b\nstart -> A\nA -> -> B\nB -> end") == [
        "GN001"
    ]


@pytest.mark.parametrize(
    ("flow", "style"),
    [*((flow, "guards") for flow in FLOWS), *(("concurrent", style) for style in STYLES)],
)
def test_wide_correct_nets_are_proved(flow, style):
    assert codes(large_spec(flow, style, 30)) == []


@pytest.mark.parametrize(
    ("flow", "changes", "edit", "expected", "sequence"),
    [
        ("pairs", {7: "when f6"}, ("", ""), ["GN203"], "start -> G6"),
        ("options", {7: "when f6"}, ("", ""), ["GN202"], "start"),
        (
            "concurrent",
            {3: "when f3 avoid f9", 9: "when f9 avoid f3"},
            ("", ""),
            ["GN101"] * 2,
            "start",
        ),
        ("setbacks", {6: "when f6 reward 1"}, ("", ""), ["GN204"], "G6 -> G7 -> G6"),
        ("setbacks", {}, ("G6 -> G7 -> G6", "G6 -> G7"), ["GN102"], "start -> G6 -> G7"),
        ("setbacks", {}, ("G6 -> G7 -> G6", "G6 -> G7 -> G7"), ["GN201"], "G6 -> G7"),
    ],
)
def test_a_fault_in_one_of_many_branches(flow, changes, edit, expected, sequence):
    found = lint_text(large_spec(flow, "flags", 60, changes).replace(*edit))
    assert [one.code for one in found] == expected
    assert all(sequence in one.message for one in found)


@pytest.mark.parametrize(
    ("split", "sync", "code", "goals"),
    [("(G0 | G1)", "G0 & G1", "GN103", 29), ("G0 & G1", "G0", "GN105", 29)],
)
def test_a_wide_group_that_does_not_match_its_synchronisation(split, sync, code, goals):
    rest = " & ".join(f"G{i}" for i in range(2, 30))
    text = large_spec("concurrent", "guards", 30).partition("start ->")[0]
    found = lint_text(f"{text}start -> {split} & {rest}\n{sync} & {rest} -> end")
    assert [one.message.count(" -> ") for one in found if one.code == code] == [goals]


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        (["when steps - 10 >= 5000"], []),
        (["when steps / 60 == 50", "when a avoid 3001 - steps < 0"], []),
        (["when steps / 60 == 50", "when a avoid 3000 - steps < 0"], ["GN101"]),
        (["when 2 * steps > 20", "when steps + 1 < 5"], ["GN101"]),
        (["when steps % 2 == 0", "when a avoid steps % 2 == 1"], ["GN101"]),
        (["when a and steps % 6 == 0", "when steps % 24 == 4 avoid steps % 3 == 0"], ["GN101"]),
        (["when a and steps % 6 == 0", "when steps % 24 == 2 avoid steps % 3 == 0"], []),
        (["when steps % 10 == 0", "when steps % 7 == 0 avoid steps > 13"], ["GN101"]),
        (["when steps % 10 == 0", "when steps % 7 == 0 avoid steps > 14"], []),
        (["when x > 5", "when b avoid prev(x) > 3"], ["GN101"]),
        (["when x > 5", "when b avoid prev(x) > 7"], []),
        (["when x > 5 and y > 0", "when b avoid prev(x) + prev(y) > 5"], ["GN101"]),
        (["when p == q", "when b avoid near(prev(p), prev(q), 1)"], ["GN101"]),
    ],
)
def test_linear_time_and_remembered_numbers_are_exact(clauses, expected):
    assert codes(chain(*clauses)) == expected


@pytest.mark.parametrize(
    "clauses",
    [
        ["when a", "when x < prev(x) and x > 3"],
        ["when x > prev(x) and prev(x) > prev(prev(x))"],
        ["when x == 0", "when x > 10 keep x <= prev(x) + 1 avoid not (x <= prev(x) + 1)"],
        ["when p == (0, 0)", "when p.x > 2 avoid not (abs(p.x - prev(p.x)) <= 1)"],
        ["when steps > x and x > 500"],
        ["when a and steps % 500 == 0", "when b"],
        ["when steps // 100 == 7", "when abs(steps - 1200) < 3 and x < prev(x) and x > 0"],
    ],
)
def test_goals_that_need_a_run_up_are_played(clauses):
    assert codes(chain(*clauses)) == []


@pytest.mark.parametrize(
    "clauses",
    [
        ["when x == 0", "when x > 10 avoid not (x <= prev(x))"],
        ["when steps % 1000 == 0", "when a avoid steps % 1000 == 1"],
        ["when x * 1e-300 > 1e300 and y > prev(y)"],
    ],
)
def test_a_run_up_counts_only_if_it_can_really_be_played(clauses):
    assert codes(chain(*clauses)) == ["GN301"]


def test_a_cost_that_may_favour_failing_is_not_passed_over_when_steps_are_compared():
    text = chain("when x > prev(x) avoid c", "when b") + "rewards { end = 0, step = -1 }"
    assert codes(text) == ["GN208"]


@pytest.mark.parametrize(
    ("flow", "style", "goals", "rewards", "expected"),
    [
        ("chain", "shared", 600, "step = -0.01", ["GN205"]),
        ("pairs", "guards", 40, "step = -2", ["GN208"]),
        ("pairs", "guards", 40, "step = -2 * lava", ["GN301"]),
        ("pairs", "guards", 40, "step = -0.001", []),
        ("pairs", "guards", 40, "step = 0.1", ["GN204"]),
    ],
)
def test_a_cost_that_may_favour_failing_is_not_passed_over(flow, style, goals, rewards, expected):
    assert codes(f"{large_spec(flow, style, goals)}rewards {{ {rewards} }}\n") == expected


@pytest.mark.parametrize(
    ("space", "when", "hint"),
    [
        ("", "steps * 0.1 == 0.3", "floats round"),
        ("n: int", "0.1 * n + 0.2 == 0.3", "floats round"),
        ("n: int", "n * 0.1 >= 0.3 and n * 0.1 <= 0.3", "floats round"),
        ("n: int", "n / 10 == 0.3", None),
        ("", "steps * 0.1 == 0.5", None),
        ('a: bool from "x"; b: bool from "x"', "a and not b", "`a` and `b` read one fact"),
        ('a: bool; n: int from "a"', "n > 2 and not a", "one fact"),
        ('n: int; u: float from "n"', "u > n", "one fact"),
        ('p: point; q: pose from "p"', "p != q and q.heading > 0", "one fact"),
        ('c: (r, g); d: (r, g) from "c"', "c == r and d == g", "one fact"),
        ('c: (r, g); n: int from "c"', "c == g and n == 0", "one fact"),
        ('c: (r, g); d: (g, r) from "c"', "c == r and d == g", None),
        ('a: bool; b: bool from "a"', "a and prev(not b)", None),
    ],
)
def test_a_predicate_that_holds_only_on_paper(space, when, hint):
    text = f"net N\nspace {{ {space} }}\ngoal A when {when}\nstart -> A -> end"
    assert [(one.code, hint in one.suggestion) for one in lint_text(text)] == (
        [("GN107", True)] if hint else []
    )


@pytest.mark.parametrize("cells", [3, 8, 14])
@pytest.mark.parametrize("guard", ["avoid steps > {}", "keep steps < {}"])
@pytest.mark.parametrize("spare", [-1, 0])
def test_a_deadline_for_goals_that_exclude_one_another(cells, guard, spare):
    goals = [f"goal G{index} when p == ({index}, 0)" for index in range(cells)]
    group = " & ".join(f"G{index}" for index in range(cells))
    head = f"net N {guard.format(1 + cells + spare)}\nspace {{ p: point; a, b: bool }}"
    lines = [head, "goal A when a", "goal B when b", *goals, f"start -> A -> B & {group} -> end"]
    assert codes("\n".join(lines)) == ["GN101"] * -spare


def test_loops_that_pay_only_by_sharing_their_steps_are_not_passed_over():
    changes = {index: f"when f{index} reward 0.5" for index in (0, 2)}
    text = f"{large_spec('setbacks', 'flags', 30, changes)}rewards {{ step = -0.3 }}"
    assert any(one.code == "GN204" or "no loop pays more" in one.message for one in lint_text(text))


def test_a_paying_loop_that_cannot_be_played_is_not_passed_over():
    changes = {1: "when f1 and steps % 100000 == 99999 reward 5"}
    found = lint_text(large_spec("setbacks", "flags", 30, changes))
    assert any(one.code == "GN204" or "no loop pays more" in one.message for one in found)
