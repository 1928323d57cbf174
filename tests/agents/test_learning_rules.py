"""What each level is taught by one scripted episode."""

import numpy as np
import pytest
from minigrid.core.actions import Actions

from gndsl import Settings
from gndsl.agents.controller import ControllerTrainer
from gndsl.agents.exploration import Exploration
from gndsl.agents.hierarchical import SelectorTrainer
from gndsl.agents.wrappers.revisits import MOST_TRIES, RevisitPenalty
from gndsl.mdp.sampling import pick
from gndsl.training.episodes import Episodes
from gndsl.worlds.world import World
from tests.agents.scripts import follow, prepare, stored_options, trainer
from tests.support.toys import Drawn, make_task

LEFT, RIGHT, FORWARD, PICKUP, DROP, TOGGLE, DONE = Actions
HEAD = """
net N
space {
  agent: pose
  exit: point from "goal"
  floor, key: point
  has_key: bool from "key.held"
}
"""


def scripted(spec, picture, actions, max_steps=60, **settings):
    """It has taken the given actions for the first valid option, and has not learned."""
    settings = {"warm_up": 10**6, "hindsight": 0, "lanes": 1, "selector_warm_up": 0, **settings}
    env = lambda: Drawn(picture, max_steps)  # noqa: E731
    agent, source = prepare(HEAD + spec, env, "gnet", replay_megabytes=1, **settings)
    trainer(agent, SelectorTrainer)._explore = lambda lanes, at, valid: valid.argmax(axis=1)
    follow(agent, actions)
    task = agent.task
    runner = Episodes(World(source, task.plan.space, task.interface), task, agent, [0])
    for _ in actions:
        runner.step()
    return agent


def taught(agent):
    """(goal, its x, the agent's x after the step, reward, whether it bootstraps)"""
    training, known = trainer(agent, ControllerTrainer), agent.task.options
    steps = training.relabeller.sample(2000)
    batch, options, after = training.transitions(steps), steps.options, steps.step.after
    targets = np.nan_to_num(known.positions(options, after.rows)[:, 0], nan=-1)
    columns = (targets, after.rows[:, 0], batch.reward, batch.discount > 0)
    return set(zip([known[k].name for k in options], *(c.tolist() for c in columns), strict=True))


def test_every_goal_that_was_next_is_trained_and_a_rival_ends_it():
    spec = "goal A when agent == exit\ngoal B when agent == floor\nstart -> A | B -> end"
    agent = scripted(spec, "###### #>.fG# ######", [FORWARD] * 2)
    assert taught(agent) == {
        ("A", 4, 2, 0, True),
        ("A", 4, 3, 0, False),
        ("B", 3, 2, 0, True),
        ("B", 3, 3, 1, False),
    }


def test_reaching_a_goal_while_losing_the_net_pays_nothing():
    spec = (
        "goal A when agent == floor\ngoal B when has_key keep agent != floor\nstart -> A & B -> end"
    )
    agent = scripted(spec, "##### #>fk# #####", [FORWARD])
    assert taught(agent) == {("A", 2, 2, 0, False), ("B", -1, 2, 0, False)}


def test_hindsight_moves_the_goal_but_never_past_a_failure():
    spec = "goal A when agent == exit avoid agent == floor\nstart -> A -> end"
    agent = scripted(spec, "######## #>..f.G# ########", [FORWARD] * 3, hindsight=1)
    paid = {(x, at) for _, x, at, reward, _ in taught(agent) if reward}
    assert paid == {(2, 2), (3, 3)}
    assert {x for _, x, *_ in taught(agent)} == {2, 3, 6}


def test_hindsight_yields_to_a_goal_that_would_have_come_first():
    spec = "goal B when agent.x == 3\ngoal A when agent == exit\nstart -> A | B -> end"
    agent = scripted(spec, "###### #>..G# ######", [FORWARD] * 2, hindsight=1)
    assert {("A", 3, 3, 0, False), ("A", 2, 2, 1, False)} <= taught(agent)
    assert ("A", 3, 3, 1, False) not in taught(agent)


def test_standing_on_a_cell_is_not_holding_the_key():
    spec = "goal A when has_key toward key\nstart -> A -> end"
    agent = scripted(spec, "###### #>..k# ######", [FORWARD] * 2, hindsight=1)
    assert taught(agent) == {("A", 4, 2, 0, True), ("A", 4, 3, 0, True)}


def test_a_time_out_bootstraps_and_a_termination_does_not():
    spec = "goal A when has_key\nstart -> A -> end"
    late = scripted(spec, "##### #>.k# #####", [FORWARD], max_steps=1)
    burnt = scripted(spec, "##### #>~k# #####", [FORWARD])
    assert (taught(late), taught(burnt)) == ({("A", -1, 2, 0, True)}, {("A", -1, 2, 0, False)})
    assert stored_options(late, 500).discount == pytest.approx(0.99)
    assert not stored_options(burnt, 500).discount.any()


def test_the_selector_credits_the_goal_reached_and_discounts_by_its_length():
    spec = (
        "goal A when has_key\ngoal B when agent == floor reward 5\ngoal C when agent == exit\n"
        "start -> A | B -> C -> end"
    )
    lesson = stored_options(scripted(spec, "####### #>..fG# #######", [FORWARD] * 3), 500)
    assert set(lesson.choice) == {1}
    pairs = sorted(set(zip(lesson.discount.tolist(), lesson.reward.tolist(), strict=True)))
    assert pairs[-1] == pytest.approx((0.99, 1))  # rewards are in units of the largest
    assert all(reward * 0.99 == pytest.approx(discount) for discount, reward in pairs)
    assert (lesson.next_mask == [False, False, True, False]).all()


def test_an_event_is_never_an_option():
    spec = "event E when agent == floor\ngoal A when agent == exit\nstart -> E -> A -> end"
    agent = scripted(spec, "###### #>.fG# ######", [FORWARD] * 3)
    assert [option.name for option in agent.task.options] == ["A", None]
    assert ("A", 4, 4, 1, False) in taught(agent)


def test_replay_stays_within_its_bytes_and_links_no_two_episodes():
    spec = "goal A when agent == exit\nstart -> A -> end"
    replay = scripted(spec, "#### #>G# ####", [FORWARD]).experience.replay
    assert sum(array.nbytes for array in replay.state().values()) <= 2**20
    lane, first = np.zeros(1, int), replay.frames.take(np.zeros(1, int))
    for _ in range(replay.length + 5):
        replay.begin(lane, first)
    lanes, times = replay.draw(np.random.default_rng(0), 5000)
    assert times.min() >= replay.written[0] - replay.length
    assert not replay.linked(lanes, times, times + 1).any()


def test_exploration_follows_equations_4_and_5():
    exploration = Exploration(Settings(attempts=4, epsilon_max=0.9, epsilon_min=0.1, rho=0.1), 3)
    for reached in [False, False, True, True, True]:
        exploration.record(0, 0, reached)
    states, options = np.array([0, 0, 7]), np.array([0, 1, 0])
    assert exploration.epsilon(states, options) == pytest.approx([0.3, 0.9, 0.9])
    weights = exploration.option_weights(states[:1], np.array([[True, True, False]]))
    assert weights[0] == pytest.approx([0.35, 1.1, 0])
    picked = pick(np.random.default_rng(0), weights.repeat(4000, axis=0))
    assert np.bincount(picked, minlength=3) / 4000 == pytest.approx([0.24, 0.76, 0], abs=0.02)


def test_revisits_count_one_place_and_sector_in_one_lane_up_to_a_limit():
    task, _ = make_task(
        f"{HEAD}goal A when has_key\nstart -> A -> end", lambda: Drawn("### #># ###")
    )
    revisits, lanes = RevisitPenalty(task, 2, 3), np.arange(2)
    now = task.blank().take(np.zeros(2, int))
    revisits.counts(lanes, now)
    revisits.chose(np.array([2, 0]))
    now.observation["pose"][:, 2] = [0.1, 1]
    assert revisits.counts(lanes, now)[:, :3].tolist() == [[0, 0, 1], [0, 0, 0]]
    now.observation["pose"][:, 2] = 0
    revisits.forget(lanes[:1])
    assert revisits.counts(lanes, now)[:, :3].tolist() == [[0, 0, 0], [1, 0, 0]]
    for _ in range(300):
        revisits.chose(np.array([1, 1]))
        assert 0 < revisits.counts(lanes, now).max() <= MOST_TRIES
