import pytest

from gndsl_compiler.lint import lint_text
from tests.support.large_specs import ORDERS, crafter_spec, prerequisite_spec

FLAGS = "net N\nspace { a, b, c, d: bool }  # gndsl: ignore[unused]\n"


def found(text):
    return [(one.code, one.message) for one in lint_text(text)]


def beside_many(lines):
    """The same net with 24 more optional goals, which make its states too many to list."""
    flags = [f"f{index}" for index in range(24)]
    more = "".join(f"goal {flag.upper()} when {flag} after start\n" for flag in flags)
    return FLAGS.replace("a, ", f"{', '.join(flags)}, a, ") + lines.replace(";", "\n") + "\n" + more


def test_crafter_is_clean():
    assert found(crafter_spec()) == []


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize(("style", "goals"), [("guards", 200), ("near", 30), ("arrivals", 30)])
def test_many_goals_are_proved(order, style, goals):
    assert found(prerequisite_spec(order, style, goals)) == []


@pytest.mark.parametrize(
    ("changes", "code", "named"),
    [
        ({9: "when f4"}, "GN203", "`G9`"),
        ({9: "when f9 avoid prev(f4)"}, "GN101", "`G9`"),
        ({9: "when f9 avoid steps > 3"}, "GN101", "`G9`"),
        ({9: "when f9 and not f9"}, "GN107", "`G9`"),
    ],
)
def test_a_fault_deep_in_a_tree(changes, code, named):
    ((said, message),) = found(prerequisite_spec("tree", "flags", 100, changes))
    assert (said, named in message) == (code, True)


def test_goals_that_share_a_predicate_are_judged_by_the_order_of_their_lists():
    assert {code for code, _ in found(prerequisite_spec("narrow", "shared", 300))} == {"GN203"}


AB = "goal A when a; goal B when b; "


@pytest.mark.parametrize("wide", [False, True], ids=["small", "wide"])
@pytest.mark.parametrize(
    ("lines", "expected", "words"),
    [
        (AB + "goal C when c after A, B; start -> A & B; end after C", [], ""),
        (AB + "goal C when c after B; start -> A -> B -> A; end after C", [], ""),
        (AB + "goal C when c after A; start -> A -> B -> end", [], ""),
        ("goal A when a after start; goal B when b after A", [], ""),
        ("goal A when a after start; goal B when b after A; end after A", ["GN101"], "`B`"),
        (AB + "goal C when c after B; start -> A -> B -> end", ["GN101"], "never becomes next"),
        (
            AB + "goal C when c after A; goal D when d after B; start -> A | B; end after C",
            ["GN103"],
            "it needs `A`",
        ),
        (AB + "goal C when c after B; start -> A | B; A -> end", ["GN103"], "stop short"),
        (AB + "goal C when c after A; start -> A -> B; end after C", ["GN102"], "`B`"),
        (
            "goal A when a after start; goal K after A { goal B when b; goal C when c;"
            "start -> B | C; B & C -> end }; end after K",
            ["GN103"],
            "can deadlock",
        ),
    ],
)
def test_lists_beside_flows(lines, expected, words, wide):
    results = found(beside_many(lines) if wide else FLAGS + lines.replace(";", "\n"))
    assert [code for code, _ in results] == expected
    assert all(words in message for _, message in results)


@pytest.mark.parametrize(("steps", "expected"), [(11, ["GN101"]), (12, [])])
def test_a_deadline_for_a_list_of_places(steps, expected):
    goals = [f"goal G{index} when p == ({index}, 0) after start" for index in range(12)]
    end = f"end after {', '.join(f'G{index}' for index in range(12))}"
    text = "\n".join([f"net N avoid steps > {steps}", "space { p: point }", *goals, end])
    assert [code for code, _ in found(text)] == expected


def test_an_error_in_a_list_causes_no_other_finding():
    lines = "goal A when a after start\ngoal B when b after Nope\nend after B"
    assert [code for code, _ in found(FLAGS + lines)] == ["GN002"]
