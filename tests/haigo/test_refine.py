"""`gndsl refine`, and the rewriting of a spec."""

import json
import os
import shutil

import pytest
from click.testing import CliRunner
from PIL import Image

import gndsl
from gndsl.cli import main
from gndsl.training.refining.leftovers import without_leftovers
from gndsl_compiler.formats.pruning import keep_candidates
from gndsl_compiler.resources import bundled
from gndsl_compiler.syntax.formatter import format_text
from tests.support.toys import THERE_AND_BACK, corridor

EXAMPLE = bundled("examples") / "maze_confusing.gnet"
DOORS = {"FirstDoor", "SecondDoor", "ThirdDoor"}
AWKWARD = """\ufeff# top
net Awkward\r
space { agent: point, flag: bool }
let Cell_1_m1 = 3
goal Done when flag; candidate Shared when flag; start -> Done -> end  # shared

# about the family
candidate Cell[x in 1..2, y in -1..0.5 by 1.5]  # inside
  prior 0.3
  when agent.x - y == x and agent.y > Cell_1_m1  # after
# about the first
candidate 門 when not flag  # beside
candidate First when flag; candidate Second when agent.x > 1 prior 1 / 4
candidate Row[n in 1..3] when agent == (n, 0)  # last"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return gndsl.train(EXAMPLE, agent="haigo", frames=15_000, out=tmp_path_factory.mktemp("run"))


def refine(*arguments):
    return CliRunner().invoke(main, ["refine", *map(str, arguments)], catch_exceptions=False)


def comments(text):
    return {line[line.index("#") :].strip() for line in text.splitlines() if "#" in line}


def test_it_keeps_the_way_out_and_overcomes_a_wrong_prior(run, tmp_path):
    result = refine(run.path, "-o", tmp_path / "new.gnet")
    rows = [line.split() for line in result.stdout.splitlines()[1:]]
    assert [row[1] for row in rows] == sorted((row[1] for row in rows), reverse=True)
    assert {row[4] for row in rows if row[3] == "keep"} == DOORS
    assert ["0.90", "drop", "CellarDoor"] in [row[2:] for row in rows]
    assert "Train for longer" not in result.stderr

    net = gndsl.load(tmp_path / "new.gnet")
    assert {one.name for one in net.candidates if 0.6 < one.prior < 1} == DOORS
    assert comments((tmp_path / "new.gnet").read_text()) >= comments(EXAMPLE.read_text())
    assert Image.open(run.path / "beliefs.png").size == (960, 720)


def test_it_replaces_a_file_only_when_asked(run, tmp_path):
    spec = shutil.copy(EXAMPLE, tmp_path)
    assert "--force" in refine(run.path, "-o", spec).stderr
    assert len(gndsl.load(spec).candidates) == 13
    assert refine(run.path, "-o", spec, "--force").exit_code == 0
    assert len(gndsl.load(spec).candidates) == 3
    copy = run.path / "spec" / EXAMPLE.name
    assert "is an input" in refine(run.path, "-o", copy, "--force").stderr


def test_the_heat_map_replaces_only_an_earlier_one(run, tmp_path):
    copy = shutil.copytree(run.path, tmp_path / "run")
    picture, photo = copy / "beliefs.png", tmp_path / "photo.png"
    assert ["Wrote" in refine(copy).stderr for _ in range(2)] == [True, True]
    assert refine(copy, "-o", picture, "--force").exit_code == 2
    assert "is an input" in refine(copy, "-o", copy / "run.json", "--force").stderr
    for place in (shutil.copy, os.symlink)[: 1 + (os.name == "posix")]:
        picture.unlink()
        photo.write_text("mine")
        place(photo, picture)
        assert "so it stays" in refine(copy).stderr
        assert (picture.read_text(), photo.read_text()) == ("mine", "mine")


def test_the_new_spec_passes_a_strict_lint(tmp_path):
    net = gndsl.loads(
        f'{THERE_AND_BACK}space {{ cell: int from "obs" }}\ncandidate C when cell > 9'
    )
    run = gndsl.train(net, corridor, agent="haigo", frames=16, out=tmp_path / "run")
    assert "drop" in refine(run.path, "-o", tmp_path / "new.gnet").stdout
    assert CliRunner().invoke(main, ["lint", "--strict", str(tmp_path / "new.gnet")]).exit_code == 0


LEFTOVERS = """net N
space {
  # about a
  a: bool from "x, y; z"  # beside a
  # about done
  done, b, c: bool, d: (red, green), e,  # inside
    f: point
  idle: bool; g: int; agent: point
}
space { h: int }
# about near
let close = near(e, f, 1)  # beside near
let both = close and  # within
  b; let spare = 1
goal Done when done
start -> Done -> end
candidate A when a
candidate B when both
candidate C when c and d == red
candidate D when g > h and agent == f
"""
NEEDS = {"A": {"a"}, "B": {"b", "e", "f"}, "C": {"c", "d"}, "D": {"f", "g", "h"}}


@pytest.mark.parametrize("kept", ["", "A", "B", "C", "D", "AC", "BD", "ABCD"])
def test_only_what_dropped_candidates_alone_read_is_removed(kept):
    net = gndsl.loads(LEFTOVERS)
    text = without_leftovers(net, keep_candidates(net, dict.fromkeys(kept, 0.75)))
    names = {"done", "idle", "agent"}.union(*map(NEEDS.get, kept))
    assert [(one.name, one.type, one.fact, one.values) for one in gndsl.loads(text).space] == [
        (one.name, one.type, one.fact, one.values) for one in net.space if one.name in names
    ]
    assert ("let close" in text, "let spare" in text) == ("B" in kept, True)
    assert comments(text) >= comments(LEFTOVERS)
    assert format_text(text) == text


def test_standard_output_holds_one_thing(run):
    assert len(gndsl.loads(refine(run.path, "-o", "-").stdout).candidates) == 3
    first = json.loads(refine(run.path, "--json").stdout)[0]
    assert (first["name"], first["verdict"], first["position"]) == ("Exit", "required", [14, 9])


def test_it_doubts_a_short_run_and_draws_nothing_without_positions(tmp_path):
    net = gndsl.loads(THERE_AND_BACK + "candidate Early when left")
    run = gndsl.train(net, lambda: corridor(ends_at=4), agent="haigo", frames=16, out=tmp_path)
    result = refine(run.path)
    assert "still lean on the priors" in result.stderr
    assert "0% of the validation episodes" in result.stderr
    assert not (tmp_path / "beliefs.png").exists()


def test_it_needs_a_critic(tmp_path):
    result = refine(gndsl.train(EXAMPLE, agent="hdqn", frames=16, out=tmp_path).path)
    assert (result.exit_code, "--agent haigo" in result.stderr) == (1, True)


@pytest.mark.parametrize("name", ["last.safetensors", "metrics.csv", f"spec/{EXAMPLE.name}"])
def test_a_damaged_run_is_named(run, name, tmp_path):
    shutil.copytree(run.path, tmp_path / "run")
    (tmp_path / "run" / name).write_text(THERE_AND_BACK)
    result = refine(tmp_path / "run")
    assert (result.exit_code, name.split("/")[-1] in result.stderr) == (1, True)


@pytest.mark.parametrize("period", [1, 2, 3, 100])
@pytest.mark.parametrize("first", [0, 1, 2, 100])
def test_any_choice_of_candidates_keeps_its_meaning_and_every_comment(first, period):
    net = gndsl.loads(AWKWARD)
    kept = net.candidates[first::period]
    text = keep_candidates(net, {one.name: 0.75 for one in kept})
    new = gndsl.loads(text)

    def meaning(one):
        return repr((one.when, one.toward)).replace("'int'", "'float'")

    assert list(map(meaning, new.candidates)) == list(map(meaning, kept))
    assert {one.prior for one in new.candidates} <= {0.75}
    assert (new.goals, new.flow.scopes) == (net.goals, net.flow.scopes)
    assert comments(text) >= comments(AWKWARD)
    assert format_text(text) == text


def test_a_family_is_split_only_when_it_must_be():
    net = gndsl.loads(AWKWARD)
    whole = keep_candidates(net, {f"Row[{n}]": 0.9 for n in (1, 2, 3)})
    assert "candidate Row[n in 1..3] when agent == (n, 0) prior 0.9  # last" in whole
    split = gndsl.loads(keep_candidates(net, {"Cell[1,-1]": 0.9, "Cell[2,0.5]": 0.8}))
    assert [(c.name, c.prior) for c in split.candidates] == [
        ("Cell_1_m1_", 0.9),
        ("Cell_2_0p5", 0.8),
    ]
