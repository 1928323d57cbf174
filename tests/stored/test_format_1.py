"""Runs and targets as gndsl 0.1.0 wrote them. These files never change: migrate them instead."""

import shutil
from pathlib import Path

import pytest

import gndsl
from gndsl_compiler.targets import TARGETS, model_class
from tests.stored.lights import Lights

STORED = Path(__file__).with_name("format_1")
# run -> (frames trained, mean steps of the first 20 episodes)
RUNS = {
    "network": (6000, 3.4),
    "table": (1500, 10),
    "machine": (600, 6),
    "pixels": (3000, 3),
    "no_aids": (9000, 10),
    "daqn": (9000, 6.25),
    "qrm": (16000, 5.25),
    "haigo": (9000, 10),
}
ENVS = {"pixels": Lights}


@pytest.mark.parametrize("name", RUNS)
def test_a_run_acts_as_it_did(name):
    result = gndsl.Run(STORED / name).evaluate(ENVS.get(name), episodes=20)
    assert result.success == 1
    assert result.steps == pytest.approx(RUNS[name][1], abs=0.2)


@pytest.mark.parametrize("name", RUNS)
def test_a_run_goes_on_from_its_checkpoint(name, tmp_path):
    folder, frames = shutil.copytree(STORED / name, tmp_path / name), RUNS[name][0]
    run = gndsl.train(None, ENVS.get(name), out=folder, resume=True, frames=frames + 20)
    with run.folder.metrics() as rows:
        assert [row["frames"] for row in rows[-2:]] == [frames, frames + 20]
    assert run.evaluate(episodes=20, weights="last").success == 1


def test_a_run_keeps_its_beliefs():
    verdicts = gndsl.refine(gndsl.Run(STORED / "table")).verdicts
    assert {one.name: one.prior for one in verdicts}["Corner"] == 0.8
    assert any(one.belief != pytest.approx(one.prior) for one in verdicts)


@pytest.mark.parametrize("target", TARGETS)
def test_a_target_opens_whole_and_means_what_its_spec_does(target):
    stored = (STORED / "targets" / f"{target}.json").read_bytes()
    net = gndsl.load(STORED / "table" / "spec" / "maze.gnet")
    assert model_class(target).model_validate_json(stored) == gndsl.compile(net, target)
