"""The bundled letters, flat and water worlds, against their published rules."""

import math
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import gndsl
from gndsl.worlds.checking import check_in
from gndsl.worlds.listing import list_facts
from gndsl.worlds.registry import Source
from gndsl.worlds.tasks import water
from gndsl_compiler.resources import bundled


@pytest.mark.parametrize(
    ("name", "args"), [("letters", {}), ("flat", {}), ("flat", {"continuous": True}), ("water", {})]
)
def test_a_task_keeps_gymnasiums_rules_and_fits_its_example(name, args):
    env = gndsl.make(name, render_mode="rgb_array", **args).unwrapped
    check_env(env)
    net = gndsl.load(bundled("examples") / f"{name}.gnet")
    assert {one.severity for one in check_in(Source(name, args), net)} <= {"note"}
    assert {one.fact for one in net.space} <= {one.name for one in list_facts(Source(name))}


def test_no_cell_lies_behind_a_letter():
    env, torus = gndsl.make("letters").unwrapped, nx.grid_2d_graph(7, 7, periodic=True)
    layouts = set()
    for seed in range(40):
        env.reset(seed=seed)
        assert Counter(env.letters.values()) == dict.fromkeys("abcdefghijkl", 2)
        free = nx.node_connected_component(torus.subgraph(set(torus) - set(env.letters)), env.cell)
        assert nx.is_dominating_set(torus, free)
        layouts.add(frozenset(env.letters))
    assert len(layouts) == 40


def test_letters_are_seen_from_the_agent():
    env = gndsl.make("letters")
    view, _ = env.reset(seed=0)
    env.action_space.seed(0)
    for step in range(1, 76):
        action = env.action_space.sample()
        expected = np.roll(view[..., :12], [(1, 0), (-1, 0), (0, 1), (0, -1)][action], (0, 1))
        view, _, _, truncated, info = env.step(action)
        assert (view[..., :12] == expected).all() and view[..., 12].sum() == view[3, 3, 12] == 1
        assert list(info.values()) == view[3, 3, :12].tolist()
        assert truncated == (step == 75)


def test_flat_starts_outside_every_circle_and_ends_at_its_edge():
    env = gndsl.make("flat").unwrapped
    for seed in range(50):
        before, info = env.reset(seed=seed)
        assert True not in info.values()
        assert math.dist(before, env.step(seed % 9)[0]) == pytest.approx(
            0.08 * (seed % 9 < 8), 1e-4
        )
    env.x, env.y = 0.7, 0.3
    assert {name for name, on in env.step(8)[4].items() if on is True} == {"blue", "green", "aqua"}
    env.x = 1.9
    assert [env.step(1)[2] for _ in range(2)] == [False, True]


def test_a_colour_holds_only_as_a_touch_begins():
    env, touches = gndsl.make("water").unwrapped, 0
    env.action_space.seed(0)
    for seed in range(3):
        env.reset(seed=seed)
        before = np.hypot(*(env.bodies[1:, :2] - env.bodies[0, :2]).T)
        assert before.min() >= 60
        for _ in range(600):
            *_, truncated, info = env.step(env.action_space.sample())
            balls = np.vstack([info[f"{colour}_balls"] for colour in water.COLOURS])
            apart = np.hypot(*(balls - info["agent"]).T)
            began = ((apart < 30) & (before >= 30)).reshape(6, 2).any(axis=1)
            assert [info[colour] for colour in water.COLOURS] == began.tolist()
            before, touches = apart, touches + began.sum()
            assert abs(env.bodies[:, :2] - 200).max() <= 185
            assert set(np.abs(info["velocity"])) <= {0, 30, 60, 90}
        assert truncated and np.allclose(np.hypot(*env.bodies[1:, 2:].T), 30)
    assert touches > 10
