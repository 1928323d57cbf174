"""Edges, roaming, detours and the action gap."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import gndsl
from gndsl.agents.controller import ROAMING_WAIT, ControllerTrainer
from gndsl.agents.features.block import Columns
from gndsl.agents.features.edges import EMPHASIS, Edges
from gndsl.agents.features.encoder import Encoded
from gndsl.agents.features.scene import Sighting
from gndsl.agents.values.base import Transitions
from gndsl.agents.values.device import torch_setup
from gndsl.agents.values.fitted import Design
from gndsl.agents.values.modules import Duelling
from gndsl.agents.values.network import NetworkQ
from gndsl.agents.wrappers.detours import Detours
from tests.agents.scripts import policy, trainer
from tests.agents.test_learning_rules import FORWARD, scripted

LANE = np.zeros(1, np.intp)
TO_THE_KEY = "goal A when has_key toward key avoid agent == floor\nstart -> A -> end"


def pursuing(task):
    """Any scoring policy that has a target will do."""
    return SimpleNamespace(
        can_roam=True, targets=lambda _, rows: task.options.positions(LANE, rows)
    )


def standing(task, x, y, key=(20, 1)):
    now, columns = task.blank(), task.rule.layout.columns
    now.rows[0, columns["agent"]], now.rows[0, columns["key"]] = (x, y, 0), key
    return now


@pytest.mark.parametrize(
    "test", ["near(agent, floor, 2.5)", "near(floor, agent, 2.5)", "2.5 >= distance(agent, floor)"]
)
def test_an_edge_is_sensed_however_its_circle_is_written(test):
    spec = f"goal A when agent == exit avoid {test}\nstart -> A -> end"
    task = scripted(spec, "####### #>.G.f# #######", []).task
    edges = Edges(task, Columns(task, augmented=True, landmarks=True))
    offsets = np.array([[1, 3.4], [1, 3.6], [1, 3.4j], [1, 0]], np.complex64)
    scene = SimpleNamespace(landmarks=Sighting(offsets, offsets, offsets != 0))
    edge, ahead, aside, entered = (part[:, 0] for part in edges(scene))
    assert entered.tolist() == [EMPHASIS, 0, 0, 0]
    assert edge[0] > edge[1] > edge[3] == 0
    assert (ahead[0], aside[2]) == pytest.approx((edge[0], edge[0]))


def test_only_circles_round_the_agent_with_a_fixed_radius_have_an_edge():
    tests = "near(key, floor, 2) or near(agent, floor, key.x) or near(agent, (9, 9), 2)"
    spec = f"goal A when agent == exit avoid {tests}\nstart -> A -> end"
    controller = policy(scripted(spec, "########## #>.G.f..k# ##########", [])).controller
    assert not [name for name in controller.encoder.names if "edge" in str(name)]


def test_every_input_has_one_name_with_edges_too():
    spec = (
        "goal A when near(agent, exit, 1) avoid near(agent, floor, 1) or not near(agent, floor, 9)"
    )
    controller = policy(
        scripted(f"{spec}\nstart -> A -> end", "####### #>.G.f# #######", [])
    ).controller
    names = controller.encoder.names
    assert (
        len(set(names))
        == len(names)
        == controller.encode(controller._task.blank(), LANE).inputs.size
    )
    assert sum("entered" in str(name) for name in names) == 3


def test_roaming_pays_near_a_place_of_the_episode_but_not_on_a_lost_step():
    agent = scripted(TO_THE_KEY, "########## #>.....fk# ##########", [FORWARD] * 6)
    training = trainer(agent, ControllerTrainer)
    assert training.relabeller.sample(100).points is None
    told = training.relabeller.sample(4000, roaming=0.9)
    lesson, roams = training.transitions(told), ~np.isnan(told.points[:, 0])
    point, at = told.points[roams, 0], told.step.after.rows[roams, 0]
    assert set(point) == set(range(1, 8))
    assert (lesson.reward[roams] == ((abs(point - at) <= 2) & (at != 7))).all()
    assert ((lesson.discount[roams] > 0) == ((abs(point - at) > 2) & (at != 7))).all()
    assert not lesson.reward[~roams].any()


def test_a_detour_begins_on_old_ground_only_and_each_goes_another_way():
    task = scripted(TO_THE_KEY, "##### #>fk# #####", []).task
    detours = Detours(task, 1, patience=6)

    def step(x, y):
        points = detours.redirect(pursuing(task), LANE, standing(task, x, y))
        return None if points is None or np.isnan(points).any() else complex(*points[0])

    assert [step(x, 1) for x in range(-30, 2)] == [None] * 32
    paced = [step(1, 1) for _ in range(40)]
    points = list(dict.fromkeys(filter(None, paced)))
    assert len(points) >= 3
    assert points[0].real < 1  # away from the key
    assert len({round(np.angle(point - (1 + 1j)), 1) for point in points}) == len(points)

    while not (point := step(1, 1)):
        pass
    assert step(point.real, point.imag) is None


def test_there_is_no_detour_without_a_target():
    task = scripted(TO_THE_KEY, "##### #>fk# #####", []).task
    detours, now = Detours(task, 1, patience=2), standing(task, 1, 1, key=(math.nan, math.nan))
    found = [detours.redirect(pursuing(task), LANE, now) for _ in range(10)]
    assert all(points is None or np.isnan(points).all() for points in found)


def test_trained_weights_say_whether_the_controller_can_roam():
    taught, fresh = (scripted(TO_THE_KEY, "##### #>fk# #####", []) for _ in range(2))
    policy(taught).controller.updates = 2 * ROAMING_WAIT
    assert not policy(fresh).controller.can_roam
    fresh.load_weights(taught.weights())
    assert policy(fresh).controller.can_roam


@pytest.mark.parametrize("log_discount", [None, 0.0])
def test_the_action_gap_keeps_the_best_value_and_widens_the_gap_to_it(log_discount):
    """The third choice pays most, but is not on offer."""
    seen = Encoded(np.ones((3, 1), np.float32), np.zeros(3, np.float32), [])
    settings = gndsl.Settings(hidden=16, weight_decay=0, action_gap=0.5)
    q, offered = (
        NetworkQ(Design(Duelling, settings, 0.99, True), seen, 3, 0, log_discount),
        np.tile([True, True, False], (3, 1)),
    )
    paid = np.array([0.5, 0.4, 0.9], np.float32)
    with torch_setup(1):
        for _ in range(600):
            q.learn(Transitions(seen, np.arange(3), paid, 0 * paid, seen, offered, offered), 6)
    scores = q.scores(seen)[0]
    values = scores if log_discount is None else 1 / (1 + np.exp(-scores))
    assert q.gain == 2
    assert values[:2] == pytest.approx([0.5, 0.3 if log_discount is None else 0.32], abs=0.01)
