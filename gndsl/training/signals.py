"""Turns Ctrl-C and SIGTERM into a request to stop, so that no update is left half done."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

PATIENCE_SECONDS = 2.0


class AbandonedError(BaseException):
    """A request to stop has cut some work short."""


class StopRequests:
    def __init__(self) -> None:
        self.received: int | None = None
        self._before: dict[int, Any] = {}
        self._at_once = self._impatient = False
        self._timer: threading.Timer | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        """A second signal interrupts as usual, which gets out of a simulator that hangs."""
        numbers = (signal.SIGINT, signal.SIGTERM)
        # Only the main thread may listen, and a program's own handlers stay in charge.
        usual = (signal.default_int_handler, signal.SIG_DFL)
        main = threading.current_thread() is threading.main_thread()
        self._before = {
            n: signal.getsignal(n) for n in numbers if main and signal.getsignal(n) in usual
        }
        self._listen()
        try:
            yield
        finally:
            for number, handler in self._before.items():
                signal.signal(number, handler)

    def _listen(self) -> None:
        for number in self._before:
            signal.signal(number, self._receive)

    @contextmanager
    def interruptible(self) -> Iterator[None]:
        """Work that the first signal ends, or prevents, by raising `AbandonedError`."""
        self._at_once = True
        try:
            if self.received:
                raise AbandonedError
            yield
        finally:
            self._at_once = False

    @contextmanager
    def impatiently(self) -> Iterator[None]:
        """Work before which nothing can be saved. A signal waits a little, then acts as usual."""
        self._impatient = True
        try:
            yield
        finally:
            self._impatient = False
            if self._timer:
                self._timer.cancel()
                self._listen()

    def _receive(self, number: int, _frame: Any) -> None:
        if self.received:
            raise KeyboardInterrupt
        self.received = number
        if self._at_once:
            raise AbandonedError
        if self._impatient:
            signal.signal(number, self._before[number])
            self._timer = threading.Timer(PATIENCE_SECONDS, os.kill, (os.getpid(), number))
            self._timer.start()
