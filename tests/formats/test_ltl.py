"""An imported formula means what it says, and a bad one is refused with its place and the fix."""

import pytest

from gndsl_compiler.formats import FormatError
from gndsl_compiler.formats.importing import import_formula
from gndsl_compiler.lint import lint_text
from gndsl_compiler.model import parse_net
from gndsl_compiler.syntax.formatter import format_text
from tests.formats.loaders import gndsl
from tests.support.formulas import PUBLISHED, check_formula, net_steps

RUNNING, PAID, SUCCEEDED, FAILED = (0, "running"), (1, "running"), (1, "succeeded"), (0, "failed")


def steps(formula, *word):
    return list(net_steps(parse_net(import_formula(formula)), word))


def body(formula):
    return [line for line in import_formula(formula).split("\n") if line and line[0] != "#"]


def test_random_formulas_agree_with_a_direct_evaluation():
    results = [check_formula(seed, words=10) for seed in range(120)]
    assert set().union(*filter(None, results)) == {RUNNING, PAID, SUCCEEDED, FAILED}
    assert results.count(None) < 10


@pytest.mark.parametrize(
    ("formula", "word", "wanted"),
    [
        ("a", ["", "a"], [FAILED]),
        ("F(a & F b) | F(c & F d)", ["a", "c", "d"], [RUNNING, RUNNING, SUCCEEDED]),
        ("F(a & F b)", ["ab"], [SUCCEEDED]),
        ("F(a & (!b U c))", ["a", "b", "c", "a", "c"], [*[RUNNING] * 4, SUCCEEDED]),
        ("X(a | !a)", [""], [SUCCEEDED]),
        ("X X (a & !a)", [""], [FAILED]),
        ("X a & X b & G !(a & b)", [""], [FAILED]),
        ("(!a U b) & (!c U a) & G(b -> X c) & G !(a & c)", ["b"], [FAILED]),
        ("F a & G(b -> G !a)", ["", "b"], [RUNNING, FAILED]),
        ("F a & G !b", ["", "ab"], [RUNNING, FAILED]),
        ("a W b", ["a", "a", "b"], [RUNNING, RUNNING, SUCCEEDED]),
        ("G !c", ["", "c"], [RUNNING, FAILED]),
        (
            "GF a & GF b & G !c",
            ["b", "a", "a", "b", "ab", "c"],
            [RUNNING, PAID] * 2 + [PAID, FAILED],
        ),
        ("GF a | GF b", ["a", "", "b"], [PAID, RUNNING, PAID]),
        ("G(a -> F b)", ["", "a", "", "b"], [PAID, RUNNING, RUNNING, PAID]),
        ("F[1:2] a", ["a", "", "a"], [RUNNING, RUNNING, SUCCEEDED]),
        ("G(a -> F[0:30] b)", ["a", "a", *[""] * 29], [*[RUNNING] * 30, FAILED]),
        ("F[0..1] a", ["", ""], [RUNNING, FAILED]),
        ("F G[0:1] a & X[2] b", ["a", "a", "b"], [RUNNING, RUNNING, SUCCEEDED]),
    ],
)
def test_an_episode_ends_on_its_shortest_good_or_bad_prefix(formula, word, wanted):
    assert steps(formula, *word) == wanted


@pytest.mark.parametrize(
    "formula",
    [*PUBLISHED, "GF a & GF b & G !c", "F(a & X a)", "G a", "0", "a & F(!a & X b) & X G b"],
)
def test_the_spec_is_formatted_and_lints_clean(formula):
    spec = import_formula(formula)
    assert list(map(str, lint_text(spec))) == []
    assert format_text(spec, "task.gnet") == spec


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        ("G F a & G !b", "[]<>a && []~b"),
        ("G F a & G !b", "GFa /\\ G!b"),
        ("F(a | b) & (a R b)", "◇(a \u2228 b) ∧ (a V b)"),
        ("(a -> X b) U c", "(a => Xb)\r\n  U c  # a comment"),
        ("a U (b U c) | (b & c)", "a U b U c || b & c"),
        ("F((a & !b) | (!a & b))", "F(a xor b)"),
        ("true U a", 'True U "a"'),
    ],
)
def test_spellings_agree(plain, other):
    assert body(plain) == body(other)


def test_independent_tasks_are_concurrent_goals():
    assert body("F a & (!b U c) & G !d")[-3:] == [
        "goal A when a",
        "goal C when c keep not b",
        "start -> A & C -> end",
    ]
    wide = parse_net(import_formula(" & ".join(f"F p{n}" for n in range(40))))
    assert len(wide.goals) == 40


@pytest.mark.parametrize(
    ("formula", "pursued"),
    [
        ("F(a & F(b & F c))", ["A", "B", "C"]),
        ("F(a & X b)", ["A", "B"]),
        ("(a -> F b) U c", ["B", "B_2", "C", "C_2"]),
        ("F a | F(b & F c)", ["A", "AOrC", "B"]),
    ],
)
def test_only_progress_is_a_goal(formula, pursued):
    goals = parse_net(import_formula(formula)).goals
    assert sorted(goal.name for goal in goals if not goal.event) == pursued


def test_any_name_is_a_proposition():
    names = ["when", "not", "steps", "agent", "min", "start", "end", "goal", "after", "step"]
    names += ["count", "reward", "when_flag", "A", "Event", "condition", "Round", "鍵", "a.b", "F1"]
    odd = ["x > 5", "x < 5", "3", "true", "F", "?", 'say \\"hi\\" # } \\\\', "e\u0301", "\x1b[31m"]
    written = [*names, *(f'"{name}"' for name in odd)]
    facts = [*names, *(name.replace('\\"', '"').replace("\\\\", "\\") for name in odd)]
    for first, second, fact, then in zip(written, written[1:], facts, facts[1:], strict=False):
        spec = import_formula(f"!z U ({first} & F {second})")
        assert "\x1b" not in spec
        assert list(net_steps(parse_net(spec), [[then], [fact], [then]]))[1:] == [
            RUNNING,
            SUCCEEDED,
        ]
    whole = parse_net(import_formula(" & ".join(f"F {one}" for one in written)))
    assert [feature.fact for feature in whole.space] == facts


@pytest.mark.parametrize(
    ("formula", "place", "words"),
    [
        ("", "1:1", "there is no formula"),
        ("F (a & (b", "1:8", "add a `)`"),
        ("F a)", "1:4", "closes nothing"),
        ("F a &", "1:6", "missing after `&`"),
        ("a & & b", "1:5", "missing after `&`"),
        ("U a", "1:1", 'needs quotes, "U"'),
        ("F a and F b", "1:5", "write `&` for `and`"),
        ("not a U b", "1:1", "write `!` for `not`"),
        ("a until b", "1:3", "write `U` for `until`"),
        ("eventually(a)", "1:1", "write `F` for `eventually`"),
        ("a S b", "1:3", "the past"),
        ("a Ub", "1:3", "a space after `U`"),
        ("F a\nF b", "2:1", "join the lines"),
        ("F(x > 5)", "1:5", 'F "x > 5"'),
        ('F "a', "1:3", "never closed"),
        ('F ""', "1:3", "no name"),
        ("F[3:1] a", "1:1", "reversed"),
        ("a & FG b", "1:5", "hold for ever"),
        ("!GF a", "1:2", "hold for ever"),
        ("a U (b & G c)", "1:3", "hold for ever"),
        ("F a -> F b", "1:5", "outermost `&`"),
    ],
)
def test_a_refusal_marks_the_place_and_says_what_to_do(formula, place, words):
    with pytest.raises(FormatError) as refusal:
        import_formula(formula, "t.ltl")
    assert str(refusal.value).startswith(f"t.ltl:{place}: error")
    assert words in str(refusal.value)


@pytest.mark.parametrize(
    ("formula", "limit"),
    [
        ("a & " * 6000 + "a", "characters"),
        ("X[999999999999] a", "terms"),
        ("X[3000] a", "propositions"),
        ("F(" + " xor ".join(f"p{n}" for n in range(20)) + ")", "literals"),
        ("F(a & " + " & ".join(f"F p{n}" for n in range(16)) + ")", "nodes"),
        ("F(a & X[20] b)", "operations"),
    ],
    ids=lambda value: value[:12],
)
def test_an_oversized_formula_is_refused(formula, limit):
    with pytest.raises(FormatError, match=f"too large: .* limit of [0-9,]+ {limit}"):
        import_formula(formula)


def test_depth_needs_no_recursion():
    assert steps("(" * 3000 + "!" * 3000 + "a" + ")" * 3000, "a") == [SUCCEEDED]


def test_the_command_takes_a_file_or_a_formula_and_tells_what_it_chose(tmp_path):
    (tmp_path / "my task.ltl").write_bytes("# Eat.\r\nF Food & G !b & aUc\r\n".encode("utf-8-sig"))
    result = gndsl("import", tmp_path / "my task.ltl")
    assert "\nnet MyTask avoid b\n" in result.stdout
    assert "`Food` is read as `F ood`" in result.stderr
    assert "`aUc` is read as one proposition" in result.stderr
    assert "succeeds when the task is done" in result.stderr
    assert gndsl("import", "--ltl", "F a", "-o", tmp_path / "a.gnet").stderr == ""
    assert (tmp_path / "a.gnet").read_text() == import_formula("F a")
    assert gndsl("import").exit_code == 2
    assert gndsl("import", tmp_path / "my task.ltl", "--ltl", "F a").exit_code == 2
