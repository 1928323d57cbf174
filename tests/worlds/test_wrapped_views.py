"""Simulators that have a view of their own, under the user's wrappers and factories."""

import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation, TransformObservation
from minigrid.wrappers import FullyObsWrapper, ImgObsWrapper, RGBImgPartialObsWrapper

import gndsl
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.world import Probe

NET = gndsl.loads(
    'net N\nspace { won: bool from "mission.done" }\ngoal A when won\nstart -> A -> end'
)
ANYWHERE = gndsl.loads("net N\ngoal A when steps > 9\nstart -> A -> end")
LEVEL = "MiniGrid-Empty-5x5-v0"


@pytest.mark.parametrize("name", [LEVEL, "gndsl/Kitchen-v0", "gndsl/FourRooms-v0"])
def test_a_factory_gives_what_the_id_does(name):
    by_id = survey(Source(name), ANYWHERE)
    assert survey(Source(lambda: gymnasium.make(name)), ANYWHERE) == by_id


def seen_alike(make, expected, pixels=False):
    probe, env = Probe(Source(make, pixels=pixels).make(), ()), make()
    seen, given = [probe.reset(1)[0]], [env.reset(seed=1)[0]]
    probe.adapter.hasten()
    for action in (0, 2, 1):
        seen.append(probe.step(action)[0][0])
        given.append(env.step(action)[0])
    return seen == [expected(obs).tobytes() for obs in given]


def test_a_wrappers_observation_replaces_the_own_view():
    assert seen_alike(lambda: ImgObsWrapper(gndsl.make(LEVEL)), np.uint8)
    assert seen_alike(lambda: FlattenObservation(gndsl.make("kitchen")), np.float32)
    assert seen_alike(
        lambda: ImgObsWrapper(RGBImgPartialObsWrapper(gndsl.make(LEVEL))), np.uint8, pixels=True
    )


def test_a_wrapper_may_keep_the_mission_and_the_space():
    full = survey(Source(lambda: FullyObsWrapper(gndsl.make(LEVEL))), NET)
    assert list(full.arrays) == ["obs.direction", "obs.image"]
    same = survey(Source(lambda: TransformObservation(gndsl.make(LEVEL), dict, None)), NET)
    assert same.wrapped_view and "map" not in same.arrays


def partial_view():
    return ImgObsWrapper(gndsl.make(LEVEL))


def test_an_agent_keeps_the_view_that_it_learned_from(tmp_path, caplog):
    settings = {"lanes": 4, "replay_megabytes": 1}
    plain = gndsl.train(NET, LEVEL, frames=8, settings=settings, out=tmp_path / "a")
    assert plain.evaluate(partial_view, episodes=2) == plain.evaluate(episodes=2)
    assert "does not see what the observation wrapper gives" in caplog.text
    wrapped = gndsl.train(NET, partial_view, frames=8, settings=settings, out=tmp_path / "b")
    assert list(wrapped.folder.manifest.interface.arrays) == ["obs"]
    assert gndsl.Run(wrapped.path).evaluate(partial_view, episodes=2).episodes == 2
    with pytest.raises(gndsl.GndslError, match="cannot act in this environment"):
        gndsl.load_agent(wrapped, gndsl.make(LEVEL))
