import csv
import errno
import itertools
import os
import shlex
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from click.testing import CliRunner
from gymnasium.spaces import Discrete
from gymnasium.wrappers import TimeLimit, TransformAction
from safetensors.numpy import load_file

import gndsl
from gndsl.cli import main
from gndsl_compiler.resources import bundled
from tests.support.toys import THERE_AND_BACK, Corridor, corridor

TWO_KEYS = bundled("examples") / "two_keys.gnet"
LIGHT = {"hidden": 16, "batch": 32}
OFTEN = {"checkpoint_seconds": 1e-9, "table": False, "warm_up": 64, **LIGHT}


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def checkpoint(run):
    return load_file(run / "checkpoint.safetensors")


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "a"
    return gndsl.train(TWO_KEYS, frames=5000, seed=3, settings=LIGHT, out=out).path


@pytest.fixture
def run(original, tmp_path):
    return shutil.copytree(original, tmp_path / "moved")


def test_resuming_restores_everything_that_was_saved(run):
    before = checkpoint(run)
    assert cli("train", run, "--resume").exit_code == 0  # its budget is spent: nothing is learned
    after = checkpoint(run)
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    # New episodes have begun, which adds their first frames to replay.
    assert {name for name in changed if not name.startswith("_learner.replay.")} <= {
        *("seconds", "_seeds_used"),
        *("_learner.log.ends", "_learner.log.credited", "_learner.log.payoff"),
        *("_learner.rarity.codes", "_learner.steps_in", "_learner.spent"),
    }
    assert {"_learner.rng", "_learner.controller.q.momentum.head.bias"} <= before.keys() - changed
    written = before["_learner.replay.written"]
    assert (after["_learner.replay.written"] == written + 1).all()
    kept = slice(written.min() * len(written))
    assert (after["_learner.replay.action"][kept] == before["_learner.replay.action"][kept]).all()


def test_a_run_goes_on_to_a_larger_budget_and_keeps_its_metrics(run, original, tmp_path):
    twin = shutil.copytree(original, tmp_path / "twin")
    assert cli("train", TWO_KEYS, "--out", run, "--resume", "--frames", 8000).exit_code == 0
    assert gndsl.train(None, out=twin, resume=True, frames=8000).status.frames == 8000
    with (run / "metrics.csv").open() as file:
        frames = [int(row["frames"]) for row in csv.DictReader(file)]
    assert (frames[0], frames[-1], 5000 in frames, sorted(frames)) == (3072, 8000, True, frames)
    weights = [(folder / "last.safetensors").read_bytes() for folder in (run, twin, original)]
    assert weights[0] == weights[1] != weights[2]


def test_a_run_opens_and_resumes_without_its_spec_or_imports(tmp_path):
    (tmp_path / "specs/main").mkdir(parents=True)
    (tmp_path / "specs/lib.gnet").write_text("goal Reach(p: point) when agent == p")
    (tmp_path / "specs/main/a.gnet").write_text(
        'net N\nenv "MiniGrid-Empty-5x5-v0"\nimport "../lib.gnet"\n'
        'space { agent: pose; exit: point from "goal" }\ngoal A = Reach(exit)\nstart -> A -> end'
    )
    gndsl.train(tmp_path / "specs/main/a.gnet", frames=500, settings=LIGHT, out=tmp_path / "a")
    shutil.rmtree(tmp_path / "specs")
    moved = (tmp_path / "a").rename(tmp_path / "b")
    assert cli("train", moved, "--resume", "--frames", 1000).exit_code == 0
    assert gndsl.load(moved / "spec/main/a.gnet").name == "N"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--agent", "qrm"], "agent = 'gnet'"),
        (["--seed", 4], "seed = 3"),
        (["--env-arg", "size=9"], "size"),
        (["--preset", "paper"], "preset"),
        (["--frames", 4000], "already trained for 5,000"),
    ],
)
def test_options_that_contradict_the_run_are_refused(run, arguments, cause):
    result = cli("train", run, "--resume", *arguments)
    assert (result.exit_code, cause in result.stderr) == (1, True)


def test_a_changed_spec_is_refused(run, tmp_path):
    (tmp_path / "b.gnet").write_text(TWO_KEYS.read_text() + "rewards { end = 2 }")
    assert "spec has changed" in cli("train", tmp_path / "b.gnet", "--out", run, "--resume").stderr


@pytest.mark.parametrize("damage", ["flip", "cut", "remove"])
def test_a_bad_checkpoint_gets_a_message_and_costs_no_weights(run, damage):
    file, best = run / "checkpoint.safetensors", (run / "best.safetensors").read_bytes()
    data = bytearray(file.read_bytes())
    data[-1000] ^= 1
    file.write_bytes(data if damage == "flip" else data[:-1])
    if damage == "remove":
        file.unlink()
    result = cli("train", run, "--resume", "--frames", 6000)
    assert (result.exit_code, "checkpoint.safetensors" in result.stderr) == (1, True)
    assert (run / "best.safetensors").read_bytes() == best


def test_two_trainings_cannot_share_a_folder(run):
    seen = []

    def intrude(status):
        seen.append(seen or cli("train", run, "--resume").stderr)

    gndsl.train(None, out=run, resume=True, frames=5100, on_progress=intrude)
    assert "Another training is using" in seen[0]


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_says_how_to_go_on(tmp_path, number):
    command = [sys.executable, "-m", "gndsl", "train", TWO_KEYS, "--out", tmp_path / "my run"]
    process = subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a shell may ignore it
    )
    process.stderr.readline()
    process.send_signal(number)
    summary, messages = process.communicate()
    assert (process.returncode, "Traceback" in messages) == (128 + number, False)
    frames = int(checkpoint(tmp_path / "my run")["_frames"])
    assert f"for {frames:,} frames" in summary
    assert cli("eval", tmp_path / "my run", "--episodes", 1).exit_code == 0
    result = cli(*shlex.split(summary.splitlines()[-1])[1:], "--frames", frames + 100)
    assert f"for {frames + 100:,} frames" in result.stdout


class Fragile(Corridor):
    steps_left = None

    def step(self, action):
        if Fragile.steps_left is not None:
            Fragile.steps_left -= 1
            if Fragile.steps_left < 0:
                raise ZeroDivisionError("the motor stalled")
        return super().step(action)


def fragile():
    return TimeLimit(Fragile(), 40)


def test_each_failure_gets_a_message_and_leaves_the_last_checkpoint(tmp_path, monkeypatch):
    def fails(cause, sabotage):
        def later(status):
            if status.frames > frames:
                sabotage()

        with monkeypatch.context(), pytest.raises(gndsl.GndslError, match=cause) as raised:
            gndsl.train(net, fragile, frames=10**5, out=tmp_path, resume=True, on_progress=later)
        monkeypatch.undo()
        saved = checkpoint(tmp_path)
        assert f"checkpoint at {int(saved['_frames']):,} frames" in raised.value.__notes__[0]
        assert all(np.isfinite(a).all() for name, a in saved.items() if ".q." in name)
        assert not list(tmp_path.glob(".gndsl-*"))

    def no_room(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    def not_a_number(estimate, target):
        return (estimate * np.nan).sum()

    net, frames = gndsl.loads(THERE_AND_BACK), 256
    gndsl.train(net, fragile, frames=frames, settings=OFTEN, out=tmp_path)
    fails(
        r"ZeroDivisionError: the motor stalled \(.*test_resume.py, line",
        lambda: monkeypatch.setattr(Fragile, "steps_left", 0),
    )
    fails("Cannot write .*checkpoint.* No space", lambda: monkeypatch.setattr(os, "fsync", no_room))
    loss = "torch.nn.functional.binary_cross_entropy_with_logits"
    fails("loss is not finite", lambda: monkeypatch.setattr(loss, not_a_number))
    end = int(checkpoint(tmp_path)["_frames"]) + 128
    assert gndsl.train(net, fragile, frames=end, out=tmp_path, resume=True).status.frames == end


def test_starting_from_another_run_keeps_its_skill(tmp_path):
    first = gndsl.train(TWO_KEYS, frames=8000, out=tmp_path / "a")
    changed = tmp_path / "b.gnet"
    flow = "start -> GreenKey -> GreenDoor -> Exit -> end\n"
    changed.write_text(TWO_KEYS.read_text().rpartition("start")[0] + flow)
    scores = []
    for name, origin in [("b", ["--from", first.path]), ("c", [])]:
        assert (
            cli("train", changed, "--frames", 1, "--out", tmp_path / name, *origin).exit_code == 0
        )
        scores.append(gndsl.Run(tmp_path / name).evaluate(episodes=30).score)
    assert scores[0] > 0.75 > scores[1]


class KilledError(Exception):
    pass


def kill(*_):
    raise KilledError


def test_a_run_needs_the_one_it_started_from_only_at_its_start(run, tmp_path):
    options = {"settings": LIGHT, "frames": 64, "start_from": run}
    with pytest.raises(KilledError):
        gndsl.train(TWO_KEYS, out=tmp_path / "b", on_progress=kill, **options)
    whole = gndsl.train(TWO_KEYS, out=tmp_path / "c", **options)
    shutil.rmtree(run)
    resumed = gndsl.train(None, out=tmp_path / "b", resume=True)
    assert resumed.evaluate(episodes=4) == whole.evaluate(episodes=4)
    assert "started_from" in cli("train", resumed.path, "--resume", "--from", whole.path).stderr


def test_a_run_that_saved_nothing_never_goes_on_without_its_origin(run, tmp_path, monkeypatch):
    options = {"settings": LIGHT, "frames": 64, "out": tmp_path / "b", "resume": True}
    with monkeypatch.context() as patch, pytest.raises(KilledError):
        patch.setattr("gndsl.training.loop.Training.run", kill)
        gndsl.train(TWO_KEYS, start_from=run, **options)
    assert "Pass that run again" in cli("train", tmp_path / "b", "--resume").stderr
    assert gndsl.train(TWO_KEYS, start_from=run, **options).status.frames == 64


def test_the_best_weights_are_written_only_when_they_change(tmp_path, monkeypatch):
    monkeypatch.setattr("gndsl.training.validation.FIRST_CHECK", 64)
    monkeypatch.setattr("gndsl.training.validation.prevails", lambda *_: False)
    written = set()

    def note(status):
        if status.best:
            written.add((tmp_path / "best.safetensors").stat().st_mtime_ns)

    gndsl.train(gndsl.loads(THERE_AND_BACK), corridor, frames=600, out=tmp_path, on_progress=note)
    assert len((tmp_path / "metrics.csv").read_text().splitlines()) > 3
    assert len(written) == 1


def test_a_quick_resume_keeps_the_earlier_events(tmp_path, monkeypatch):
    clock = itertools.count(10**9, 0.001)
    monkeypatch.setattr("gndsl.training.events.time", SimpleNamespace(time=clock.__next__))
    for frames in (16, 32, 32):
        gndsl.train(gndsl.loads(THERE_AND_BACK), corridor, frames=frames, out=tmp_path, resume=True)
    assert [file.stat().st_size > 0 for file in tmp_path.glob("events.*")] == [True, True]


def test_an_environment_with_other_actions_is_refused(tmp_path):
    gndsl.train(gndsl.loads(THERE_AND_BACK), corridor, frames=16, out=tmp_path)
    with pytest.raises(gndsl.GndslError, match=r"had 2 actions.*has 3 actions"):
        gndsl.train(
            None, lambda: TransformAction(corridor(), bool, Discrete(3)), out=tmp_path, resume=True
        )


def test_a_run_that_cannot_fit_is_refused_before_a_folder_is_made(run, tmp_path):
    result = cli(
        "train", bundled("examples") / "kitchen.gnet", "--from", run, "--out", tmp_path / "b"
    )
    assert ("Cannot start from" in result.stderr, (tmp_path / "b").exists()) == (True, False)
