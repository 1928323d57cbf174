"""The real `Controller` against a stand-in process. Nothing here downloads or starts Unity."""

import json
import math
import os
import shlex
import signal
import sys
from pathlib import Path

import numpy as np
import pytest

import gndsl
from gndsl.worlds.kitchen.base import CLOSE, MOVE_AHEAD, SWITCH_OFF, TURN_LEFT
from gndsl.worlds.kitchen.embedded import EmbeddedKitchen
from gndsl.worlds.kitchen.floor import Floor, in_view
from gndsl.worlds.kitchen.thor import ThorKitchen
from gndsl.worlds.registry import Source, adapt
from gndsl_compiler.errors import GndslError

pytest.importorskip("ai2thor.controller")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="AI2-THOR has no Windows build")


class Rig:
    def __init__(self, home, room):
        self.home, self.room, self.made = home, room, []
        program = home / "fake unity"
        command = shlex.join([sys.executable, str(Path(__file__).with_name("fake_unity.py"))])
        program.write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        program.chmod(0o755)
        self.args = {"local_executable_path": str(program), "x_display": "99"}
        self.furnish()

    def furnish(self, **changes):
        (self.home / "room.json").write_text(json.dumps({**self.room, **changes}))

    def make(self, **args):
        self.made.append(ThorKitchen(**self.args, **args))
        return self.made[-1]

    def plan_faults(self, *faults):
        (self.home / "faults").write_text("\n".join(faults))

    def requests(self, action):
        lines = (self.home / "requests.jsonl").read_text().splitlines()
        return [request for request in map(json.loads, lines) if request["action"] == action]

    def pids(self):
        file = self.home / "pids"
        return list(map(int, file.read_text().split())) if file.exists() else []


@pytest.fixture
def rig(tmp_path, monkeypatch, room):
    monkeypatch.setenv("HOME", str(tmp_path))
    rig = Rig(tmp_path, room)
    yield rig
    for env in rig.made:
        env.close()
    for pid in rig.pids():
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


def test_the_example_spec_runs_unchanged(rig, spec, walk):
    env = gndsl.wrap(rig.make(), gndsl.load(spec))
    assert env.reset(seed=36)[1]["plan"] == "FloorPlan7"
    walk(env, 8, 2, 0)
    assert env.step(CLOSE)[4]["gnet"]["achieved"] == ["FridgeClosed"]
    walk(env, 0, 2, 2)
    assert env.step(SWITCH_OFF)[4]["gnet"]["status"] == "succeeded"
    assert rig.requests("Reset")[-1]["sceneName"] == "FloorPlan7_physics"
    assert rig.requests("Initialize")[-1]["visibilityDistance"] == 1
    assert "forceAction" not in rig.requests("CloseObject")[0]


def test_both_kitchens_give_the_same_observations(rig, room, plan_file, walk):
    real, stand_in = rig.make(), EmbeddedKitchen(plan_file(a=room))
    real.reset(seed=0), stand_in.reset(seed=0)
    assert adapt(real).arrays() == adapt(stand_in).arrays()
    for stance, action in [((8, 2, 0), CLOSE), ((3, 4, 1), MOVE_AHEAD), ((1, 2, 2), SWITCH_OFF)]:
        np.testing.assert_equal(walk(real, *stance), walk(stand_in, *stance))
        np.testing.assert_equal(real.step(action)[0], stand_in.step(action)[0])


def test_pixels_are_colour_and_cut_depth(rig):
    env = rig.make(render_mode="rgb_array")
    adapter = adapt(env, pixels=True)
    adapter.begin(*env.reset(seed=0))
    image = np.frombuffer(adapter.observe()[:40_000], np.uint8).reshape(100, 100, 4)
    assert image[0, 0].tolist() == [0, 0, 255, 255]
    assert image[-1, 0].tolist() == [255, 0, 0, 51]
    assert env.render().shape == (384, 384, 3)


def test_an_open_door_never_shuts_the_agent_in(rig, walk):
    rig.furnish(under_door=[[7, j] for j in range(5)])
    env = rig.make(scenes=1)
    for seed in range(12):
        env.reset(seed=seed)
        assert env.stance[0] < 7
    walk(env, 6, 2, 0)
    assert not env.way_is_free()
    env.step(CLOSE)
    assert env.way_is_free()


@pytest.mark.parametrize("fault", ["crash", "hang", "kill"])
def test_a_lost_simulator_costs_one_episode(rig, fault, caplog):
    env = rig.make(server_timeout=1.5 if fault == "hang" else 600)
    before, _ = env.reset(seed=0)
    if fault == "kill":
        os.kill(rig.pids()[0], signal.SIGKILL)
    else:
        rig.plan_faults(f"{fault} RotateLeft")
    obs, _, terminated, truncated, info = env.step(TURN_LEFT)
    assert (terminated, truncated, info["simulator_lost"]) == (False, True, True)
    assert "will restart" in caplog.text
    np.testing.assert_equal(obs, before)
    np.testing.assert_equal(env.reset(seed=0)[0], before)
    assert not env.step(TURN_LEFT)[3]
    assert len(rig.pids()) == 2


@pytest.mark.parametrize("fault", ["crash launch", "crash greeting", "crash Teleport"])
def test_a_crash_before_the_episode_costs_nothing(rig, fault):
    rig.plan_faults(fault)
    env = rig.make()
    np.testing.assert_equal(env.reset(seed=3), env.reset(seed=3))
    assert len(rig.pids()) == 2


@pytest.mark.parametrize(
    ("fault", "patience", "cause"),
    [("crash", 600, "exited with status 7"), ("hang", 0.2, "stopped answering")],
)
def test_a_program_that_never_starts_is_an_error(rig, fault, patience, cause):
    rig.plan_faults(*[f"{fault} launch"] * 3)
    with pytest.raises(GndslError, match=f"failed 3 times to start FloorPlan1: it {cause}"):
        rig.make(server_start_timeout=patience).reset(seed=0)


@pytest.mark.parametrize(
    ("fault", "message"),
    [("refuse Teleport", "refused.*cannot Teleport"), ("fail OpenObject", "failed on Fridge")],
)
def test_a_refusal_is_an_error_and_no_restart(rig, fault, message):
    rig.plan_faults(fault)
    with pytest.raises(GndslError, match=message):
        rig.make().reset(seed=0)
    assert len(rig.pids()) == 1


def test_an_agent_from_the_stand_in_plays_on_through_a_crash(rig, spec, tmp_path):
    run = gndsl.train(spec, frames=10_000, out=tmp_path / "run")
    rig.plan_faults("crash CloseObject")
    env = rig.make()
    agent, endings = gndsl.load_agent(run, env), []
    for seed in range(2):
        action, truncated = agent.start(*env.reset(seed=seed)), False
        while agent.status == "running" and not truncated:
            result = env.step(action)
            action, truncated = agent.step(*result), result[3]
        endings.append((agent.status, result[4]["simulator_lost"]))
    assert endings == [("running", True), ("succeeded", False)]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"scenes": "1,31"}, "FloorPlan1 to FloorPlan30"),
        ({"platform": "Cloud"}, "CloudRendering"),
        ({"server_timeout": "soon"}, "number of seconds"),
        ({"local_executable_path": "no/such"}, "names no program"),
    ],
)
def test_bad_arguments_are_refused(args, message):
    with pytest.raises(GndslError, match=message):
        Source("thor-kitchen", args).make()


def test_a_missing_extra_gets_the_install_line(monkeypatch):
    monkeypatch.setitem(sys.modules, "ai2thor.controller", None)
    with pytest.raises(GndslError, match=r"pip install .*thor\]"):
        Source("thor-kitchen").make()


def replay(file):
    """One adapter, after each of the recorded events in turn."""
    from ai2thor.server import Event

    env = ThorKitchen()
    adapter = adapt(env)
    for index, record in enumerate(json.loads(file.read_text())):
        env._take(Event(record["metadata"]), "recorded", Floor([(0, 0)]))
        if not index:
            adapter.begin({}, {})
        yield adapter


def column(file, name):
    return [adapter.fact(name).read() for adapter in replay(file)]


def test_facts_of_a_recorded_fridge(shared_data):
    file = shared_data / "thor-fridge.json"
    assert column(file, "fridge.open") == [False, False, False, True, False]
    assert column(file, "drawer.open") == [False, True, False, False, False]
    read = next(replay(file)).fact
    assert read("agent").read() == pytest.approx((-1, 1, math.pi))
    assert read("fridge").read() == pytest.approx((-2.1, 1.07), abs=0.01)
    assert read("fridge.visible").read() and not read("light_switch.visible").read()
    assert read("fridge.is_cold_source").read() is True
    assert read("fridge.temperature").read() == "RoomTemp"


def test_facts_of_a_recorded_light_and_book(shared_data):
    file = shared_data / "thor-light.json"
    assert column(file, "light_switch.on") == [True, *[False] * 10, True]
    held = column(file, "book.held")
    assert held == [False] * 2 + [True] * 4 + [False] * 3 + [True] * 3
    for holding, book, agent in zip(held, column(file, "book"), column(file, "agent"), strict=True):
        assert (book == agent[:2]) == holding


def test_the_stand_in_sees_whatever_unity_saw(shared_data):
    checked = 0
    for name in ("thor-fridge.json", "thor-light.json"):
        for adapter in replay(shared_data / name):
            env = adapter.env
            x, z, heading = env.pose
            if math.isclose(heading, math.pi):
                for thing in env.plan.things.values():
                    if env.field(thing.id, "visible") and thing.kind != "floor":
                        # The recordings have AI2-THOR's default reach.
                        assert in_view(thing.box, np.array([complex(x, z)]), 1.5)[0, 2], thing.id
                        checked += 1
    assert checked > 20


def test_state_needs_no_vulkan_where_a_scheduler_has_named_a_gpu(rig, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    rig.make().reset(seed=0)
    assert len(rig.pids()) == 1
