"""One Unity process behind AI2-THOR's `Controller`, which must never be left to block."""

import os
import signal
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from types import ModuleType
from typing import Any

from gndsl.extras import needing
from gndsl_compiler.errors import GndslError

_WATCH_SECONDS = 0.05


class UnityLostError(Exception):
    """The process crashed or hung, and has been stopped."""


def import_ai2thor() -> ModuleType:
    with needing("thor", "ai2thor"):
        import ai2thor.controller
        import ai2thor.platform
    module: ModuleType = ai2thor
    return module


@cache
def _controller_class() -> Any:
    class Controller(import_ai2thor().controller.Controller):  # type: ignore[misc]
        def unity_command(self, width: int, height: int, headless: bool) -> Any:
            # It takes a GPU from CUDA_VISIBLE_DEVICES, and looks for it with `vulkaninfo`.
            if headless:
                self.gpu_device = None
            return super().unity_command(width, height, headless)

    return Controller


class Unity:
    """`settings` are the arguments of `Controller`, with both of its time-outs."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        cls = _controller_class()
        # The watcher needs the object while its constructor is still waiting for Unity.
        self._controller: Any = cls.__new__(cls)
        self._stopped = threading.Event()
        patience = settings["server_start_timeout"]
        threading.Thread(target=self._watch, args=(patience,), daemon=True).start()
        self._call(lambda: self._controller.__init__(**settings))

    def reset(self, scene: str) -> Any:
        return self._call(lambda: self._controller.reset(scene=scene))

    def step(self, action: str, **arguments: Any) -> Any:
        return self._call(lambda: self._controller.step(action=action, **arguments))

    def _call(self, function: Callable[[], Any]) -> Any:
        try:
            return function()
        except Exception as error:  # ai2thor raises plain `Exception` too
            process = self._process()
            status = process and process.poll()
            self.stop()
            cause = " ".join(str(error).split()) or type(error).__name__
            if process is None:
                if isinstance(error, TypeError):  # how the controller fails on finding no display
                    cause += ". Images need `x_display`, or `platform=CloudRendering`."
                raise GndslError(f"AI2-THOR did not start: {cause}") from error
            if status is None and isinstance(error, ValueError):
                raise GndslError(f"AI2-THOR refused a request: {cause}") from error
            # The controller and the watcher kill a process that does not answer in time.
            hung = status in (None, -signal.SIGKILL)
            raise UnityLostError(
                f"it stopped answering ({cause})" if hung else f"it exited with status {status}"
            ) from error
        except BaseException:
            self.stop()
            raise

    def _process(self) -> Any:
        server = getattr(self._controller, "server", None)
        return server and server.unity_proc

    def _watch(self, patience: float) -> None:
        """Wake the controller when Unity is gone.

        It opens its two named pipes with no time-out, and spins on a closed one until its time-out.
        """
        deadline = None
        while not self._stopped.wait(_WATCH_SECONDS):
            process = self._process()
            if process is None:  # the build may still be downloading
                continue
            server = self._controller.server
            deadline = deadline or time.monotonic() + patience
            if server.client_pipe is None and time.monotonic() > deadline:
                process.kill()
            if process.poll() is not None:
                for path in (server.server_pipe_path, server.client_pipe_path):
                    with suppress(OSError):
                        os.close(os.open(path, os.O_RDWR | os.O_NONBLOCK))
                if server.server_pipe:
                    server.server_pipe.close()

    def stop(self) -> None:
        self._stopped.set()
        if process := self._process():
            process.kill()
            process.wait()
            # Closing a pipe that holds an unsent request fails, but does close it.
            with suppress(OSError):
                self._controller.server.stop()
            self._controller.stop()
            self._controller.server.tmp_dir.cleanup()
