"""MuJoCo, Gymnasium-Robotics and Crafter, on the real packages."""

import os
import random
import subprocess
import sys

import numpy as np
import pytest

import gndsl
from gndsl.worlds.registry import Source
from gndsl.worlds.world import Probe
from gndsl_compiler.resources import bundled


@pytest.mark.parametrize(
    ("example", "package"),
    [
        ("cheetah_laps", "mujoco"),
        ("cheetah_marks", "mujoco"),
        ("point_maze", "gymnasium_robotics"),
        ("pick_and_place", "gymnasium_robotics"),
        ("crafter", "crafter"),
    ],
)
def test_an_example_reads_its_world(example, package):
    pytest.importorskip(package)
    net = gndsl.load(bundled("examples") / f"{example}.gnet")
    probe = Probe(Source.of(net, None, None, None).make(), net.space)
    probe.reset(0)
    (seen, features, _, _), *_ = probe.step(probe.adapter.actions.count - 1)
    assert np.isfinite(features).all() and seen and probe.adapter.action_names()


@pytest.mark.parametrize(
    ("env", "package", "extra"),
    [
        ("HalfCheetah-v5", "mujoco", "mujoco"),
        ("gymnasium_robotics:FetchReach-v4", "gymnasium_robotics", "robotics"),
        ("PointMaze_Huge-v3", "gymnasium_robotics", "robotics"),
        ("crafter", "crafter", "crafter"),
    ],
)
def test_a_missing_extra_gives_its_install_line(env, package, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    for name in ("env", "game"):
        monkeypatch.delitem(sys.modules, f"gndsl.worlds.crafter.{name}", raising=False)
    with pytest.raises(
        gndsl.GndslError, match=rf'^This needs .*pip install "\.\[train,{extra}\]"$'
    ):
        gndsl.make(env)


def test_a_robot_is_drawn_without_a_screen_or_the_cure_is_named():
    pytest.importorskip("mujoco")
    script = (
        "from gndsl.worlds.registry import Source\n"
        "adapter = Source('Reacher-v5', {'render_mode': 'rgb_array'}).make()\n"
        "adapter.reset_env(0)\n"
        "print(adapter.picture().std() > 1)\n"
        "adapter.close()\n"
    )
    # A process has one kind of OpenGL context, and Miniworld's tests make theirs.
    env = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout == "True\n" or "Drawing MuJoCo needs OpenGL" in done.stderr


def test_crafter_plays_and_shows_what_the_package_does(monkeypatch):
    crafter = pytest.importorskip("crafter")
    from gndsl.worlds.crafter.env import THINGS

    ours, rng = gndsl.make("crafter", render_mode="rgb_array").unwrapped, random.Random(0)
    ours.reset(seed=3)
    theirs = crafter.Env(seed=ours.game._seed)
    balance = theirs._balance_chunk  # in the package, the order of creatures is left to chance
    theirs._balance_chunk = lambda at, all: balance(at, sorted(all, key=lambda o: tuple(o.pos)))
    assert (theirs.reset() == ours.game.picture(64)).all()
    monkeypatch.setattr(theirs, "render", lambda: None)
    creatures = {14: "cow", 15: "zombie", 16: "skeleton", 17: "arrow", 18: "plant"}
    for step in range(1000):
        action = rng.randrange(17)
        obs, reward, dead, _, info = ours.step(action)
        _, expected, done, told = theirs.step(action)
        assert (reward, dead, info["inventory"]) == (expected, done, told["inventory"])
        assert info["achievements"] == told["achievements"]
        x, y = told["player_pos"]
        whole = np.pad(told["semantic"], ((4, 4), (3, 3)))[x : x + 9, y : y + 7].T
        for kind, (material, thing) in zip(whole.ravel(), obs["view"].reshape(-1, 2), strict=True):
            assert THINGS[thing].startswith(creatures.get(kind, "nothing"))
            assert kind == material or kind > 12
        if step % 50 == 0:
            assert ours.render().shape == (432, 432, 3)
        if dead:
            break
    assert dead and step > 50


def test_an_idle_action_of_crafter_does_what_waiting_does():
    pytest.importorskip("crafter")
    acting, waiting = (Probe(Source("crafter").make(), ()) for _ in range(2))
    rng, (reading, _) = random.Random(0), (probe.reset(1) for probe in (acting, waiting))
    for _ in range(600):
        for probe in (acting, waiting):
            plenty = dict.fromkeys(("health", "wood", "stone", "coal", "iron"), 9)
            probe.adapter.env.unwrapped.game.player.inventory.update(plenty)
        action = rng.randrange(17)
        idle = acting.adapter.idle_actions() >> action & 1
        reading, *_ = acting.step(action)
        assert reading == waiting.step(0 if idle else action)[0]
    unlocked = {name for name, count in waiting.adapter.info["achievements"].items() if count}
    assert {"place_table", "place_furnace", "make_wood_pickaxe", "wake_up"} <= unlocked


def test_crafter_is_seen_as_pixels_with_the_same_facts():
    pytest.importorskip("crafter")
    adapter = Source("crafter").seen_as("pixels").make()
    adapter.begin(*adapter.reset_env(0))
    assert adapter.arrays()["obs"].shape == (64, 64, 3) and adapter.needs_memory()
    facts = {name: adapter.fact(name).read() for name in adapter.catalogue()}
    assert (facts["health"], facts["sees.grass"], facts["near.table"]) == (9, True, False)
