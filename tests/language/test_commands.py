"""`gndsl trace` and `gndsl test`."""

import json

import pytest
from click.testing import CliRunner

from gndsl.cli import main

SPEC = """net N
space { a: bool; p: point; c: (red, blue) }
goal A when a keep exists(p)
goal B when c == blue reward 0.5
start -> A -> B -> end
"""


@pytest.fixture
def gndsl(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*args, spec=SPEC, steps=""):
        (tmp_path / "n.gnet").write_text(spec)
        (tmp_path / "s.jsonl").write_bytes(steps.encode())
        return CliRunner().invoke(main, args)

    return run


def test_trace_prints_each_step_until_the_end(gndsl):
    steps = '\ufeff{"p": [1, 2]}\r\n\r\n{"a": true, "c": "blue"}\r\n{}\r\nnever read'
    result = gndsl("trace", "n.gnet", "s.jsonl", steps=steps)
    assert result.exit_code == 0
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"achieved": [], "next": ["A"], "reward": 0, "status": "running"},
        {"achieved": ["A"], "next": ["B"], "reward": 0, "status": "running"},
        {"achieved": ["B"], "next": [], "reward": 1.5, "status": "succeeded"},
    ]


@pytest.mark.parametrize(
    ("line", "words"),
    [("{", "not JSON"), ("[]", "one object"), ("{}", "`p`"), ('{"p": [NaN, 1]}', "not finite"),
     ('{"A": true}', "did you mean `a`"), ('{"a": ' + "[" * 9999, "nested"),
     ('[{"a": true},', "one object")],
    ids=lambda value: value[:20],
)  # fmt: skip
def test_trace_names_the_bad_line(gndsl, line, words):
    result = gndsl("trace", "n.gnet", "s.jsonl", steps="\n" + line)
    assert result.exit_code == 1
    assert result.stderr.startswith("s.jsonl:2: ")
    assert words in result.stderr


@pytest.mark.parametrize(
    ("lines", "failure"),
    [
        ("expect next A; step p = null; expect failed; expect achieved; expect next none", None),
        ("step a = true, c = blue; expect achieved A; step; expect reward 1.5", None),
        ("step p = (1, -2); expect next A, B", "expected next A, B, but got A"),
        ("step a = true; expect reward -1", "expected reward -1, but got 0"),
        ("step a = true; step", "`c` is read before"),
        ("step p = null; step", "already failed"),
    ],
)
def test_scenarios(gndsl, lines, failure):
    result = gndsl("test", ".", spec=f'{SPEC}test "t" {{ {lines} }}')
    assert result.exit_code == bool(failure)
    assert (failure or "1 passed, 0 failed") in result.stdout


def test_a_broken_spec_fails_its_tests(gndsl):
    result = gndsl("test", "n.gnet", spec=SPEC + "goal")
    assert result.exit_code == 1
    assert "n.gnet:6:1" in result.stderr


@pytest.mark.parametrize(
    ("line", "fix"),
    [('{"a": True}', "`true` in lower case"), ('{"p": None}', "`null`"), ("{'a': 1}", "double"),
     ('{"p": (1, 2)}', "square"), ('{"a": true,}', "last comma"), ('{"a": true},', "last comma"),
     ("a,p", "one object a line"), ('{"a": true, "a": false}', "twice"), (" " * 2**21, "limit")],
    ids=lambda value: value[:20],
)  # fmt: skip
def test_trace_gives_the_fix(gndsl, line, fix):
    result = gndsl("trace", "n.gnet", "s.jsonl", steps=line)
    assert (result.exit_code, result.stdout) == (1, "")
    assert fix in result.stderr


def test_an_empty_trace_says_so(gndsl):
    result = gndsl("trace", "n.gnet", "s.jsonl", steps="\n")
    assert (result.exit_code, result.stdout) == (0, "")
    assert "no steps" in result.stderr


@pytest.mark.parametrize(
    ("line", "fix"),
    [("let z = p == None", "not exists"), ("let z = p is null", "not exists"),
     ("let z = p[0]", "`.x`"), ("let z = a xor a", "!="), ("let z = p.x ** 2", "x * x"),
     ("// note", "`#`"), ("let z = 1 // a long note", "`#`"), ("let z = 1 /* no */", "`#`"),
     ("goal C: when a", "remove the `:`"), ("goal C when a reward = 1", "remove the `=`"),
     ("env two", "double quotes"), ("A -> B, A", "`&`"), ("let z = p.x in 1..3", "<="),
     ('test "t" { step a }', "a = true"), (f"let z = {'(' * 51}a{')' * 51}", "limit of 50")],
    ids=lambda value: value[:24],
)  # fmt: skip
def test_a_habit_in_a_spec_gets_its_fix(gndsl, line, fix):
    result = gndsl("test", "n.gnet", spec=SPEC + line)
    assert result.exit_code == 1
    assert fix in result.stderr


@pytest.mark.parametrize("around", ["net N keep k\n{}", "net N\ngoal G keep k {{\n{}\n}}\n{}"])
def test_paths_cannot_wait_inside_what_has_closed(gndsl, around):
    flows = """goal A when a; goal B when false; goal C when false
    start -> A | B
    A & B -> C -> end"""
    spec = around.format(flows, "start -> G -> end") + "\nspace { a, k: bool }"
    result = gndsl("trace", "n.gnet", "s.jsonl", spec=spec, steps='{"a": 1, "k": 1}\n{"k": 0}')
    statuses = [json.loads(line)["status"] for line in result.stdout.splitlines()]
    assert statuses == ["running", "failed"]
