"""A low level goes on working when the spec or the layout changes."""

import numpy as np
import pytest

import gndsl
from gndsl.agents.transfer import transfer
from gndsl_compiler.resources import bundled
from tests.agents.scripts import play, policy, prepare
from tests.support.toys import THERE_AND_BACK, corridor

TWO_KEYS = (bundled("examples") / "two_keys.gnet").read_text()
MAZE = """
net Maze
space { agent, exit: point }
goal Exit when agent == exit
start -> Exit -> end
candidate A when agent == (5, 2)
candidate B when agent == (8, 5)
"""
RENAMED = """
net Renamed
space {
  in_door: bool from "doorway"
  out: point from "exit"
  agent: point
}
goal Door when in_door
goal Leave when agent == out
start -> Door | Leave -> end
candidate Second when agent == (8, 5)
candidate New when agent == (1, 9)
"""


def start_from(old, spec, env, agent, **settings):
    new, source = prepare(spec, env, agent, seed=7, **settings)
    transfer(new, new.recipe, old.task, old.recipe, old.weights())
    return new, source


def scores(learner, source, option):
    now = play(learner, source, 0).now
    index = [one.name for one in learner.task.options].index(option)
    return policy(learner).controller.scores(now, np.full(len(now.rows), index))


def shuffled(spec):
    """Features and goals in the reverse order."""
    lines = spec.splitlines()
    for start in ("goal ", "  "):
        places = [index for index, line in enumerate(lines) if line.startswith(start)]
        for place, line in zip(places, [lines[i] for i in reversed(places)], strict=True):
            lines[place] = line
    return "\n".join(lines)


@pytest.mark.parametrize("aids", [True, False])
@pytest.mark.parametrize("agent", ["gnet", "gnet-no-ga", "haigo"])
def test_the_order_of_features_and_goals_does_not_matter(agent, aids):
    settings = {"aids": aids, "hidden": 16, "lanes": 4}
    old, source = prepare(TWO_KEYS, "two-keys", agent, **settings)
    new, _ = start_from(old, shuffled(TWO_KEYS), "two-keys", agent, **settings)
    for goal in ("GreenKey", "YellowDoor", "Exit"):
        np.testing.assert_allclose(scores(new, source, goal), scores(old, source, goal), atol=1e-5)


def test_a_network_follows_facts_and_tests_through_new_names():
    old, source = prepare(MAZE, "maze", "haigo", table=False, hidden=16)
    policy(old).controller.encoder.numbers.centre += 1
    new, _ = start_from(old, RENAMED, "maze", "hdqn", table=False, hidden=16)
    for was, name in [("Exit", "Leave"), ("B", "Second")]:
        np.testing.assert_allclose(scores(new, source, name), scores(old, source, was), atol=1e-5)
    play(new, source, 40)
    assert new.frames_learned
    np.testing.assert_equal(
        policy(new).controller.encoder.numbers.centre, policy(old).controller.encoder.numbers.centre
    )


def test_a_table_goes_straight_to_a_goal_that_it_knows():
    old, source = prepare(MAZE, "maze", "haigo")
    play(old, source, 200)
    spec = MAZE.replace("Exit", "Out").replace("candidate A when agent == (5, 2)", "")
    fresh, _ = prepare(spec, "maze", "gnet")
    new, _ = start_from(old, spec, "maze", "gnet")
    for learner in (fresh, new):
        play(learner, source, 30)
    assert new.success_rates()["Out"] > 0.8
    assert not fresh.success_rates()["Out"] > 0


def test_a_table_unlearns_a_layout_that_has_changed():
    old, source = prepare(MAZE, "maze", "gnet")
    play(old, source, 200)
    rows = gndsl.make("maze").unwrapped.map.rows
    moved = " ".join(rows).replace("##+#####+#######", "##+#########+###")
    new, source = start_from(old, MAZE, lambda: gndsl.make("maze", map=moved), "gnet")
    play(new, source, 400)
    assert new.success_rates()["Exit"] > 0.7


@pytest.mark.parametrize(
    ("spec", "env", "agent", "settings", "cause"),
    [
        (THERE_AND_BACK, corridor, "gnet", {}, "4 actions.*2 actions"),
        (MAZE, "maze", "qrm", {}, "no low-level policy"),
        (MAZE, "maze", "gnet", {"table": False}, "`table` is true, and here it is false"),
        (MAZE.replace("point }", 'point, x: int from "obs[0]" }'), "maze", "gnet", {}, "`x`"),
    ],
)
def test_it_says_why_two_runs_do_not_fit(spec, env, agent, settings, cause):
    old, source = prepare(MAZE, "maze", "gnet")
    play(old, source, 3)
    with pytest.raises(gndsl.GndslError, match=cause):
        start_from(old, spec, env, agent, **settings)
