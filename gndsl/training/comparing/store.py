"""A comparison's folder: `compare.json`, and a run folder `AGENT/seed-N` for each finished run."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gndsl.files import SCRATCH, replace_file, scratch_in, write_files
from gndsl.runs.fingerprints import describe, digest
from gndsl.runs.storage import reading
from gndsl.training.comparing.failure import FAILURES, Failure, read_failures
from gndsl.training.comparing.result import RESULT_FILE, Result, read_result
from gndsl_compiler.errors import GndslError

SETUP_FILE = "compare.json"
DIGESTS = {
    "spec": "the spec differs",
    "interface": "the actions or the observation differ",
    "files": "a file that the environment reads differs",
}


def runs_in(path: Path) -> list[Path]:
    found = (file.parent for file in path.glob(f"*/seed-*/{RESULT_FILE}"))
    return sorted(found, key=lambda run: (run.parent.name, len(run.name), run.name))


def is_comparison(path: Path) -> bool:
    return (path / SETUP_FILE).is_file() or bool(read_failures(path))


def failures_in(path: Path) -> list[Failure]:
    """The last failure of each run that has not finished since, with the folder's own options."""
    failures, results = read_failures(path), filter(None, map(read_result, runs_in(path)))
    finished = {(result.agent, result.seed): result.setup for result in results}
    setups = set(finished.values()) or {failure.setup for failure in failures[-1:]}
    last = {(one.agent, one.seed): one for one in failures if one.setup in setups}
    return [last[run] for run in sorted(last) if run not in finished]


def given_to(run: Path) -> tuple[Any, dict[str, Any]]:
    """The `env` and `env_args` of a run's comparison, or None and none if it has been moved."""
    file = run.absolute().parent.parent / SETUP_FILE
    if not file.is_file():
        return None, {}
    with reading(file):
        setup = json.loads(file.read_bytes())
        return setup["env"], dict(setup["env_args"])


def _is_ours(entry: Path) -> bool:
    failures = entry.name == FAILURES and read_failures(entry.parent)
    return entry.name.startswith(SCRATCH) or bool(failures)


class Store:
    """Nothing here deletes or replaces a file. A run appears whole, or not at all."""

    def __init__(self, path: Path, setup: Mapping[str, Any]) -> None:
        """Only checks that `path` is free, or holds a comparison made in the same way."""
        self.path = path
        self._text = json.dumps(describe(setup), indent=2, sort_keys=True) + "\n"
        self.setup = digest(self._text)
        if (path / SETUP_FILE).is_file():
            self._check_same(path / SETUP_FILE)
        elif path.exists() and not (path.is_dir() and all(map(_is_ours, path.iterdir()))):
            raise GndslError(
                f"{path} already exists and is not a comparison. Choose a new or empty folder."
            )

    def _check_same(self, file: Path) -> None:
        try:
            old, new = dict(json.loads(file.read_bytes())), json.loads(self._text)
        except (ValueError, TypeError) as error:
            raise GndslError(f"{file} is damaged: {error}.") from error
        changes = [
            f"  {DIGESTS[name]}"
            if name in DIGESTS
            else f"  {name} was {json.dumps(old.get(name))}, and is now {json.dumps(value)}"
            for name, value in new.items()
            if json.dumps(old.get(name)) != json.dumps(value)
        ]
        if changes:
            opening = f"{self.path} holds a comparison made with another spec or other options:"
            raise GndslError("\n".join([opening, *changes, "Choose another folder with --out."]))

    def run(self, agent: str, seed: int) -> Path:
        return self.path / agent / f"seed-{seed}"

    def finished(self, agent: str, seed: int) -> Result | None:
        run = self.run(agent, seed)
        if not run.exists():
            return None
        result = read_result(run)
        if result is None or (result.setup, result.agent, result.seed) != (self.setup, agent, seed):
            raise GndslError(f"{run} is not a finished run of this comparison. Move it away.")
        return result

    def keep(self, agent: str, seed: int, files: Mapping[str, bytes]) -> Result:
        # The setup is fixed by the first run to finish, so a failed start can be put right.
        self.path.mkdir(parents=True, exist_ok=True)
        if (self.path / SETUP_FILE).exists():
            self._check_same(self.path / SETUP_FILE)
        else:
            replace_file(self.path / SETUP_FILE, self._text.encode())
        if earlier := self.finished(agent, seed):  # by another driver, at the same time
            return earlier
        run = self.run(agent, seed)
        run.parent.mkdir(exist_ok=True)
        with scratch_in(run.parent) as folder:
            write_files(folder / "run", files)
            (folder / "run").rename(run)
        return Result.model_validate_json(files[RESULT_FILE])
