import math
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from miniworld.miniworld import MiniWorldEnv

import gndsl
from gndsl.worlds.facts import FactError
from gndsl.worlds.listing import list_facts
from gndsl.worlds.miniworld import walls
from gndsl.worlds.miniworld.headless import MissingLibrariesError
from gndsl.worlds.registry import Source
from gndsl.worlds.world import Probe

LEVELS = ["CollectHealth", "MazeS3", "PickupObjects", "PutNext", "Sign", "ThreeRooms", "YMaze"]


def start(name, seed=0, pixels=False, **args):
    env = name if name == "four-rooms" else f"MiniWorld-{name}-v0"
    probe = Probe(Source(env, args, pixels=pixels).make(), ())
    probe.reset(seed)
    return probe, probe.adapter, probe.adapter.env.unwrapped


def stand_before(level, entity, gap):
    level.agent.pos, level.agent.dir = entity.pos - [gap, 0, 0], 0.0


@pytest.mark.parametrize("name", LEVELS)
def test_every_listed_fact_reads_and_the_arrays_fit(name):
    facts = {fact.name: fact.type for fact in list_facts(Source(f"MiniWorld-{name}-v0"))}
    assert facts["agent"] == "pose" and "point" in facts.values()
    _, adapter, _ = start(name)
    arrays = adapter.arrays().values()
    assert len(adapter.observe()) == sum(np.zeros(a.shape, a.dtype).nbytes for a in arrays)


@pytest.mark.parametrize("name", ["MazeS3", "YMaze", "PickupObjects"])
def test_collisions_and_rays_agree_with_miniworld(name):
    _, _, level = start(name)
    rng = np.random.default_rng(0)
    for _ in range(200):
        at = rng.uniform([level.min_x, 0, level.min_z], [level.max_x, 0, level.max_z])
        expected = MiniWorldEnv.intersect(level, level.agent, at, 0.4)
        assert walls.intersect(level, level.agent, at, 0.4) is expected
    x, _, y = level.agent.pos
    sense = walls.walls_of(level)
    for ray, closeness in enumerate(sense.closeness(x, y, 1.0)):
        angle = 1.0 + ray * math.tau / walls.RAYS
        hit = [
            sense.touch(x + far * math.cos(angle), y + far * math.sin(angle), radius)
            for far, radius in [(1 / closeness, 1e-4)]
            + [(far, 0.011) for far in np.arange(0, 1 / closeness - 0.5, 0.02)]
        ]
        assert hit[0] or closeness == 1 / walls.RAY_RANGE
        assert sum(hit[1:]) == 0


def test_the_heading_points_where_the_agent_goes():
    probe, adapter, _ = start("OneRoom", seed=2)
    pose = adapter.fact("agent").read
    x, y, heading = pose()
    probe.step(2)
    moved = x + 0.15 * math.cos(heading), y + 0.15 * math.sin(heading)
    assert pose()[:2] == pytest.approx(moved)


def test_a_vanished_object_keeps_its_place_for_one_step():
    probe, adapter, level = start("PickupObjects", num_objs=1)
    thing = level.entities[0]
    kind = type(thing).__name__.lower()
    position, held = adapter.fact(kind).read, adapter.fact(f"{kind}.held").read
    stand_before(level, thing, thing.radius + 0.5)
    probe.step(0)
    assert adapter.fact(f"{kind}.ahead").read() and not held()
    probe.step(4)
    assert held() and position() == adapter.fact("agent").read()[:2]
    probe.step(0)
    assert not held() and np.isnan(position()).all()

    probe, adapter, level = start("four-rooms")
    green = adapter.fact("box.green").read
    before = green()
    stand_before(level, level.entities[0], 1.0)
    probe.step(0)
    assert green() == before
    probe.step(0)
    assert np.isnan(green()).all()
    probe.reset(0)
    assert green() == before


def test_a_held_object_is_where_the_agent_is_and_the_target_moves_on():
    probe, adapter, level = start("PutNext")
    read = {n: adapter.fact(n).read for n in ("box.red", "box.yellow", "box", "mission.target")}
    assert read["mission.target"]() == read["box.red"]()
    level.entities = [level.red_box, level.yellow_box, level.agent]
    level.red_box.pos = np.array([6.0, 0, 6])
    stand_before(level, level.red_box, 1.0)
    probe.step(4)
    assert adapter.fact("box.red.held").read() and adapter.fact("agent.carrying").read()
    assert read["box.red"]() == read["box"]() == (5, 6)
    assert read["mission.target"]() == read["box.yellow"]()


def test_an_object_that_the_level_puts_elsewhere_is_held_for_one_step():
    probe, adapter, level = start("CollectHealth")
    position, held = adapter.fact("medkit").read, adapter.fact("medkit.held").read
    kit = level.entities[0]
    level.entities, kit.pos = [level.agent, kit], np.array([8.0, 0, 8])
    for gap, is_taken in [(3, False), (kit.radius + 0.5, True)]:
        stand_before(level, kit, gap)
        probe.step(7)
        probe.step(4)
        assert held() == (adapter.info["health"] == 100) == is_taken
    assert position() == adapter.fact("agent").read()[:2]
    probe.step(7)
    assert not held() and position() == (kit.pos[0], kit.pos[2])


@pytest.mark.parametrize("name", ["four-rooms", "PutNext"])
def test_an_idle_action_changes_nothing(name):
    probe, adapter, _ = start(name)
    rng, idle_steps = np.random.default_rng(0), 0
    for _ in range(250):
        action = int(rng.choice([2, 2, 2, *range(adapter.env.action_space.n)]))
        idle, before = adapter.idle_actions() >> action & 1, adapter.observe()
        probe.step(action)
        idle_steps += idle
        assert not idle or adapter.observe() == before
    assert idle_steps > 20


def test_an_unknown_name_is_an_error_and_a_missing_object_is_absent():
    _, adapter, _ = start("four-rooms")
    with pytest.raises(FactError, match=r"Did you mean `box\.green`"):
        adapter.fact("box.gren")
    with pytest.raises(FactError, match="names no object"):
        adapter.fact("mission.target")
    assert np.isnan(adapter.fact("ball.red").read()).all()


@pytest.mark.usefixtures("opengl")
@pytest.mark.parametrize("name", ["four-rooms", "Sign"])
def test_pixels_give_the_frame_and_the_pose_but_no_walls(name):
    _, adapter, level = start(name, pixels=True)
    arrays = adapter.arrays()
    assert arrays["image"].shape == (60, 80, 3) and "pose" in arrays and "walls" not in arrays
    assert level.render_obs().tobytes() in adapter.observe() and level.render_obs().std() > 10
    assert adapter.slow and not adapter.idle_actions()


@pytest.mark.usefixtures("opengl")
def test_a_fact_can_read_the_frame_in_state_mode():
    _, adapter, level = start("Hallway")
    assert adapter.fact("obs[30][40][0]").read() == level.render_obs()[30, 40, 0] > 0


@pytest.mark.usefixtures("opengl")
def test_levels_do_not_draw_each_others_walls():
    first, second = (gymnasium.make("MiniWorld-MazeS3-v0") for _ in range(2))
    frame, _ = first.reset(seed=0)
    other, _ = second.reset(seed=1)
    assert (first.unwrapped.render_obs() == frame).all() and (frame != other).any()


@pytest.mark.usefixtures("opengl")
@pytest.mark.parametrize("name", ["four-rooms", "MiniWorld-Hallway-v0"])
def test_make_gives_a_level_that_draws(name):
    env = gndsl.make(name, render_mode="rgb_array")
    assert min(env.reset(seed=0)[0].std(), env.step(0)[0].std(), env.render().std()) > 10


@pytest.mark.usefixtures("opengl")
def test_wrap_leaves_a_users_frames_alone():
    net = gndsl.loads(
        'net N\nspace {\n agent: pose\n box: point from "box.red"\n}\n'
        "goal Box when near(agent, box, 1.2)\nstart -> Box -> end"
    )
    env = gndsl.wrap(gymnasium.make("MiniWorld-Hallway-v0"), net)
    env.reset(seed=0)
    stand_before(env.unwrapped, env.unwrapped.box, 1.15)
    obs, _, _, _, info = env.step(0)
    assert obs["observation"].std() > 10 and info["gnet"]["status"] == "succeeded"


WITHOUT_OPENGL = """
import pyglet.lib
def missing(*names, **_):
    raise ImportError(f'Library "{names[0]}" not found.')
pyglet.lib.load_library = missing
"""
STATE_THEN_PIXELS = """
import sys
from gndsl.worlds.listing import list_facts
from gndsl.worlds.registry import Source
for env in sys.argv[1:]:
    print(list_facts(Source(env))[0].name)
Source(sys.argv[1], pixels=True).make()
"""
OWN_LEVEL = """
import gymnasium
from miniworld.envs import Hallway
gymnasium.register("Own-v0", Hallway)
"""


def in_a_new_process(folder, program, *envs):
    (folder / "own.py").write_text(OWN_LEVEL)
    command = [sys.executable, "-c", program, *envs]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems come with OpenGL")
@pytest.mark.parametrize("first", ["four-rooms", "own:Own-v0"])
def test_state_needs_no_system_library_and_pixels_say_what_to_install(first, tmp_path):
    program = WITHOUT_OPENGL + STATE_THEN_PIXELS
    done = in_a_new_process(tmp_path, program, first, "MiniWorld-Sign-v0")
    assert done.stdout.split() == ["agent", "agent"]
    assert "MissingLibrariesError" in done.stderr and "apt-get install libegl1" in done.stderr


@pytest.mark.usefixtures("opengl")
def test_a_level_from_the_users_module_starts_quietly(tmp_path):
    done = in_a_new_process(tmp_path, STATE_THEN_PIXELS, "own:Own-v0")
    assert (done.stdout, done.returncode) == ("agent\n", 0)


def test_a_set_loses_an_object_on_the_step_that_it_vanishes():
    probe, adapter, level = start("four-rooms")
    boxes, ahead = adapter.fact("box"), adapter.fact("box[now not ahead]")
    place = adapter.fact("box.blue").read()
    assert len(boxes.members()) == 3 and ahead.members() == boxes.members()
    level.agent.pos = np.array([place[0] - 1, 0, place[1]])
    probe.step(0)
    assert len(boxes.members()) == 2 and place not in boxes.members()
    assert boxes.read() == place


def test_an_object_that_changes_colour_is_selected_anew():
    probe, adapter, level = start("OneRoom")
    green = adapter.fact("box.green").members
    assert green() == []
    level.box.color = "green"
    probe.step(0)
    assert green() == [(level.box.pos[0], level.box.pos[2])]


def test_an_observation_wrapper_replaces_the_own_view():
    def make():
        space = gymnasium.spaces.Box(0, 255, (3,))
        level = Source("four-rooms").make_plain()
        return gymnasium.wrappers.TransformObservation(level, lambda obs: obs[30, 40], space)

    try:
        probe = Probe(Source(make).make(), ())
    except MissingLibrariesError:
        pytest.skip("OpenGL is missing")
    assert probe.reset(0)[0] == np.float32(make().reset(seed=0)[0]).tobytes()
    assert list(probe.adapter.arrays()) == ["obs"]
