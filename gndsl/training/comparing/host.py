"""The process at the other end of a local pool's pipes.

Importing torch takes longer than many runs do. So on Linux it imports once and forks for each job,
and answers with that process's exit status. Elsewhere a fork is unsafe or missing: it does one job
itself, and ends.
"""

import _thread
import os
import pickle
import sys
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING

from gndsl.startup import lasting_imports

if TYPE_CHECKING:
    from gndsl.training.comparing.job import Job

ANSWER = b"gndsl exit "
FORKS = sys.platform == "linux"


def main() -> None:
    # The pipes move aside, so that an environment may read its input, and print.
    with os.fdopen(os.dup(0), "rb") as pipe, os.fdopen(os.dup(1), "wb", 0) as answers:
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        with lasting_imports():
            import gndsl.training.comparing.job  # noqa: F401
        with suppress(EOFError, pickle.UnpicklingError, BrokenPipeError):  # the driver has gone
            while True:
                job, reply = pickle.load(pipe)
                if not FORKS or not (child := os.fork()):
                    answers.close()
                    return _work(job, reply, pipe)
                status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
                answers.write(b"\n%s%d\n" % (ANSWER, status))


def _work(job: "Job", reply: Path, orders: IO[bytes]) -> None:
    import numpy as np
    import torch

    from gndsl.training.comparing.job import perform
    from gndsl.worlds.worker import GRACE_SECONDS

    # An environment that draws from a global generator must not repeat the last job's numbers.
    np.random.seed()
    torch.default_generator.seed()
    # What a killed run leaves behind goes with the pool's scratch folder.
    os.environ["TMPDIR"] = tempfile.tempdir = str(reply.parent)
    pipe = os.dup(orders.fileno())

    def end_with_the_driver() -> None:
        os.read(pipe, 1)  # no order comes before this job has ended
        _thread.interrupt_main()  # lets the run close its simulators
        time.sleep(GRACE_SECONDS)
        os._exit(1)

    threading.Thread(target=end_with_the_driver, daemon=True).start()
    with suppress(KeyboardInterrupt, FileNotFoundError):
        reply.write_bytes(pickle.dumps(perform(job)))
