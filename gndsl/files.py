"""Writes files whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

SCRATCH = ".gndsl-"


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A temporary folder whose files get the rights of any other new file in `folder`.

    On Windows those made under `tempfile.mkdtemp` stay their owner's alone, even once moved out.
    """
    scratch = folder / f"{SCRATCH}{uuid.uuid4().hex[:12]}"
    scratch.mkdir()
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


@contextmanager
def replacing(path: Path, durable: bool = False) -> Iterator[Path]:
    """Gives a file to write, which then takes the place of `path`.

    If `durable`, it first reaches the disk, so that not even a power cut loses both versions.
    """
    with scratch_in(path.parent) as folder:
        partial = folder / path.name
        partial.touch()
        mode = (path if path.exists() else partial).stat().st_mode
        yield partial
        if durable:
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.chmod(mode)
        partial.replace(path)


def replace_file(path: Path, data: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(data)


def write_files(scratch: Path, files: Mapping[str, bytes]) -> None:
    """Fill a folder that nobody reads yet."""
    for name, data in files.items():
        (scratch / name).parent.mkdir(parents=True, exist_ok=True)
        (scratch / name).write_bytes(data)


def path_text(path: str | os.PathLike[str]) -> str:
    """As text that a UTF-8 file can hold, which not every name is."""
    return os.fsencode(path).decode(errors="replace")


def is_marked(file: Path, mark: str) -> bool:
    """Whether it is a plain file with this near its start, as those that gndsl writes have."""
    if not file.is_file():
        return False
    with file.open("rb") as stream:
        return mark.encode() in stream.read(256)


def sweep(folder: Path) -> None:
    """Remove what a killed writer left behind. Nobody else may be writing in the folder."""
    for scratch in folder.glob(f"{SCRATCH}*"):
        shutil.rmtree(scratch, ignore_errors=True)
