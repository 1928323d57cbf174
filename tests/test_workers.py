import os
import select
import signal
import subprocess
import sys
import threading
from contextlib import closing

import gymnasium
import numpy as np
import pytest

import gndsl
from gndsl.worlds.facts import LabellingError
from gndsl.worlds.opening import open_world
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.workers import WorkerWorld
from gndsl.worlds.world import World

LANES = np.arange(5)
posix = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")


def parts(source, fact="obs[0]"):
    text = f'net N\nspace {{ x: float from "{fact}" }}\ngoal A when x > 9\nstart -> A -> end'
    plan = gndsl.compile(gndsl.loads(text), "gnet")
    return source, plan.space, survey(source, plan).model_copy(update={"slow": True})


def same(ours, theirs):
    flat = [[*frames, *rest] for frames, *rest in (ours, theirs)]
    return all(a.dtype == b.dtype and (a == b).all() for a, b in zip(*flat, strict=True))


def test_results_equal_those_of_one_process():
    gymnasium.register(
        "Local-v0", lambda: gymnasium.make("CartPole-v1").unwrapped, max_episode_steps=15
    )
    made = parts(Source(lambda: gymnasium.make("Local-v0")))
    rng = np.random.default_rng(0)
    with closing(World(*made)) as plain, closing(WorkerWorld(*made, workers=2)) as shared:
        over = LANES
        for _ in range(40):
            seeds = rng.integers(2**31, 2**32, len(over)).tolist()
            assert not seeds or same(shared.reset(over, seeds), plain.reset(over, seeds))
            lanes, actions = rng.permutation(LANES)[:4], rng.integers(2, size=4)
            shared.send(lanes, actions)
            plain.send(lanes, actions)
            _, terminated, truncated = expected = plain.receive()
            assert same(shared.receive(), expected)
            over = lanes[terminated | truncated]
    del gymnasium.registry["Local-v0"]


def test_errors_come_back_and_a_crash_is_named():
    parent = os.getpid()

    def labeller(env, obs, info):
        print("noise on standard output")
        seed = env.unwrapped.np_random_seed if os.getpid() != parent else 0
        if seed == 3:
            os._exit(7)
        return {"x": "text" if seed == 1 else 1 / (seed - 2) + ("torch" in sys.modules)}

    with closing(open_world(*parts(Source("CartPole-v1", labeller=labeller), "x"))) as world:
        with pytest.raises(LabellingError, match="is not a number") as caught:
            world.reset(LANES[:1], [1])
        assert caught.value.feature == "x"
        with pytest.raises(gndsl.GndslError, match=r"ZeroDivisionError.*(\.py|`labeller`), line"):
            world.reset(LANES[:1], [2])
        world.send(LANES[:1], LANES[:1])  # its reply is never read, as after Ctrl-C
        frames, _ = world.reset(LANES[:1], [4])
        assert frames.features.tolist() == [[0.5]]
        with pytest.raises(gndsl.GndslError, match="status 7"):
            world.reset(LANES[:1], [3])


def test_a_factory_that_cannot_be_pickled_runs_here(caplog):
    lock = threading.Lock()
    world = open_world(*parts(Source(lambda: lock and gymnasium.make("CartPole-v1"))))
    assert type(world) is World and "cannot be pickled" in caplog.text


SCRIPT = """
import os, signal, gymnasium, numpy as np, gndsl
from gndsl.worlds.registry import Source
from gndsl.worlds.survey import survey
from gndsl.worlds.workers import WorkerWorld
print("script ran", flush=True)
net = gndsl.loads("net N\\nspace { pid: int }\\ngoal A when pid < 0\\nstart -> A -> end")
plan = gndsl.compile(net, "gnet")
source = Source(lambda: gymnasium.make("CartPole-v1"), labeller=lambda *_: {"pid": os.getpid()})
world = WorkerWorld(source, plan.space, survey(source, plan))
worker = int(world.reset(np.arange(1), [0])[0].features[0, 0])
os.kill(worker, signal.SIGINT)
print(world.reset(np.arange(1), [0])[0].features[0, 0] == worker != os.getpid(), flush=True)
os.kill(os.getpid(), signal.SIGKILL)
"""


@posix
def test_workers_skip_the_script_ignore_ctrl_c_and_die_with_the_parent(tmp_path):
    script = tmp_path / "main.py"
    script.write_text(SCRIPT)
    # The worker holds the pipe for standard error too, so this returns only once it has ended.
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("script ran\nTrue\n", "")
    assert done.returncode == -signal.SIGKILL


@posix
@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_simulator_does_not_outlive_its_worker(fault, tmp_path):
    parent, pipe = os.getpid(), tmp_path / "pipe"
    os.mkfifo(pipe)

    def labeller(env, obs, info):
        if os.getpid() != parent:
            sys.modules["gndsl.worlds.worker"].GRACE_SECONDS = 0
            with pipe.open("w") as held:
                simulator = subprocess.Popen(["sh", "-c", "echo; exec sleep 20"], stdout=held)
            os._exit(7) if fault == "crash" else simulator.wait()
        return {}

    world = WorkerWorld(*parts(Source("CartPole-v1", labeller=labeller)))
    world._order("reset", LANES[:1], np.array([1]))
    with pipe.open() as held:
        held.readline()
        world.close()
        # The pipe reads as ended once the simulator, its last writer, has gone.
        assert select.select([held], [], [], 10)[0]
