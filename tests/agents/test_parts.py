import gymnasium
import numpy as np
import pytest
import safetensors.numpy
import torch
from gymnasium import spaces

from gndsl import Settings
from gndsl.agents.features import layouts
from gndsl.agents.features.scene import Target
from gndsl.agents.values.modules import Duelling
from gndsl_compiler.resources import bundled
from tests.agents.scripts import play, prepare
from tests.support.toys import Drawn


def test_a_restored_learner_goes_on_exactly_as_the_saved_one():
    spec = (bundled("examples") / "two_keys.gnet").read_text()
    settings = {"selector_warm_up": 0, "hidden": 16, "batch": 16}
    (saved, source), (restored, _) = (
        prepare(spec, "two-keys", "gnet", seed, **settings) for seed in (1, 2)
    )
    play(saved, source, 60)
    restored.restore(safetensors.numpy.load(safetensors.numpy.save(saved.state())))
    before = saved.weights()
    play(saved, source, 30)
    play(restored, source, 30)
    for name, weights in saved.weights().items():
        assert np.array_equal(weights, restored.weights()[name]), name
    for level in ("controller", "selector"):
        assert not np.array_equal(*(w[f"{level}.head.bias"] for w in (before, saved.weights())))


def test_a_turned_level_looks_the_same_to_the_agent():
    class Turned(Drawn):
        def _gen_grid(self, width, height):
            super()._gen_grid(width, height)
            self.agent_dir = 1

    spec = (
        'net N\nspace { exit: point from "goal" }\ngoal A when true toward exit\nstart -> A -> end'
    )
    levels = [
        lambda: Drawn("##### #>.k# #..G# #~..# #####"),
        lambda: Turned("##### #~.># #...# #.Gk# #####"),
    ]
    encoded = []
    for level in levels:
        learner, source = prepare(spec, level, "gnet")
        task, at = learner.task, play(learner, source, 0).now
        first = np.zeros(64, int)
        target = Target(first, task.options.positions(first, at.rows))
        encoder = layouts.own_frame(task, layouts.Shown([], skills=1), view=2, extras=["edges"])
        inputs = encoder(at, target).inputs[0]
        encoded.append(inputs[len(encoder.numbers.names) :])  # all but the world's own coordinates
    assert encoded[0] == pytest.approx(encoded[1], abs=1e-5)
    assert np.count_nonzero(encoded[0]) > 30


class Clock(gymnasium.Env):
    """Each frame shows the step's number. An episode has six steps."""

    observation_space = spaces.Box(0, 255, (16, 16, 3), np.uint8)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.time = -1
        return self.step(0)[0], {}

    def step(self, action):
        self.time += 1
        return np.full((16, 16, 3), self.time, np.uint8), 0, self.time == 6, False, {}


def test_replay_holds_each_image_once_and_stacks_within_an_episode():
    learner, source = prepare(
        "net N\ngoal A when false\nstart -> A -> end", Clock, "gnet", warm_up=10**6
    )
    runner = play(learner, source, 14)
    assert runner.now.stack[0, :, 0].tolist() == [0, 0, 1, 2]
    replay = learner.experience.replay
    assert sum(array.nbytes for array in replay.frames) < 1.1 * replay.slots * 16 * 16 * 3
    films = replay.states(*replay.draw(learner.experience.rng, 300)).stack[:, :, 0].astype(int)
    assert (films == np.maximum(films[:, -1:] + np.arange(-3, 1), 0)).all()


@pytest.mark.parametrize("network", ["strided", "residual"])
def test_an_image_network_sees_every_stacked_frame(network):
    torch.manual_seed(0)
    model = Duelling(2, [(4, 30, 40, 3)], 3, Settings(network=network))
    films = torch.zeros(5, 4, 30, 40, 3, dtype=torch.uint8)
    for frame in range(4):
        films[frame, frame] = 255
    scores = model(torch.zeros(5, 2), [films])
    assert len({tuple(row) for row in scores.tolist()}) == 5
