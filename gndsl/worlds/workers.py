"""A world whose lanes run in other processes, so that they step while the learner trains."""

import os
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import IO, Any, cast

import cloudpickle  # type: ignore[import-untyped]
import gymnasium
import numpy as np
from numpy.typing import NDArray

from gndsl.worlds.interface import Frames, Interface
from gndsl.worlds.registry import Source
from gndsl.worlds.worker import GRACE_SECONDS, Failure, Setup, collect, kill_group, post
from gndsl.worlds.world import Lanes, World
from gndsl_compiler.errors import GndslError
from gndsl_compiler.plan import Feature

MOST_WORKERS = 8

_PROGRAM = "from gndsl.worlds.worker import main; main()"
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class UnsendableError(GndslError):
    """The environment's factory, its arguments or the labeller cannot be pickled."""


def set_up(source: Source, served: Callable[[], object]) -> Setup:
    """For a worker that serves what `served` makes, from `source`."""
    try:
        packed = cloudpickle.dumps(served)
    except Exception as error:  # an object's own `__reduce__` may raise anything
        raise UnsendableError(f"The environment cannot be pickled ({error}).") from error
    return Setup("miniworld" in sys.modules, _specs(source), packed)


class Worker:
    def __init__(self, setup: Setup) -> None:
        path = os.pathsep.join(os.fspath(folder) or os.curdir for folder in sys.path)
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, **_ONE_THREAD, "PYTHONPATH": path},
            # Ctrl-C at the terminal must reach neither a worker nor the simulators that it starts.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._orders = cast(IO[bytes], self._process.stdin)
        self._inbox: SimpleQueue[Any] = SimpleQueue()
        self._ticket = 0
        # A thread drains the pipe, which is far smaller than a batch of frames.
        pipe = self._process.stdout
        threading.Thread(target=collect, args=(pipe, self._inbox), daemon=True).start()
        self._post(setup)

    def _post(self, message: object) -> None:
        with suppress(OSError):  # `result` reports a worker that has died
            post(self._orders, message)

    def order(self, method: str, *arguments: object) -> None:
        self._ticket += 1
        self._post((self._ticket, method, arguments))

    def result(self) -> Any:
        """The reply to the last order. Ctrl-C or an error may have left earlier ones unread."""
        while True:
            try:
                reply = self._inbox.get(timeout=0.5)  # Windows takes no Ctrl-C in an endless wait
            except Empty:
                continue
            if reply is None:
                self._inbox.put(None)
                raise GndslError(
                    f"A worker process ended with status {self.wait()} while it ran the "
                    "environment. The simulator may have crashed or run out of memory."
                )
            ticket, result = reply
            if ticket == self._ticket:
                if isinstance(result, Failure):
                    raise result.error()
                return result

    def dismiss(self) -> None:
        with suppress(OSError):
            self._orders.close()

    def wait(self) -> int:
        process = self._process
        if process.returncode is None:
            with suppress(subprocess.TimeoutExpired):
                process.wait(GRACE_SECONDS + 1)
            if process.returncode != 0:  # it hangs or has crashed, and so closed no simulator
                kill_group(process.pid)
                process.kill()
        return process.wait()


class WorkerWorld(Lanes):
    """Gives what `World` gives. A worker starts when one of its lanes is first reset."""

    def __init__(
        self,
        source: Source,
        space: Sequence[Feature],
        interface: Interface,
        workers: int | None = None,
        waiting: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self.size, self._waiting = interface.lanes, waiting
        # One core is the learner's. A training's two worlds take turns, so they share the rest.
        self._count = workers or min(max(_cores() - 1, 1), MOST_WORKERS)
        self._setup = set_up(source, partial(World, source, space, interface))
        self._workers: dict[int, Worker] = {}
        self._busy: list[tuple[Worker, NDArray[np.intp]]] = []

    def _order(self, verb: str, lanes: NDArray[np.intp], values: NDArray[Any]) -> None:
        self._busy = []
        owners = lanes % self._count
        for owner in set(owners.tolist()):
            if owner not in self._workers:
                self._workers[owner] = Worker(self._setup)
            rows = np.flatnonzero(owners == owner)
            self._workers[owner].order(verb, lanes[rows], values[rows])
            self._busy.append((self._workers[owner], rows))

    def _gather(self) -> Any:
        """Frames and then further arrays, in the order in which the lanes were named."""
        with self._waiting():
            results = [worker.result() for worker, _ in self._busy]
        if len(results) == 1:
            return results[0]
        order = np.concatenate([rows for _, rows in self._busy]).argsort()
        columns = zip(*((*frames, *rest) for frames, *rest in results), strict=True)
        arrays = [np.concatenate(column)[order] for column in columns]
        width = len(Frames._fields)
        return Frames(*arrays[:width]), *arrays[width:]

    def reset(
        self, lanes: NDArray[np.intp], seeds: Sequence[int]
    ) -> tuple[Frames, NDArray[np.intp]]:
        self._order("reset", lanes, np.array(seeds))
        frames, limits = self._gather()
        return frames, limits

    def send(self, lanes: NDArray[np.intp], actions: NDArray[np.intp]) -> None:
        self._order("step", lanes, actions)

    def receive(self) -> tuple[Frames, NDArray[np.bool_], NDArray[np.bool_]]:
        frames, terminated, truncated = self._gather()
        return frames, terminated, truncated

    def close(self) -> None:
        workers, self._workers = self._workers.values(), {}
        for worker in workers:
            worker.dismiss()
        for worker in workers:
            worker.wait()


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _specs(source: Source) -> dict[str, bytes]:
    """The registered environments that `source` might make."""
    specs = {}
    for name, spec in gymnasium.registry.items():
        if not isinstance(source.env, str) or source.env in (name, name.rpartition("-v")[0]):
            with suppress(Exception):  # one that cannot be sent matters only if it is made
                specs[name] = cloudpickle.dumps(spec)
    return specs
