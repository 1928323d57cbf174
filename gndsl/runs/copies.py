"""The user's files that a run keeps a copy of, so that it needs nothing outside its folder."""

import hashlib
import os
import re
from itertools import count
from pathlib import Path

from gndsl.worlds.registry import TASKS, Source
from gndsl_compiler.model import GoalNet

# environment -> its argument that may name a JSON file
FILE_ARGS = dict.fromkeys(("kitchen", TASKS["kitchen"][0]), "plans")
NOT_FILES = ("unseen",)

_UNPORTABLE = re.compile(r'[<>:"\\|?*\x00-\x1f\ud800-\udfff]')


def spec_copies(net: GoalNet) -> dict[Path, str]:
    """Each file's text by its path in the run, the root file first. Imports work unchanged."""
    given = Path(next(iter(net.sources))).parent
    home = Path(os.path.normpath(given.absolute()))
    routes = {Path(file).relative_to(given): text for file, text in net.sources.items()}
    # An import may leave the folder and come back, so every folder on its way counts.
    passed = [os.path.normpath(home / folder) for route in routes for folder in route.parents]
    top = os.path.commonpath(passed)
    copies = {
        Path("spec", os.path.relpath(home / route, top)): text for route, text in routes.items()
    }
    root = next(iter(copies))
    if _UNPORTABLE.search(root.name):  # such as `<string>`, for a spec that was never a file
        names = (root.with_name(f"main{'_' * more}.gnet") for more in count())
        return {next(name for name in names if name not in copies): copies.pop(root)} | copies
    return copies


def data_files(source: Source) -> dict[str, Path]:
    """The files that a bundled environment reads, by the arguments that name them."""
    name = FILE_ARGS.get(source.env, "") if isinstance(source.env, str) else ""
    value = source.args.get(name)
    if not isinstance(value, str | os.PathLike) or value in NOT_FILES:
        return {}
    file = Path(value).expanduser()
    return {name: file} if file.is_file() else {}


def data_digests(source: Source) -> dict[str, str]:
    digests = {}
    for name, file in data_files(source).items():
        with file.open("rb") as stream:
            digests[name] = hashlib.file_digest(stream, "sha256").hexdigest()[:16]
    return digests


def data_copy(name: str) -> Path:
    return Path("data", f"{name}.json")
