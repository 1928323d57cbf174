"""Each mistake gets one diagnostic, in the right place, with the fix."""

import random

import pytest

from gndsl_compiler.diagnostics import Problem, SpecError
from gndsl_compiler.model import check_file, check_text, parse_net

BASE = """net N
space { a, b: bool; n: int; p: point; c: (red, blue) }
goal A when a
goal B when b
start -> A -> B -> end
"""
LABELS = {problem.code: problem.label for problem in Problem}


@pytest.mark.parametrize(
    ("line", "label", "words"),
    [
        ("goal C when a && b", "syntax", "write `and`"),
        ("goal C when !a", "syntax", "write `not`"),
        ("goal C when n = 1", "syntax", "write `==`"),
        ("goal C when a AND b", "syntax", "`and`"),
        ("goal C when Not a", "syntax", "lower case"),
        ("goal C whn a", "syntax", "`when`"),
        ("Goal C when a; A -> C -> B", "syntax", "`goal`"),
        ("goal C when (a or b\ngoal D when a", "syntax", "never closed"),
        ("goal C when a and\ngoal D when a", "syntax", "expected an expression"),
        ("env \u201cx\u201d", "syntax", "straight double quotes"),
        ('env "x', "syntax", "closing quote"),
        ("A => B", "syntax", "write `->`"),
        ("// note", "syntax", "`#`"),
        ("space { keep: bool }", "syntax", "reserved"),
        ("space { d bool }; let e = d", "syntax", "`:`"),
        ("Space { d: bool }; let e = d", "syntax", "`space`"),
        ("space {\nd: bool\ngoal D when d\nA -> D -> B", "syntax", "never closed"),
        ("goal G {\ngoal D when a\nstart -> D -> end\nA -> G", "syntax", "never closed"),
        ("}", "syntax", "closes nothing"),
        ("reward { end = 2 }", "syntax", "`rewards`"),
        ("goal C { when a }", "syntax", "without braces"),
        ("goal Get Key when a", "syntax", "one word"),
        ("goal Get-Key when a", "syntax", "one word"),
        ("A -[open door]-> B", "syntax", "-[open_door]->"),
        ("A -> 3 * B", "syntax", "`A * 3`"),
        ("space:", "syntax", "braces"),
        ("space { d: (red, green) }; goal C when c == d", "type", "same values"),
        ("goal C when True", "unknown-name", "`true`"),
        ("goal C when c == rde", "unknown-name", "`red`"),
        ("goal C when rde == c", "unknown-name", "`red`"),
        ("let d = e; goal C when d and d", "unknown-name", "`e`"),
        ("space { d: boolean }; let e = d", "unknown-name", "`bool`"),
        ("a -> B", "unknown-name", "`A`"),
        ("goal C = Reach(p)", "unknown-name", "template"),
        ("goal T(q: point) when q == z", "unknown-name", "`z`"),
        ('test "t" { expect next Z }', "unknown-name", "`Z`"),
        ("goal A when b", "duplicate-name", "line 3"),
        ("let a = b", "duplicate-name", "line 2"),
        ("goal C when n", "type", "expected a bool"),
        ("goal C when a + 1 > 1", "type", "`step` reward"),
        ("goal C when p == 1", "type", "expected a point"),
        ("goal C when p.z > 1", "type", "no `.z`"),
        ("goal C when 1 / n > 1", "type", "divisor"),
        ("goal C when n % (2 - 2) > 1", "type", "divisor"),
        ("goal C when n < 1e999", "type", "too large"),
        ("goal T(q: point) when q == p; goal C = T(n)", "type", "expected a point"),
        ('test "t" { step n = true }', "type", "whole number"),
        ('test "t" { step a = True }', "type", "`true`"),
        ("candidate C when a prior 2", "type", "0 to 1"),
        ("let d = e; let e = d", "let-cycle", "d -> e -> d"),
        ("goal T(q: int) { goal I = T(q); start -> I -> end }", "template-cycle", "T -> T"),
        ("goal C when a; goal D when a; start -> (C -> D) | (D -> C)", "flow-rule", "`C & D`"),
        ("start -> A | B & A", "flow-rule", "brackets"),
        ("A -> B -> A -> end", "flow-rule", "twice"),
        ("B -> A", "flow-rule", "only arc"),
        ("start -> end", "flow-rule", "straight"),
        ("A -> start", "flow-rule", "`start`"),
        ("A -> end -> B", "flow-rule", "`end`"),
        ("start -> A * 2", "flow-rule", "nowhere else"),
        ("goal G { goal C when a }", "flow-rule", "`start`"),
        ("goal C", "declaration", "`when"),
        ("event E when a avoid b", "declaration", "no `avoid`"),
        ("space { steps: int }", "declaration", "reserved"),
        ('import "missing.gnet"; goal C = T(p)', "unreadable-file", "missing.gnet"),
        ("goal C when a; A -> C * 99999999 -> B", "limit", "copies"),
        ("candidate C[x in 1..999, y in 1..999] when a", "limit", "candidates"),
        ("let d = " + "not " * 500 + "a", "limit", "nests"),
        (
            "goal G {" * 30
            + "goal G when a"
            + "; goal X when a; start -> G & X; start -> G }" * 30,
            "limit",
            "ways in",
        ),
        ("goal G {" * 500, "limit", "nest"),
        ("let d0 = a" + "".join(f";let d{i + 1} = d{i} or d{i}" for i in range(40)), "limit", ""),
    ],
    ids=lambda value: value[:30],
)
def test_one_mistake_gets_one_diagnostic(line, label, words):
    (diagnostic,) = check_text(BASE + line).diagnostics
    assert LABELS[diagnostic.code] == label
    assert words in f"{diagnostic.message} {diagnostic.suggestion}"
    assert diagnostic.line >= 5


def test_one_run_reports_every_independent_error():
    text = BASE + "goal C when a &&\ngoal D when zzz\nlet = 3\nA -> C -> D -> Y\ngoal E when n"
    assert [found.line for found in check_text(text).diagnostics] == [6, 7, 8, 9, 10]


def test_rendering():
    with pytest.raises(SpecError) as caught:
        parse_net(BASE + "goal 鍵 when c == blu", "n.gnet")
    assert str(caught.value).split("\n") == [
        "n.gnet:6:18: error GN002: unknown name `blu`",
        "  6 | goal 鍵 when c == blu",
        "    |                   ^^^",
        "  help: did you mean `blue`?",
    ]


def test_files_that_cannot_be_used(tmp_path):
    (tmp_path / "a.gnet").write_text('import "b.gnet"')
    (tmp_path / "b.gnet").write_text('import "a.gnet"')
    (tmp_path / "wide.gnet").write_text(BASE, encoding="utf-16")
    (tmp_path / "huge.gnet").write_text("#" * 2_000_001)
    expected = {"a": "import-cycle", "wide": "unreadable-file", "huge": "limit"}
    for name, label in expected.items():
        assert [LABELS[d.code] for d in check_file(tmp_path / f"{name}.gnet").diagnostics] == [
            label
        ]


def test_mangled_specs_get_a_net_or_diagnostics():
    words = (
        (
            BASE + "goal T ( q : point , k : int ) avoid prev ( q ) . x / k > 1 { let z = q\n"
            'goal I when near ( z , p , 1 ) ; start -> I * k -> end } env "e" ( s = 1 )\n'
            "goal U = T ( p , 2 ) \n A -[go]-> ( U & V ) | B \n event V when c == red\n"
            'candidate K [ x in 1 .. 3 ] when n == x \n test "t" { step a = true ; expect next B }'
        )
        .replace("\n", " \n ")
        .split(" ")
    )
    chance = random.Random(0)
    for _ in range(400):
        mangled = list(words)
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(mangled))
            mangled[at : at + chance.randint(0, 2)] = chance.sample(words, chance.randint(0, 1))
        checked = check_text(" ".join(mangled))
        assert bool(checked.diagnostics) != bool(checked.net)


def test_an_absolute_import_is_refused(tmp_path):
    (tmp_path / "lib.gnet").write_text("goal T(n: int) when n > 0")
    text = f'net N\nimport "{(tmp_path / "lib.gnet").as_posix()}"\ngoal A = T(1)\nstart -> A -> end'
    assert [d.message for d in check_text(text).diagnostics] == ["an import cannot be absolute"]
