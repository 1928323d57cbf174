"""The arguments in a spec's `env` line go wherever that environment does."""

import pytest
from click.testing import CliRunner

import gndsl
from gndsl.cli import main
from gndsl.worlds.registry import Source

SPEC = """net Hall
env "maze" (map = "S..E", max_steps = 20)
space { agent, exit: point }
goal Exit when agent == exit
start -> Exit -> end
"""


@pytest.mark.parametrize(
    ("own", "given", "kept"),
    [
        ("maze", "maze", True),
        ("maze", "gndsl/Maze-v0", True),
        ("maze", "office", False),
        ("mine:Yard-v1", "Yard-v1", True),
        ("Yard-v1", "mine:Yard", True),
        ("Yard-v1", "Yard-v2", False),
        ("mine:Yard-v1", "yours:Yard-v1", False),
    ],
)
def test_they_are_kept_under_any_name_of_that_environment(own, given, kept):
    net = gndsl.loads(SPEC.replace('"maze"', f'"{own}"'))
    source = Source.of(net, given, {"max_steps": 9}, None)
    assert (source.env, source.args) == (
        given,
        {"max_steps": 9} | ({"map": "S..E"} if kept else {}),
    )


def test_training_and_evaluation_keep_them(tmp_path):
    run = gndsl.train(gndsl.loads(SPEC), "maze", frames=1500, out=tmp_path)
    assert run.evaluate(episodes=1).steps == 3
    assert gndsl.Run(tmp_path).evaluate("gndsl/Maze-v0", episodes=1).steps == 3


@pytest.mark.parametrize("options", [["--play"], ["--env", "maze"]])
def test_lint_plays_in_the_specs_own_environment(options, tmp_path):
    # In the default maze the exit is far away, so this would never hold.
    spec = tmp_path / "hall.gnet"
    spec.write_text(SPEC.replace("agent == exit", "near(agent, exit, 4)"))
    assert "GN401" not in CliRunner().invoke(main, ["lint", str(spec)]).stdout
    assert "GN401" in CliRunner().invoke(main, ["lint", str(spec), *options]).stdout
