"""Environments and arguments that break Gymnasium's rules, or gndsl's."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformAction, TransformObservation

import gndsl
from gndsl.worlds.listing import list_facts
from gndsl.worlds.registry import Source, adapt
from gndsl.worlds.survey import survey
from gndsl.worlds.world import World
from tests.support.toys import THERE_AND_BACK, Corridor, corridor, make_task

NET = gndsl.loads(THERE_AND_BACK)


def seeing(space, value=None):
    seen = np.zeros(space.shape, space.dtype) if value is None else value
    return lambda: TransformObservation(corridor(), lambda _: seen, space)


def picture(*shape, dtype=np.uint8):
    return spaces.Box(0, 255, shape, dtype)


@pytest.mark.parametrize("pixels", [False, True])
@pytest.mark.parametrize(
    ("space", "hint"),
    [
        (spaces.Box(0, np.inf, (64, 64, 3)), r"float32 \[64, 64, 3\].*Declare the range"),
        (picture(4, 64, 64, 3), "one frame"),
    ],
)
def test_what_is_nearly_an_image_gets_a_hint(space, hint, pixels):
    with pytest.raises(gndsl.GndslError, match=hint):
        survey(Source(seeing(space), pixels=pixels), NET)


@pytest.mark.parametrize(
    ("space", "value", "message"),
    [
        (picture(32, 32, 3), np.zeros((3, 32, 32)), r"`obs` has the shape \[3, 32, 32\]"),
        (spaces.Dict(a=picture(3)), {"a": [1, 2]}, r"`obs.a` has the shape \[2\].* \[3\]"),
        (spaces.Dict(a=picture(3)), {"b": [1, 2, 3]}, "declares `obs.a`, but there is no `a`"),
    ],
)
def test_an_observation_that_differs_from_its_space_is_named(space, value, message):
    with pytest.raises(gndsl.GndslError, match=message):
        make_task(THERE_AND_BACK, seeing(space, value))


@pytest.mark.parametrize("result", [3, (3, None), np.zeros(2)], ids=["bare", "no info", "array"])
@pytest.mark.parametrize("use", [list_facts, lambda source: survey(source, NET)])
def test_a_reset_in_the_style_of_gym_is_named(result, use):
    class Old(Corridor):
        def reset(self, *, seed=None):
            return result

    with pytest.raises(gndsl.GndslError, match="must return the observation and a dict"):
        use(Source(Old))


def test_an_environment_without_spaces_is_named():
    with pytest.raises(gndsl.GndslError, match="sets no `action_space`"):
        Source(gymnasium.Env).make()


def test_a_close_that_fails_is_a_warning_and_the_others_still_close(caplog):
    class Stuck(Corridor):
        def close(self):
            raise RuntimeError("the port is busy")

    task, source = make_task(THERE_AND_BACK, Stuck)
    caplog.clear()
    world = World(source, NET.space, task.interface)
    world.reset(np.arange(2), [0, 1])
    world.close()
    assert caplog.text.count("the port is busy") == 2


def test_a_class_is_not_an_id():
    with pytest.raises(gndsl.GndslError, match=r"gymnasium\.register"):
        gndsl.make("tests.support.toys:Corridor")


@pytest.mark.parametrize(
    ("env", "args"),
    [
        ("two-keys", {"size": 7.5}),
        ("two-keys", {"size": 10**6}),
        ("two-keys", {"max_steps": 0}),
        ("office", {"max_steps": True}),
        ("maze", {"max_steps": "9"}),
    ],
)
def test_a_bad_number_is_named(env, args):
    with pytest.raises(gndsl.GndslError, match=f"`{next(iter(args))}` must be a whole number"):
        gndsl.make(env, **args)


@pytest.mark.parametrize("env", ["maze", "two-keys"])
def test_a_wrapper_with_fewer_actions_has_only_those(env):
    fewer = TransformAction(gndsl.make(env), lambda action: action + 1, spaces.Discrete(2))
    assert adapt(fewer).action_names() == ["0", "1"]


class FourValues(Corridor):
    def step(self, action):
        return super().step(action)[:4]


class NoSeed(Corridor):
    def reset(self):
        return 3


class OldGym:
    action_space = observation_space = reset = step = None


@pytest.mark.parametrize("use", [list_facts, lambda source: survey(source, NET)])
@pytest.mark.parametrize(
    ("env", "cure"),
    [
        (FourValues, "return obs, reward, terminated, truncated, info"),
        (lambda: gymnasium.wrappers.TimeLimit(FourValues(), 9), "returns four values"),
        (NoSeed, r"def reset\(self, \*, seed=None"),
        (OldGym, "written for the old `gym`.*shimmy"),
        (lambda: None, "it returned None"),
    ],
)
def test_the_old_api_gets_its_cause_and_cure(env, cure, use):
    with pytest.raises(gndsl.GndslError, match=cure):
        use(Source(env))
