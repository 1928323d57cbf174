"""Runs each job in a process of its own, on this machine.

They are plain subprocesses: `multiprocessing` would run the user's main script again, and one
death in a process pool breaks the whole pool.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from typing import IO, cast

from gndsl.training.comparing.host import ANSWER
from gndsl.training.comparing.job import Job, Parcel
from gndsl.worlds.worker import post

_PROGRAM = "from gndsl.training.comparing.host import main; main()"
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class _Host:
    """A process that takes one job at a time, for as long as it lives."""

    def __init__(self, environ: dict[str, str]) -> None:
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=environ,
            # Ctrl-C at the terminal is for the driver, which then dismisses its children.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._orders = cast(IO[bytes], self.process.stdin)
        self._answers = cast(IO[bytes], self.process.stdout)

    def carry_out(self, job: Job, reply: Path) -> int:
        """The exit status of the process that had the job."""
        with suppress(OSError, ValueError):  # it has died, or has been dismissed
            post(self._orders, (job, reply))
        for line in self._answers:  # what Python prints as it starts comes this way too
            if line.startswith(ANSWER):
                return int(line.removeprefix(ANSWER))
        self.process.wait()
        return self.finish()

    def dismiss(self) -> None:
        with suppress(OSError):
            self._orders.close()

    def finish(self) -> int:
        self.dismiss()
        self._answers.close()
        return self.process.wait()


class LocalPool:
    def __init__(self, threads: int) -> None:
        affinity = getattr(os, "sched_getaffinity", None)
        self.slots = max((len(affinity(0)) if affinity else os.cpu_count() or 1) // threads, 1)
        folders = [*(os.fspath(folder) or os.curdir for folder in sys.path), os.curdir]
        self._environ = {
            **os.environ,
            **dict.fromkeys(_THREAD_LIMITS, str(threads)),
            "PYTHONPATH": os.pathsep.join(folders),
        }
        self._scratch = tempfile.TemporaryDirectory(prefix="gndsl-", ignore_cleanup_errors=True)
        self._hosts: list[_Host] = []
        self._idle: list[_Host] = []
        self._threads: list[threading.Thread] = []

    def submit(self, job: Job) -> Future[Parcel]:
        host = self._free_host()
        reply = Path(tempfile.mkdtemp(dir=self._scratch.name), "reply")
        future: Future[Parcel] = Future()

        def attend() -> None:
            status = host.carry_out(job, reply)
            self._idle.append(host)
            try:
                future.set_result(pickle.loads(reply.read_bytes()))
                reply.unlink()
            except (OSError, EOFError, pickle.UnpicklingError):
                cause = f"was killed by signal {-status}" if status < 0 else f"exited with {status}"
                future.set_result(Parcel(error=f"Its process {cause}.", died=True))

        thread = threading.Thread(target=attend, daemon=True)
        thread.start()
        self._threads.append(thread)
        return future

    def _free_host(self) -> _Host:
        while self._idle:
            if (host := self._idle.pop()).process.poll() is None:
                return host
        self._hosts.append(_Host(self._environ))
        return self._hosts[-1]

    def close(self) -> None:
        for host in self._hosts:
            host.dismiss()
        for thread in self._threads:
            thread.join()
        for host in self._hosts:
            host.finish()
        self._scratch.cleanup()
