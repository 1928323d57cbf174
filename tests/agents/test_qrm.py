"""What QRM is taught, and how a compiled machine steps."""

import numpy as np
import pytest

import gndsl
from gndsl.mdp.machine import MachineRule
from gndsl_compiler.resources import bundled
from gndsl_compiler.semantics.batch import BatchRule
from tests.agents.scripts import play, policy, prepare, scripted
from tests.support.toys import THERE_AND_BACK, corridor

LEFT, RIGHT = 0, 1
GUARDED = THERE_AND_BACK.replace("when right", "when right avoid left")
SETTINGS = {"discount": 0.9, "aids": False}  # without aids, a reward of 1 is taught as 1


def last_step(spec, actions, ends_at=None, **settings):
    """(reward, discount) of the script's last step, for each running state of the machine."""
    env = lambda: corridor(ends_at=ends_at)  # noqa: E731
    agent = scripted(spec, env, "qrm", actions, **SETTINGS, **settings)
    states = policy(agent).running
    lanes = np.zeros(len(states), int)
    lesson = agent.trainers[0].transitions(lanes, lanes + len(actions) - 1, states)
    return np.stack([lesson.reward, lesson.discount], axis=1)


def test_done_comes_from_each_machine_state_and_not_from_the_real_one():
    # The real episode failed at the left end, where the other state succeeds.
    assert last_step(GUARDED, [LEFT] * 3, shaping=0) == pytest.approx(np.array([[0, 0], [1, 0]]))
    # The real episode succeeded there, and the first state goes on.
    taught = last_step(THERE_AND_BACK, [RIGHT] * 3 + [LEFT] * 6, shaping=0)
    assert taught == pytest.approx(np.array([[0, 0.9], [1, 0]]))


def test_a_real_termination_ends_every_state_and_takes_back_its_potential():
    spec = THERE_AND_BACK + "rewards { fail = -1 }"
    assert last_step(spec, [RIGHT], ends_at=4) == pytest.approx(np.array([[-1, 0], [-1.5, 0]]))


def test_a_time_out_keeps_the_potential_at_the_learners_discount():
    taught = last_step(THERE_AND_BACK, [LEFT, RIGHT] * 20)
    assert taught == pytest.approx(np.array([[0, 0.9], [0.9 * 0.5 - 0.5, 0.9]]))


def test_shaping_adds_nothing_to_an_episodes_return():
    agent = scripted(THERE_AND_BACK, corridor, "qrm", [RIGHT] * 3 + [LEFT] * 6, **SETTINGS)
    times = np.arange(9)
    rewards = (
        agent.trainers[0]
        .transitions(0 * times, times, agent.experience.replay.frames.progress[times])
        .reward
    )
    assert rewards[2] == pytest.approx(0.45)
    assert rewards @ 0.9**times == pytest.approx(0.9**8)


def test_the_preset_pays_1_a_goal_and_then_the_score():
    taught = last_step(THERE_AND_BACK, [RIGHT] * 3, preset="paper")
    assert taught[:, 0].tolist() == [1, 0]
    taught = last_step(THERE_AND_BACK, [RIGHT] * 3 + [LEFT] * 6, preset="paper")
    assert taught[:, 0] == pytest.approx([0, 1 - 0.9 * 9 / 40])


@pytest.mark.parametrize("table", [True, False])
def test_a_state_that_was_never_entered_is_learned(table):
    spec = THERE_AND_BACK.replace("when right", "when right and left")
    settings = {"table": table, "hidden": 32, "batch": 64, "warm_up": 256, "epsilon_max": 1}
    agent, source = prepare(spec, corridor, "qrm", **settings)
    now = play(agent, source, 100).now
    assert not agent.experience.replay.frames.progress.any()
    now = now._replace(progress=now.progress + 1)
    assert (
        policy(agent).values.q.scores(policy(agent).values.encode(now)).argmax(axis=1) == LEFT
    ).mean() > 0.8


def test_large_and_negative_rewards_are_not_clamped(tmp_path):
    flow = "goal Right when right reward -200\ngoal Left when left reward -500"
    spec = f"net N\nspace {{ left, right: bool }}\n{flow}\nstart -> Right | Left -> end"
    net = gndsl.loads(f"{spec}\nrewards {{ end = 0, step = -100 }}")
    settings = {"table": False, "hidden": 32, "batch": 64, "frames_per_update": 16}
    run = gndsl.train(net, corridor, agent="qrm", settings=settings, frames=6000, out=tmp_path)
    assert run.evaluate(episodes=1, weights="last").mean_return == -500


def test_it_stays_where_every_step_pays(tmp_path):
    flow = "goal A when left\ngoal B when left\nstart -> A -> B -> A\nrewards { step = right }"
    net = gndsl.loads(f"net N\nspace {{ left, right: bool }}\n{flow}")
    run = gndsl.train(net, corridor, agent="qrm", frames=2000, out=tmp_path)
    assert run.evaluate(episodes=1).mean_return == 38


def test_each_goal_of_a_concurrent_group_is_progress():
    machine = gndsl.compile(gndsl.load(bundled("examples") / "office_both.gnet"), "qrm")
    depths = dict(zip([s.name for s in machine.states], MachineRule(machine).depths(), strict=True))
    assert depths == {
        "Coffee, Mail": 0,
        "Coffee": 1,
        "Mail": 1,
        "Deliver": 2,
        "succeeded": 0,
        "failed": 0,
    }


@pytest.mark.parametrize("target", ["qrm", "daqn"])
def test_a_machine_steps_as_its_net_does(target):
    net = gndsl.loads("""
        net N avoid steps > 12
        space {
          a, b, c, x: bool
          n: float
        }
        goal A when a and not prev(a) avoid x and n > 0.5 reward 2
        goal B when b
        goal C when c and n < 0.3 reward -1
        event E when x
        goal D when a
        start -> (A & B) | C -> D -> end
        C -> E -> C
        rewards { step = n - prev(n), fail = -3 }
    """)
    rules = BatchRule(net), MachineRule(gndsl.compile(net, target))
    rng = np.random.default_rng(0)
    features = rng.random((15, 400, 5))
    features[..., :4] = features[..., :4] < 0.25
    features[::4, ::3, 4] = np.nan
    told = []
    for rule in rules:
        rows, states, steps = rule.first_rows(features[0]), np.full(400, rule.start), []
        for frame in features[1:]:
            rows = rule.next_rows(rows, frame)
            states, achieved, reward, status = rule.step(states, rows)
            steps.append([reward, status, achieved.any(axis=1)])
        told.append(np.array(steps))
    assert set(told[0][-1, 1]) == {1, 2}
    np.testing.assert_allclose(told[0][:, :2], told[1][:, :2], atol=1e-12)
    # A reward machine does not know that a goal's group was closed on the same step.
    extra = told[1][:, 2] - told[0][:, 2]
    assert set(extra.ravel()) == ({0} if target == "daqn" else {0, 1})
    assert extra.sum() < 0.05 * told[0][:, 2].sum()
