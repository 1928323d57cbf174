"""Reads and writes a run's files, and says which one is damaged or cannot be written."""

import logging
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open

from gndsl.checkpointable import Arrays
from gndsl.files import replace_file, replacing
from gndsl.runs import migrations
from gndsl.runs.manifest import FORMAT
from gndsl_compiler.errors import GndslError

log = logging.getLogger("gndsl")


@contextmanager
def reading(file: Path) -> Iterator[Path]:
    """Put the parsing of `file` inside this too."""
    if not file.is_file():
        raise GndslError(f"{file} is missing.")
    try:
        yield file
    except ValidationError as error:
        first = error.errors()[0]
        place = "".join(f"{part}: " for part in first["loc"])
        raise GndslError(f"{file} is damaged: {place}{first['msg']}.") from error
    except (ValueError, LookupError, TypeError, RecursionError, SafetensorError) as error:
        raise GndslError(f"{file} is damaged: {error}.") from error


@contextmanager
def writing(file: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, SafetensorError) as error:
        cause = getattr(error, "strerror", None) or error
        raise GndslError(f"Cannot write {file}: {cause}.") from error


def save_text(file: Path, text: str) -> None:
    with writing(file):
        replace_file(file, text.encode())


def save_text_or_beside(file: Path, text: str) -> None:
    """Windows cannot replace a file that a spreadsheet has open. The text then waits beside it."""
    pending = _pending(file)
    with writing(file):
        try:
            replace_file(file, text.encode())
            pending.unlink(missing_ok=True)
        except PermissionError:
            known = pending.exists()
            # If that is open too, the rows are still in the checkpoint, and in the next save.
            with suppress(PermissionError) if known else nullcontext():
                replace_file(pending, text.encode())
            if not known:
                log.warning("%s is in use, so its rows go to %s for now.", file, pending.name)


def newest(file: Path) -> Path:
    """Where `save_text_or_beside` last wrote."""
    return pending if (pending := _pending(file)).is_file() else file


def _pending(file: Path) -> Path:
    return file.with_suffix(f".pending{file.suffix}")


def save_arrays(file: Path, arrays: Arrays, durable: bool = False) -> None:
    dense = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    with writing(file), replacing(file, durable) as partial:
        # One entry, since safetensors writes several in an order that changes from run to run.
        safetensors.numpy.save_file(dense, partial, {"gndsl": f"{FORMAT} {_checksum(dense)}"})


def load_arrays(file: Path) -> Arrays:
    """Call it inside `reading`."""
    with safe_open(file, "numpy") as stored:
        arrays = {name: stored.get_tensor(name) for name in stored.keys()}  # noqa: SIM118
        notes = stored.metadata() or {}
    version, checksum = notes.get("gndsl", f"1 {notes.get('crc32')}").split()
    if checksum != _checksum(arrays):
        raise ValueError("its checksum does not match")
    return migrations.arrays(arrays, int(version))


def _checksum(arrays: Arrays) -> str:
    total = 0
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].reshape(-1).view(np.uint8).data, total)
    return f"{total:08x}"
