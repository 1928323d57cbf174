"""`preset = "paper"` runs, and follows Algorithm 1 of Leung et al. (2021)."""

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from minigrid.core.actions import Actions

import gndsl
from gndsl.agents.controller import ControllerTrainer
from gndsl.agents.hierarchical import SelectorTrainer
from gndsl.agents.values.modules import Grid, Residual
from tests.agents.scripts import play, policy, prepare, scripted, stored_options, trainer
from tests.support.toys import THERE_AND_BACK, Drawn, corridor

SPEC = """
net N
space {
  agent: pose
  exit: point from "goal"
  floor: point
  has_key: bool from "key.held"
}
goal Key when has_key
goal Floor when agent == floor
goal Exit when agent == exit
start -> Key | Floor -> Exit -> end
"""
AGENTS = "gnet", "gnet-no-ga", "daqn", "qrm"
SMALL = {"preset": "paper", "hidden": 8, "batch": 4, "lanes": 4, "warm_up": 16}


def level():
    return Drawn("######## #>.f..G# #k###### ########", max_steps=10)


def pictured(channels):
    space = spaces.Box(0, 255, (16, 16, channels), np.uint8)
    show = lambda cell: np.full(space.shape, cell, np.uint8)  # noqa: E731
    return lambda: gymnasium.wrappers.TransformObservation(corridor(), show, space)


def walked(agent="gnet", **settings):
    return scripted(SPEC, level, agent, [Actions.forward] * 5, preset="paper", **settings)


@pytest.mark.parametrize("agent", AGENTS)
def test_every_agent_trains_and_loads(agent, tmp_path):
    net = gndsl.loads(SPEC)
    run = gndsl.train(net, level, agent=agent, settings=SMALL, frames=60, out=tmp_path)
    assert run.evaluate(episodes=2).episodes == 2
    assert all(run.folder.manifest.interface.always_offered)
    with pytest.raises(gndsl.GndslError, match="cannot act"):
        run.evaluate(lambda: Drawn("##### #>fG# #k### #####"), episodes=1)


@pytest.mark.parametrize(
    ("spec", "env", "eye", "expected"),
    [
        (SPEC, level, Grid, (25_000, 1e-4, 1, 1_000_000, 75, 0.95)),
        (THERE_AND_BACK, pictured(3), Residual, (5000, 1, 1000, 250_000, 50, 0.8)),
        (THERE_AND_BACK, pictured(4), Residual, (2000, 1, 1000, 200_000, 50, 0.8)),
    ],
)
def test_the_observation_picks_the_settings_and_the_network(spec, env, eye, expected):
    learner, _ = prepare(spec, env, "gnet", preset="paper")
    s = learner.settings
    found = s.warm_up, s.polyak, s.target_period, s.replay_frames, s.attempts, s.epsilon_max
    assert found == expected
    network = policy(learner).controller.q.online
    assert (type(network.image_encoders[0]), network.first.out_features) == (eye, 512)
    rates = [
        level.q.settings.learning_rate
        for level in (policy(learner).controller, policy(learner).selector)
    ]
    assert rates == [1e-4, 1e-3]


def test_the_low_level_learns_once_a_step_and_the_high_level_once_an_option():
    learner, source = prepare(SPEC, level, "gnet", **SMALL, selector_warm_up=0)
    play(learner, source, 61)
    assert policy(learner).controller.q.updates == 240
    options = trainer(learner, SelectorTrainer).log.options
    assert 0 <= options - policy(learner).selector.q.updates < 8 < options


def test_the_target_is_copied_on_its_period():
    learner, source = prepare(THERE_AND_BACK, pictured(3), "qrm", **SMALL, target_period=20)
    q = policy(learner).values.q
    for steps, updates, same in [(5, 16, False), (1, 20, True), (1, 24, False)]:
        play(learner, source, steps)
        assert (q.updates, torch.equal(q._live[-1], q._lagging[-1])) == (updates, same)


def test_gradients_are_clipped():
    q = policy(walked()).controller.q
    q._step([torch.full_like(weights, 100) for weights in q._live])
    assert torch.nn.utils.get_total_norm(q._momentum).item() == pytest.approx(0.1, rel=1e-3)


def test_only_the_pursued_goal_is_taught_and_hindsight_takes_the_options_last_state():
    learner = walked()
    learner.experience.replay.frames.rows[:, learner.task.rule.layout.columns["exit"].start] = 99
    training = trainer(learner, ControllerTrainer)
    told = training.relabeller.sample(500)
    before, options = told[:2]
    assert len({*zip(before.rows[:, 0], options, strict=True)}) == 5
    to_exit = options == 2
    targets = learner.task.options.positions(options, before.rows)[to_exit, 0]
    assert set(targets) == {99, 6}
    assert 0.4 < (targets == 6).mean() < 0.6
    lesson = training.transitions(told)
    assert set(lesson.reward[to_exit][targets == 99]) == {0}
    assert set(told[3].after.rows[to_exit & (lesson.reward == 1), 0]) == {6}


def test_the_high_level_gets_one_tuple_an_option_with_the_goal_reached_and_the_score():
    learner = walked()
    lesson = stored_options(learner, 100)
    taught = np.unique(np.stack([lesson.choice, lesson.reward, lesson.discount], axis=1), axis=0)
    score = 1 - 0.9 * 5 / 10
    assert taught == pytest.approx(np.array([[1, 0, 0.99**2], [2, 0.99**2 * score, 0]]))


def test_daqn_counts_an_option_as_one_step():
    table = policy(walked("daqn")).selector.q.weights()["values"]
    assert table[1, 1] == pytest.approx(0.9 * table[2].max()) != 0


def test_a_task_with_no_end_has_no_score():
    with pytest.raises(gndsl.GndslError, match="no score"):
        prepare(THERE_AND_BACK.replace("-> end", "-> Right"), corridor, "gnet", preset="paper")
