"""What every benchmark shares: its options, its saved results and its verdicts."""

import argparse
import hashlib
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote

RESULTS = Path(__file__).parent / "results"


def commit() -> str | None:
    """The commit of the gndsl being measured, and a digest of any edits to its code since."""
    root = Path(find_spec("gndsl").origin).parents[1]

    def git(*arguments: str) -> bytes:
        return subprocess.run(["git", *arguments], cwd=root, check=True, capture_output=True).stdout

    try:
        git("ls-files", "--error-unmatch", "gndsl/__init__.py")
        head = git("rev-parse", "--short=12", "HEAD").decode().strip()
        edits = git("diff", "HEAD", "--", "*.py", "*.gnet", "*.lark")
    except (OSError, subprocess.CalledProcessError):
        return None
    return f"{head}+{hashlib.sha256(edits).hexdigest()[:8]}" if edits else head


class Bench:
    """Saves each measurement as it is made, so a stopped benchmark goes on where it was.

    Each has a file of its own, so processes may share a benchmark out with `--only`.
    """

    def __init__(self, name: str, description: str | None, **own_options: dict[str, Any]) -> None:
        parser = argparse.ArgumentParser(description=description)
        add = parser.add_argument
        add("--quick", action="store_true", help="small inputs, no verdicts")
        add("--fresh", action="store_true", help="measure again what is saved")
        add("--stale", action="store_true", help="accept what was saved at another commit")
        add("--results", type=Path, default=RESULTS, help="where to save measurements")
        add("--seeds", type=_positive, metavar="N", help="training seeds for each figure")
        add(
            "--only", action="append", metavar="TEXT", help="just the parts with this in their name"
        )
        for option, how in own_options.items():
            add(f"--{option}", **how)
        self.options = parser.parse_args()
        self.quick: bool = self.options.quick
        self.commit = commit()
        self._folder: Path = self.options.results / f"{name}{'-quick' if self.quick else ''}"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._known: dict[str, Any] = {}
        self._reused: list[str | None] = []
        self._parts: dict[str, bool] = {}
        self._missed = 0
        print(f"{name} at commit {self.commit or 'unknown'}", flush=True)

    def seeds(self, usual: int) -> range:
        return range(self.options.seeds or (1 if self.quick else usual))

    def wants(self, part: str) -> bool:
        """Whether `--only` leaves this part in."""
        self._parts[part] = any(text in part for text in self.options.only or [""])
        return self._parts[part]

    def wanted(self, parts: Iterable[str]) -> list[str]:
        return list(filter(self.wants, parts))

    def measure(self, key: str, take: Callable[[], Any]) -> Any:
        """Return the saved measurement `key`, or take it and save it. It must fit in JSON."""
        if key in self._known:
            return self._known[key]
        file = self._folder / f"{quote(key, safe=' ,')}.json"
        saved = json.loads(file.read_text()) if file.exists() and not self.options.fresh else None
        if saved and (self.options.stale or (self.commit and saved["commit"] == self.commit)):
            self._reused.append(saved["commit"])
        else:
            saved = {"commit": self.commit, "value": take()}
            partial = file.with_suffix(f".{os.getpid()}.partial")
            partial.write_text(json.dumps(saved, indent=1))
            partial.replace(file)
        self._known[key] = saved["value"]
        return saved["value"]

    def report(
        self, what: str, value: float, *, least: float | None = None, most: float | None = None
    ) -> None:
        """Print a figure, and judge it if it has a target."""
        line = f"{what:<62} {value:>10.4g}"
        if not self.quick and (least is not None or most is not None):
            met = (least is None or value >= least) and (most is None or value <= most)
            self._missed += not met
            target = f">= {least:g}" if least is not None else f"<= {most:g}"
            line += f"  {target:<9} {'met' if met else 'MISSED'}"
        print(line, flush=True)

    def finish(self) -> None:
        if self.options.only and not any(self._parts.values()):
            sys.exit(f"--only matches no part. The parts are: {'; '.join(self._parts) or 'none'}.")
        if self._reused:
            commits = ", ".join(sorted({one or "unknown" for one in self._reused}))
            print(
                f"Used {len(self._reused)} measurements saved at {commits}; --fresh takes new ones."
            )
        sys.exit(1 if self._missed else 0)


def _positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def time_command(arguments: Sequence[str | Path], *, status: int = 0, repeats: int = 5) -> float:
    """Median seconds for a whole `gndsl` process, which must exit with `status`."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        done = subprocess.run([sys.executable, "-m", "gndsl", *arguments], capture_output=True)
        seconds.append(time.perf_counter() - began)
        if done.returncode != status:
            raise RuntimeError(f"exit status {done.returncode}: {done.stderr.decode()}")
    return sorted(seconds)[repeats // 2]
