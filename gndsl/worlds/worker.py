"""A process that runs some lanes of a world. `workers` starts it and talks to it.

It is a plain subprocess, since `multiprocessing` would run the user's main script again.
"""

import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from queue import SimpleQueue
from typing import IO, Any, NamedTuple

import cloudpickle  # type: ignore[import-untyped]
import gymnasium

from gndsl.worlds.miniworld.headless import import_miniworld
from gndsl_compiler.errors import GndslError

GRACE_SECONDS = 5.0
"""How long a worker may take to close its environments."""


class Setup(NamedTuple):
    """What a worker needs to make the environments that its parent would have made."""

    uses_miniworld: bool
    specs: dict[str, bytes]  # Gymnasium's registry, to which the parent's script may have added
    served: bytes  # makes the object whose methods the orders name; it has a `close`


class Failure(NamedTuple):
    """An exception on its way to the parent."""

    packed: bytes
    trace: str

    @classmethod
    def of(cls, error: BaseException) -> "Failure":
        trace = "".join(traceback.format_exception(error))
        for form in (error, _Unconstructed(error)):
            with suppress(Exception):
                packed = cloudpickle.dumps(form)
                if str(pickle.loads(packed)) == str(error):
                    return cls(packed, trace)
        return cls(pickle.dumps(RuntimeError(f"{type(error).__name__}: {error}")), trace)

    def error(self) -> BaseException:
        error: BaseException = pickle.loads(self.packed)
        if not isinstance(error, GndslError):
            error.add_note(f"In the worker process:\n{self.trace}")
        return error


class _Unconstructed(NamedTuple):
    """Pickles an exception whose constructor does not take its own `args`."""

    error: BaseException

    def __reduce__(self) -> Any:
        return _allocate, (type(self.error), self.error.args), vars(self.error)


def _allocate(cls: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    return cls.__new__(cls, *args)


def post(pipe: IO[bytes], message: object) -> None:
    # One write, so that Ctrl-C cannot leave half a message in the pipe.
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def collect(pipe: IO[bytes], inbox: SimpleQueue[Any]) -> None:
    """Move messages to `inbox`, and then None once the other side has gone."""
    try:
        with pipe, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                inbox.put(pickle.load(pipe))
    finally:
        inbox.put(None)


def kill_group(worker: int) -> None:
    """End a worker and the simulators that it started. It leads their process group."""
    if sys.platform != "win32":
        with suppress(OSError):  # none is left
            os.killpg(worker, signal.SIGKILL)


def _open(setup: Setup) -> Any:
    if setup.uses_miniworld:
        import_miniworld(draw=False)
    served = pickle.loads(setup.served)  # its imports may register environments themselves
    for name, spec in setup.specs.items():
        if name not in gymnasium.registry:
            with suppress(Exception):  # one that cannot be loaded matters only if it is made
                gymnasium.registry[name] = pickle.loads(spec)
    return served()


class _DismissedError(BaseException):
    pass


class _Server:
    def __init__(self) -> None:
        self._busy = False

    def abandon(self, *_: object) -> None:
        """Cuts short a slow call whose result nobody waits for."""
        if self._busy:
            raise _DismissedError

    def serve(self, inbox: SimpleQueue[Any], replies: IO[bytes]) -> None:
        setup, served = inbox.get(), None
        if setup is None:
            return
        try:
            for ticket, method, arguments in iter(inbox.get, None):
                self._busy = True
                try:
                    served = served or _open(setup)
                    result = getattr(served, method)(*arguments)
                except Exception as error:
                    result = Failure.of(error)
                finally:
                    self._busy = False
                post(replies, (ticket, result))
        finally:
            if served:
                served.close()


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The pipes move aside, so that what an environment prints or reads cannot disturb them.
    orders, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    inbox: SimpleQueue[Any] = SimpleQueue()
    server, main_thread = _Server(), threading.get_ident()
    if sys.platform != "win32":
        signal.signal(signal.SIGUSR1, server.abandon)

    def listen() -> None:
        collect(orders, inbox)
        if sys.platform != "win32":
            signal.pthread_kill(main_thread, signal.SIGUSR1)
        # The parent has gone, and a simulator that hangs must not keep this process alive.
        time.sleep(GRACE_SECONDS)
        kill_group(os.getpid())
        os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    try:
        with suppress(BrokenPipeError), replies:
            server.serve(inbox, replies)
    except _DismissedError:
        kill_group(os.getpid())  # the call may have left a simulator half started
