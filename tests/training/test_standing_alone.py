"""A run needs nothing outside its folder but the user's code, and knows when that is other code."""

import functools
import json
import shutil
from pathlib import Path

import pytest

import gndsl
from gndsl_compiler.resources import bundled
from tests.support.toys import THERE_AND_BACK, corridor
from tests.training.test_train import LIGHT, cli

KITCHEN = bundled("examples") / "kitchen.gnet"
NET = gndsl.loads(THERE_AND_BACK)


def plans(length):
    def fixture(x, yaw):
        box = {"aabb_centre": [x, 1, 0], "aabb_size": [0.2, 0.2, 0.2]}
        return {"position": [x, 1, 0], "yaw": yaw, **box}

    room = {"fridge": fixture(length / 4 + 0.5, 270), "light_switch": fixture(-0.5, 90)}
    return json.dumps({"kitchens": {"a": {"cells": [[i, 0] for i in range(length)], **room}}})


@pytest.fixture
def kitchen(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.json").write_text(plans(5))
    arguments = {"plans": Path("mine.json"), "max_steps": 10}
    return gndsl.train(KITCHEN, env_args=arguments, frames=16, settings=LIGHT, out="run")


def test_a_run_keeps_its_floor_plans(kitchen, tmp_path, monkeypatch):
    expected = kitchen.evaluate(episodes=2)
    Path("mine.json").unlink()
    assert kitchen.evaluate(episodes=2) == expected
    monkeypatch.chdir(Path("run").rename("moved"))
    assert gndsl.Run(".").evaluate(episodes=2) == expected
    for frames, more in [(32, []), (48, ["--env-arg", "plans=mine.json"])]:
        assert f"{frames} frames" in cli("train", ".", "--resume", "--frames", frames, *more).stdout


def test_floor_plans_are_known_by_what_they_hold(kitchen):
    Path("mine.json").rename("same.json")
    Path("mine.json").write_text(plans(6))
    assert cli("train", "run", "--resume", "--env-arg", "plans=same.json").exit_code == 0
    assert "does not hold" in cli("train", "run", "--resume", "--env-arg", "plans=mine.json").stderr


def test_a_comparison_does_not_mix_floor_plans(kitchen):
    options = {"env_args": {"plans": "mine.json", "max_steps": 10}, "frames": 16, "episodes": 1}
    assert not gndsl.compare(KITCHEN, agents="gnet", seeds=1, **options).failures
    Path("mine.json").write_text(plans(6))
    with pytest.raises(gndsl.GndslError, match="a file that the environment reads differs"):
        gndsl.compare(KITCHEN, agents="gnet", seeds=1, **options)


def test_an_import_may_leave_the_folder_and_come_back(tmp_path):
    (tmp_path / "specs").mkdir()
    (tmp_path / "specs/lib.gnet").write_text("let one = 1")
    (tmp_path / "specs/a.gnet").write_text(f'{THERE_AND_BACK}import "../specs/lib.gnet"')
    run = gndsl.train(tmp_path / "specs/a.gnet", corridor, frames=16, out=tmp_path / "run")
    shutil.rmtree(tmp_path / "specs")
    assert len(gndsl.load(run.path / run.folder.manifest.spec).sources) == 2


def sides(env, obs, info):
    return {"left": obs == 0, "right": obs == 6}


def swapped(env, obs, info):
    return {"left": obs == 6, "right": obs == 0}


@pytest.fixture
def labelled(tmp_path):
    return gndsl.train(NET, corridor, labeller=sides, frames=16, out=tmp_path).path


def resume(run, labeller):
    return gndsl.train(None, corridor, labeller=labeller, out=run, resume=True)


def test_the_same_labeller_may_be_given_in_another_way(labelled, caplog, monkeypatch):
    caplog.clear()
    for labeller in (f"{__name__}:sides", functools.partial(sides)):
        gndsl.Run(labelled).evaluate(corridor, labeller=labeller, episodes=1)
    monkeypatch.setattr(sides, "__module__", "__main__")
    resume(labelled, sides)
    assert "labeller" not in caplog.text


def test_another_labeller_cannot_go_on_with_a_run(labelled, tmp_path):
    with pytest.raises(gndsl.GndslError, match=r":sides', so it cannot go on with .*:swapped"):
        resume(labelled, swapped)
    plain = gndsl.train(NET, corridor, frames=16, out=tmp_path / "plain")
    with pytest.raises(gndsl.GndslError, match="trained with no labeller"):
        resume(plain, swapped)


def test_using_a_run_with_another_labeller_gets_a_warning(labelled, caplog):
    gndsl.Run(labelled).evaluate(corridor, labeller=swapped, episodes=1)
    gndsl.load_agent(labelled, corridor(), labeller=swapped)
    assert caplog.text.count("now reads its facts from") == 2


def test_a_labeller_that_has_been_edited_gets_a_warning(labelled, caplog, monkeypatch):
    monkeypatch.setattr(sides, "__code__", swapped.__code__)
    resume(labelled, sides)
    assert ":sides` has changed" in caplog.text


def test_what_is_not_a_run_is_named_for_what_it_is(labelled):
    assert "no run folder" in cli("eval", labelled / "typo").stderr
    assert "but a file" in cli("eval", KITCHEN).stderr
    assert "It holds runs, such as" in cli("eval", labelled.parent).stderr
    assert "add --resume" in cli("train", labelled).stderr
    with pytest.raises(gndsl.GndslError, match='must be "best" or "last"'):
        gndsl.load_agent(labelled, corridor(), labeller=sides, weights="final")


def test_a_net_with_no_end_is_scored_by_its_return(tmp_path):
    net = gndsl.loads("net N\nspace { agent: point }\ngoal A when agent.x > 1\nstart -> A -> A")
    run = gndsl.train(net, "maze", env_args={"max_steps": 5}, frames=16, out=tmp_path).path
    assert cli("eval", run, "--episodes", 1).stdout.startswith("return")
    assert "has no `end`" in cli("eval", run, "--min-success", 0.5).stderr
