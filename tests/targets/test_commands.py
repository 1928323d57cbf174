import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from gndsl.cli import main
from gndsl_compiler.targets import TARGETS
from tests.support.random_nets import random_spec, to_text
from tests.support.specs import flag_goals, spec_text


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, **files):
        for name, text in files.items():
            (tmp_path / name).write_text(text, encoding="utf-8")
        return CliRunner().invoke(main, arguments, catch_exceptions=False)

    return invoke


def goal(clauses, space="space { a, ключ: bool }", *lines):
    return spec_text(f"goal A when {clauses}", "start -> A -> end", *lines, space=space)


@pytest.mark.parametrize("target", TARGETS)
def test_compile_prints_or_writes_what_the_schema_describes(run, tmp_path, target):
    printed = run("compile", "spec", "--target", target, spec=goal("ключ")).stdout
    assert run("compile", "spec", "--target", target, "-o", "out.json").stdout == ""
    assert (tmp_path / "out.json").read_bytes() == printed.encode()
    schema = json.loads(run("compile", "--schema", "--target", target).stdout)
    assert schema["properties"].keys() - {"amounts"} == json.loads(printed).keys()
    assert schema["properties"]["target"]["const"] == target


@pytest.mark.parametrize("output", ["spec", "library"])
def test_compile_never_overwrites_a_spec_or_its_import(run, tmp_path, output):
    files = {"spec": goal("a") + 'import "library"\n', "library": "goal T(f: bool) when f\n"}
    result = run("compile", "spec", "-o", output, **files)
    assert (result.exit_code, (tmp_path / output).read_text("utf-8")) == (1, files[output])


@pytest.mark.parametrize(
    "arguments", [[], ["spec", "--schema"], ["spec", "--target", "daqn", "--format", "rm"]]
)
def test_compile_usage(run, arguments):
    assert run("compile", *arguments, spec=goal("a")).exit_code == 2


def test_a_refusal_leaves_the_old_output(run, tmp_path):
    result = run("compile", "spec", "-t", "qrm", "-o", "out", spec=flag_goals(12, "&"), out="old")
    assert (result.exit_code, (tmp_path / "out").read_text()) == (1, "old")
    assert "--target gnet" in result.stderr


_EVERYTHING = """
import sys
from gndsl_compiler.diff import compare
from gndsl_compiler.model import parse_net
from gndsl_compiler.targets import TARGETS, compile_net
nets = [parse_net(text) for text in sys.argv[1:]]
for net in nets:
    print(*(compile_net(net, target).to_json() for target in TARGETS), compare(net, nets[0]))
"""


def test_output_does_not_depend_on_the_hash_seed():
    texts = [to_text(random_spec(seed, arithmetic=True)) for seed in range(8)]
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", _EVERYTHING, *texts], env={**os.environ, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert first == second


def test_diff_of_alike_specs(run):
    result = run("diff", "old", "new", old=goal("a"), new=goal("not not a", "space { a: bool }"))
    assert (result.exit_code, result.stdout.split(":")[0]) == (0, "alike")


def test_only_the_first_line_of_a_trace_is_a_reset(run):
    result = run("trace", "spec", "steps", spec=goal("a"), steps='{}\n{"$reset": true}\n')
    assert (result.exit_code, "steps:2: only the first line" in result.stderr) == (1, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (goal("a"), goal("a avoid ключ")),
        (goal("a"), goal("a avoid lava > 1", "space { a: bool\n lava: int }")),
        (goal("a"), goal("a", 'space { a: bool from "ключ"\n ключ: bool from "a" }')),
        (
            goal("a", "space { a: bool }"),
            goal("b and prev(not a)", 'space { a, b: bool from "a" }'),
        ),
        (
            goal("p.x > 1", 'space { p: point from "agent" }'),
            goal("agent.x > 1 and agent.heading < 1", "space { agent: pose }"),
        ),
        (goal("a"), goal("a and not prev(a)")),
        (goal("a"), goal("a", "space { a: bool }", "rewards { fail = -1 }")),
        (goal("c == r", "space { c: (r, g) }"), goal("c == r", "space { c: (g, r) }")),
    ],
    ids=[
        *("same features", "one more", "swapped facts", "one fact twice", "point and pose"),
        *("at reset", "terminated", "by index"),
    ],
)
def test_trace_replays_a_difference_against_either_spec(run, old, new):
    result = run("diff", "old", "new", old=old, new=new)
    assert (result.exit_code, result.stderr.split(":")[0]) == (1, "different")
    replays = [run("trace", spec, "steps", steps=result.stdout) for spec in ("old", "new")]
    assert [replay.exit_code for replay in replays] == [0, 0]
    ours, theirs = (json.loads(replay.stdout.splitlines()[-1]) for replay in replays)
    assert (ours["reward"], ours["status"]) != (theirs["reward"], theirs["status"])


def test_undecided_prints_no_trace(run):
    old, new = (goal(when, "space { u: float }") for when in ("u * u == 2", "false"))
    result = run("diff", "old", "new", old=old, new=new)
    assert (result.exit_code, result.stdout, result.stderr.split(":")[0]) == (1, "", "undecided")
