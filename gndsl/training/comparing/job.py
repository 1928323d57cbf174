"""One run of a comparison. It needs none of the driver's files, and sends its own back."""

import logging
import pickle
import sys
import tempfile
import traceback
from collections.abc import Mapping
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any, NamedTuple, Self

import cloudpickle  # type: ignore[import-untyped]
import gymnasium

from gndsl.files import write_files
from gndsl.runs.folder import CHECKPOINT
from gndsl.training.comparing.result import RESULT_FILE, Result
from gndsl.training.start import train
from gndsl_compiler.errors import GndslError
from gndsl_compiler.model import GoalNet

MOST_WARNINGS = 1000


class Parcel(NamedTuple):
    """A run folder's files by their paths inside it, or else why there are none."""

    files: Mapping[str, bytes] = {}
    error: str | None = None
    died: bool = False
    """Whether the process ended without a word, in which case another try may work."""


class Luggage(NamedTuple):
    """What all the runs of a comparison need, in a form that can go to another machine."""

    modules: dict[str, bytes]
    packed: bytes

    @classmethod
    def pack(cls, net: GoalNet, env: object, options: Mapping[str, Any]) -> Self:
        """Call it once the environment has been made, so that the user's modules are loaded."""
        # The user's script may have registered the environment.
        spec = gymnasium.registry.get(env) if isinstance(env, str) else None
        try:
            return cls(_modules_here(), cloudpickle.dumps((net, spec, options)))
        except Exception as error:  # an object's own `__reduce__` may raise anything
            raise GndslError(
                f"Each run has its own process, and the environment cannot be pickled ({error})."
            ) from error

    def unpack(self, folder: Path) -> tuple[GoalNet, dict[str, Any]]:
        write_files(folder, self.modules)
        sys.path.append(str(folder))  # last: an original, which may read files beside it, wins
        net, spec, options = pickle.loads(self.packed)
        if spec:
            gymnasium.registry.setdefault(spec.id, spec)
        return net, options


class Job(NamedTuple):
    luggage: Luggage
    setup: str
    agent: str
    seed: int
    episodes: int

    def __str__(self) -> str:
        return f"{self.agent}, seed {self.seed}"


def perform(job: Job) -> Parcel:
    """Train and evaluate. It changes the process's state, so give each job a new process."""
    try:
        with tempfile.TemporaryDirectory(prefix="gndsl-") as scratch:
            out = Path(scratch, "run")
            result = _train_and_evaluate(job, Path(scratch, "modules"), out)
            found = filter(Path.is_file, out.rglob("*"))
            files = {file.relative_to(out).as_posix(): file.read_bytes() for file in found}
    except GndslError as error:
        return Parcel(error=str(error))
    except Exception:  # the user's environment may raise anything
        return Parcel(error=traceback.format_exc().rstrip())
    return Parcel(files | {RESULT_FILE: f"{result.model_dump_json(indent=2)}\n".encode()})


def _train_and_evaluate(job: Job, modules: Path, out: Path) -> Result:
    warnings = BufferingHandler(MOST_WARNINGS)
    logging.getLogger("gndsl").addHandler(warnings)
    net, options = job.luggage.unpack(modules)
    run = train(net, agent=job.agent, seed=job.seed, out=out, **options)
    status = run.status
    assert status and status.stop
    (out / CHECKPOINT).unlink()  # it holds all of replay, and a comparison never resumes a run
    warned = [record.getMessage() for record in warnings.buffer]
    return Result(
        setup=job.setup,
        agent=job.agent,
        seed=job.seed,
        frames=status.frames,
        seconds=status.seconds,
        stop=status.stop,
        evaluation=run.evaluate(episodes=job.episodes),
        problems=list(
            dict.fromkeys([*status.diagnosis.problems(run.folder.trained_plan), *warned])
        ),
    )


def _modules_here() -> dict[str, bytes]:
    """The user's own Python files that have been imported from the current folder."""
    here, found = Path.cwd(), {}
    for name, module in list(sys.modules.items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        stem = name.replace(".", "/")
        if isinstance(file, str) and name.partition(".")[0] not in ("gndsl", "__main__"):
            for relative in (f"{stem}.py", f"{stem}/__init__.py"):
                if file == str(here / relative):
                    found[relative] = Path(file).read_bytes()
    return found
