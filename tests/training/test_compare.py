import os
import pickle
import shutil
import signal
import socket
import sys

import gymnasium
import numpy as np
import pytest
import torch
from click.testing import CliRunner

import gndsl
from gndsl.cli import compare, main, train
from gndsl.training.comparing import host
from gndsl.training.comparing.job import Luggage
from gndsl.training.comparing.store import Store
from gndsl.training.confidence import Estimate
from gndsl.training.seeds import TRAINING_BEGINS
from tests.support.toys import THERE_AND_BACK, corridor
from tests.training.project import Project

pytestmark = pytest.mark.filterwarnings("ignore:.*Overriding environment")


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    """Of two runs, the first raises, and the second dies once."""
    project = Project(tmp_path_factory.mktemp("project"))
    for name in ("fault-1-raise", "fault-2-die"):
        (project.faults / name).touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project.path)
        result = CliRunner().invoke(main, project.arguments("--seeds", 2, "--jobs", 1))
    return project, result, project.finished()


@pytest.fixture
def again(troubled, tmp_path, monkeypatch):
    """Runs the command on a copy of that comparison, by default for its finished seed."""
    project = troubled[0]
    shutil.copytree(project.out, tmp_path / "out")
    shutil.copy(project.path / "step.gnet", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(project.path)
    usual = ["--seed", 1, "--seeds", 1, "--out", "out"]
    return lambda *more: CliRunner().invoke(
        main, project.arguments(*usual, *more), catch_exceptions=False
    )


def contents(folder):
    return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*.*")}


def test_one_failed_run_does_not_lose_the_others(troubled):
    _, result, finished = troubled
    assert (result.exit_code, finished) == (1, ["seed-1"])
    assert result.stdout.splitlines()[1].split()[:2] == ["gnet", "1/2"]
    assert "RuntimeError: the simulator broke" in result.stderr
    assert "gnet, seed 1 will start again. Its process exited with 9." in result.stderr
    assert "These runs failed: gnet, seed 0." in result.stderr


def test_started_again_it_trains_only_what_is_missing(again, troubled, tmp_path):
    before = contents(tmp_path / "out")
    with (tmp_path / "step.gnet").open("a") as spec:
        spec.write("# A comment changes nothing.\n")
    result = again("--seed", 0, "--seeds", 2)
    assert (result.exit_code, "1 of 2 runs to train" in result.stderr) == (0, True)
    assert before.items() < contents(tmp_path / "out").items()

    options = {"env_args": {"faults": str(troubled[0].faults)}, "frames": 128}
    comparison = gndsl.compare(
        "step.gnet", "mine:Faulty-v0", agents=["gnet"], seeds=2, episodes=4, out="out", **options
    )
    assert (comparison.failures, comparison.table() in result.stdout) == ([], True)
    alone = gndsl.train("step.gnet", "mine:Faulty-v0", seed=1, out="alone", **options)
    trial = comparison.trials[1]
    weights = [(run / "best.safetensors").read_bytes() for run in (alone.path, trial.path)]
    assert weights[0] == weights[1]
    assert trial.result.evaluation == alone.evaluate(episodes=4)


def test_it_refuses_to_mix_in_another_spec_or_other_options(again, tmp_path):
    before = contents(tmp_path / "out")
    assert "frames was 128, and is now 256" in again("--frames", 256).stderr
    assert 'is now {"preset": "paper"}' in again("--preset", "paper").stderr
    spec = tmp_path / "step.gnet"
    spec.write_text(spec.read_text().replace("== 1", "== 0"))
    result = again()
    assert (result.exit_code, "spec differs" in result.stderr) == (1, True)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize("place", ["notes/plan.txt", "out/gnet/seed-0/plan.txt"])
def test_a_users_files_are_left_alone(again, tmp_path, place):
    (tmp_path / place).parent.mkdir()
    (tmp_path / place).write_text("mine")
    result = again("--seed", 0, "--out", place.partition("/")[0])
    assert (result.exit_code, (tmp_path / place).read_text()) == (1, "mine")
    assert "is not a" in result.stderr


def test_a_run_from_elsewhere_is_not_taken_for_a_finished_one(again, tmp_path):
    shutil.copytree(tmp_path / "out/gnet/seed-1", tmp_path / "out/gnet/seed-0")
    assert "not a finished run of this comparison" in again("--seed", 0).stderr


@pytest.mark.parametrize(
    ("more", "cause"),
    [
        (["--agents", "gnet,nope"], "no agent `nope`"),
        (["--agents", ","], "at least one agent"),
        (["--seeds", 10**9], "from 1 to 1,000 seeds"),
        (["--env", "Nope-v0"], "no environment"),
    ],
)
def test_bad_input_is_refused_before_any_run(again, tmp_path, more, cause):
    result = again("--out", "new", *more)
    assert (result.exit_code, cause in result.stderr) == (1, True)
    assert not (tmp_path / "new").exists()


def test_a_cluster_that_is_not_there_gets_a_message(again):
    pytest.importorskip("ray")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{deaf.getsockname()[1]}", "127.0.0.1"):
            assert "Cannot join a Ray cluster" in again("--seed", 0, "--ray", address).stderr


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_no_run_outlives_a_driver_that_is_killed(tmp_path):
    project = Project(tmp_path)
    (project.faults / "wait").touch()
    with project.start("--seeds", 2, "--jobs", 1, env={**os.environ, "TMPDIR": tmp_path}) as driver:
        try:
            project.await_waiting(1, driver)
        finally:
            driver.kill()
        # Every process of the comparison holds this pipe open.
        assert "Traceback" not in driver.communicate(timeout=120)[1]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends a POSIX signal")
def test_an_interrupt_ends_the_runs_and_keeps_no_half_of_one(tmp_path):
    project = Project(tmp_path)
    (project.faults / "wait").touch()
    # A shell that runs the tests in the background has them ignore the signal.
    heed = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with project.start("--seeds", 2, "--jobs", 1, **heed) as driver:
        try:
            (run,) = project.await_waiting(1, driver)
            driver.send_signal(signal.SIGINT)
            results, news = driver.communicate(timeout=120)
        finally:
            driver.kill()
    assert (driver.returncode, results, "Traceback" in news) == (130, "", False)
    assert list(project.out.iterdir()) == []
    with pytest.raises(ProcessLookupError):
        os.kill(run, 0)


def test_a_job_carries_its_spec_and_the_users_modules(tmp_path, monkeypatch):
    home = tmp_path / "home"
    home.mkdir()
    (home / "carried.py").write_text("def make():\n    return 'made'\n")
    (home / "parts.gnet").write_text("goal Hold(flag: bool) when flag\n")
    flow = "goal A = Hold(a)\nstart -> A -> end"
    (home / "n.gnet").write_text(f'net N\nimport "parts.gnet"\nspace {{ a: bool }}\n{flow}')
    with monkeypatch.context() as patch:
        patch.chdir(home)
        patch.syspath_prepend(home)
        make = __import__("carried").make
        sent = pickle.dumps(Luggage.pack(gndsl.load("n.gnet"), make, {"env": make}))
    del sys.modules["carried"]
    shutil.rmtree(home)
    monkeypatch.setattr(sys, "path", list(sys.path))
    net, options = pickle.loads(sent).unpack(tmp_path / "node")
    assert (len(net.sources), options["env"]()) == (2, "made")


def test_factories_are_told_apart(tmp_path):
    def sized(size):
        return lambda: [size]

    factories = [sized(1), sized(1), sized(2), lambda: 3, lambda: 4]
    first, *setups = (Store(tmp_path, {"env": factory}).setup for factory in factories)
    assert (first, len(set(setups))) == (setups[0], 4)


def test_factories_that_read_other_data_are_told_apart(tmp_path):
    def configured(**options):
        return lambda: options

    def in_a_script(size):
        return eval("lambda: size", {"size": size})

    for make in (lambda size: configured(size=size), in_a_script):
        setups = [Store(tmp_path, {"env": make(size)}).setup for size in (1, 1, 2)]
        assert setups[0] == setups[1] != setups[2]


@pytest.mark.parametrize("forks", sorted({False, host.FORKS}))
def test_each_run_has_a_new_process_and_new_random_numbers(tmp_path, monkeypatch, forks):
    program = f"import {host.__name__} as h; print(end='noise', flush=True); h.FORKS = {forks}"
    monkeypatch.setattr("gndsl.training.comparing.local._PROGRAM", f"{program}; h.main()")

    class Drawing(gymnasium.Wrapper):
        """Notes what the global generators give in the first episode of a training."""

        def reset(self, *, seed=None, options=None):
            if seed >= TRAINING_BEGINS and not (note := tmp_path / f"pid-{os.getpid()}").exists():
                note.write_text(f"{np.random.random()} {torch.rand(1).item()}")
            return super().reset(seed=seed)

    options = {"agents": "gnet", "seeds": 2, "frames": 16, "episodes": 1, "jobs": 1}
    ballast = {"ballast": "x" * 10**6}  # more than a pipe holds
    comparison = gndsl.compare(
        gndsl.loads(THERE_AND_BACK),
        lambda ballast: Drawing(corridor()),
        env_args=ballast,
        out=tmp_path / "out",
        **options,
    )
    assert comparison.failures == []
    assert len({n for note in tmp_path.glob("pid-*") for n in note.read_text().split()}) == 4
    with pytest.raises(gndsl.GndslError, match="no measure `mean_return`"):
        comparison.estimate("gnet", "mean_return")


def test_both_commands_take_the_same_training_options():
    own, shared = ({p.name for p in module.command.params} for module in (train, compare))
    assert {"preset", "device", "frames"} <= own
    assert own - shared <= {"agent", "resume", "start_from"}


def test_an_interval_follows_students_t():
    assert Estimate.of([1, 2, 3, 4, 5]) == pytest.approx((3, 2.776 * 0.5**0.5), abs=1e-3)
    assert [f"{Estimate.of(values):.1f}" for values in ([], [2], [1, 1])] == [
        "-",
        "2.0",
        "1.0 ± 0.0",
    ]
