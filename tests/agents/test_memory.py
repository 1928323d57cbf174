"""Recurrent values: their targets, their sequences, and a task that needs them."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import gndsl
from gndsl.agents.features.encoder import Encoded
from gndsl.agents.memory import SequenceTrainer
from gndsl.agents.values.fitted import Design
from gndsl.agents.values.recurrent import MEMORY, Recurrent, RecurrentQ, Sequences
from gndsl.mdp.actions import ActionLayout
from tests.agents.scripts import play, policy, prepare, trainer

SPEC = "net Recall\nspace { right: bool }\ngoal Answer when right\nstart -> Answer -> end"
QUICK = {"batch": 128, "frames_per_update": 32, "hidden": 32, "warm_up": 256}


class Recall(gymnasium.Env):
    """It shows one of two signs, then nothing twice, and then asks which it was."""

    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 1, (3,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.sign, self.time = int(self.np_random.integers(2)), 0
        return np.eye(3, dtype="f")[self.sign], {"right": False}

    def step(self, action):
        self.time += 1
        seen, asked = np.array([0, 0, self.time == 3], "f"), self.time == 4
        return seen, 0.0, asked, False, {"right": asked and action == self.sign}


class HiddenRecall(Recall):
    metadata = {"partial_view": True}  # noqa: RUF012


def recall(kind=Recall):
    return lambda: gymnasium.wrappers.TimeLimit(kind(), 10)


def success(tmp_path, env, agent="gnet", frames=5000, **settings):
    options = {"agent": agent, "frames": frames, "settings": QUICK | settings}
    run = gndsl.train(gndsl.loads(SPEC), env, out=tmp_path, **options)
    return run.evaluate(episodes=100).success


@pytest.mark.parametrize("agent", ["gnet", "daqn", "qrm", "hdqn"])
def test_memory_recalls_the_sign(agent, tmp_path):
    assert success(tmp_path, recall(), agent, memory=True) == 1


def test_without_memory_it_can_only_guess(tmp_path):
    assert success(tmp_path, recall()) < 0.7


def test_a_partial_view_gets_memory_that_survives_a_resume_and_deploys(tmp_path):
    env = recall(HiddenRecall)
    success(tmp_path, env, frames=1500)
    run = gndsl.train(gndsl.loads(SPEC), env, out=tmp_path, resume=True, frames=5000)
    assert "memory" in run.folder.manifest.parts
    agent = gndsl.load_agent(tmp_path, world := env(), greedy=True)
    for seed in range(12):
        action = agent.start(*world.reset(seed=seed))
        while agent.status == "running":
            action = agent.step(*world.step(action))
        assert agent.status == "succeeded"


def test_a_table_cannot_have_memory(tmp_path):
    with pytest.raises(gndsl.GndslError, match="`memory` needs a network"):
        gndsl.train(
            gndsl.load("examples/office_mail.gnet"),
            out=tmp_path,
            settings={"memory": True, "table": True},
        )


def test_sequences_keep_to_one_episode_and_start_from_the_memory_that_acted():
    settings = {"memory": True, "warm_up": 10**6, "lanes": 3, "replay_frames": 90}
    learner, source = prepare(SPEC, recall(), "gnet", **settings)
    play(learner, source, 70)
    replay, log = learner.experience.replay, trainer(learner, SequenceTrainer).log
    lanes, times, real = log.draw(np.random.default_rng(0), 200, 3, 0.5)
    slots = replay.slot(lanes, times)
    assert real[0].all() and not real.all()
    assert (times >= replay.written[lanes] - replay.length).all()
    assert (replay.episode[slots] == replay.episode[slots[0]]).all()
    assert (np.diff(times, axis=0) == real).all()
    memory = policy(learner).controller.memory
    first = memory.encode(replay.states(lanes[0], times[0]), log.last_action[slots[0]])
    carried = memory.q.step(first, log.memory[slots[0]].astype("f"))[1]
    np.testing.assert_allclose(carried, log.memory[slots[1]], atol=2e-3)


@pytest.mark.parametrize("chances", [False, True])
def test_targets_are_those_of_watkins_q_lambda(chances):
    rng, (steps, count, heads, actions) = np.random.default_rng(0), (5, 4, 2, 3)
    settings = gndsl.Settings(hidden=4, trace=0.6, action_gap=0)
    example = Encoded(np.zeros((1, 1), "f"), np.zeros(1, "f"), [])
    design = Design(Recurrent, settings, 0.99, False)
    q = RecurrentQ(design, example, heads, ActionLayout([actions]), 0, chances)
    online, lagging = rng.normal(size=(2, steps + 1, count, heads, actions)).astype("f")
    masks = rng.random((steps + 1, count, actions)) < 0.7
    masks[..., 0] = True
    shape, chosen = (steps, count, heads), rng.integers(actions, size=(steps, count))
    reward, discount = rng.random((2, *shape)).astype("f") * [[[[0.1]]], [[[0.9]]]]
    taught, onward = rng.random(shape) < 0.8, rng.integers(heads, size=shape)
    memory = np.zeros((count, MEMORY), "f")
    given = Sequences(example, masks, memory, chosen, taught, reward, discount, onward)

    def best(t, b, head):
        return max(np.flatnonzero(masks[t, b]), key=lambda action: online[t, b, head, action])

    def expected(t, b, head):
        following = onward[t, b, head]
        value = lagging[t + 1, b, following, best(t + 1, b, following)]
        value = 1 / (1 + np.exp(-value)) if chances else value
        goes_on = t + 1 < steps and taught[t + 1, b, following]
        if goes_on and chosen[t + 1, b] == best(t + 1, b, following):
            value = 0.4 * value + 0.6 * expected(t + 1, b, following)
        return reward[t, b, head] + discount[t, b, head] * value

    taken = np.broadcast_to(chosen[:, :, None, None], (*shape, 1))
    wanted = np.reshape([expected(*index) for index in np.ndindex(shape)], shape)
    np.testing.assert_allclose(q.targets(given, online, lagging, taken), wanted, atol=1e-5)


@pytest.mark.parametrize("settings", [{}, {"memory": False}, {"aids": False, "memory": False}])
def test_in_a_partial_view_no_feature_reaches_the_agent(settings, tmp_path):
    net, options = (
        gndsl.load("examples/two_keys.gnet"),
        {"frames": 1, "settings": settings, "env_args": {"max_steps": 5}},
    )
    run = gndsl.train(net, obs="partial", out=tmp_path, **options)
    task = run.task_in(run.folder.manifest.interface)
    lane, plain = np.zeros(1, np.intp), task.blank()
    scores = []
    for now in plain, plain._replace(rows=plain.rows + 3):
        actor = run.folder.load_policy(task, 1, "last")
        actor.begin(lane, now, lane + 100)
        scores.append((actor.scores(lane, now), actor.policy.selector.encode(now).inputs))
    np.testing.assert_equal(*scores)
