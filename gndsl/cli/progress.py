"""Shows a training's progress on standard error."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from gndsl.training.status import Status

MOST_GOALS = 12
SECONDS_BETWEEN_LINES = 2.0
QUIET_SECONDS = 1.5


@contextmanager
def show_progress(frames: int | None, seconds: float | None) -> Iterator[Callable[[Status], None]]:
    """Live bars on a terminal; elsewhere, a line now and then."""
    console = Console(stderr=True, highlight=False, markup=False)
    news = "0 frames; starting the environment and measuring it"
    waiting = threading.Timer(QUIET_SECONDS, console.print, [news])
    with _display(console, frames, seconds) as display:

        def show(status: Status) -> None:
            waiting.cancel()
            display(status)

        waiting.start()
        try:
            yield show
        finally:
            waiting.cancel()


@contextmanager
def _display(
    console: Console, frames: int | None, seconds: float | None
) -> Iterator[Callable[[Status], None]]:
    if console.is_terminal:
        with Live(console=console, auto_refresh=False, redirect_stdout=False) as live:
            yield lambda status: live.update(_bars(status, frames, seconds), refresh=True)
        return
    next_line = 0.0

    def write_line(status: Status) -> None:
        nonlocal next_line
        if status.seconds >= next_line or status.stop:
            next_line = status.seconds + max(SECONDS_BETWEEN_LINES, status.seconds / 10)
            goals = ", ".join(f"{name} {_percent(rate)}" for name, rate in _goals(status))
            console.print(f"{_headline(status)}; {goals}", soft_wrap=True)

    yield write_line


def _bars(status: Status, frames: int | None, seconds: float | None) -> Group:
    shares = [status.frames / frames if frames else 0, status.seconds / seconds if seconds else 0]
    total = 1 if frames or seconds or status.stop else None
    done = 1 if status.stop else max(shares)
    table = Table.grid(padding=(0, 2))
    table.add_row("Training", ProgressBar(total, done, width=30), "")
    for name, rate in _goals(status):
        bar = ProgressBar(1, 0 if math.isnan(rate) else rate, width=30, complete_style="green")
        table.add_row(Text(f"  {name}"), bar, _percent(rate))
    return Group(table, Text(_headline(status)))


def _headline(status: Status) -> str:
    line = f"{status.frames:,} frames, {status.seconds:.1f} s"
    if status.best:
        line += f"; best: success {status.best.success:.0%}, return {status.best.mean_return:.3g}"
    if status.diagnosis.stuck:
        line += f"; stuck on {status.diagnosis.stuck}"
    return line


def _goals(status: Status) -> list[tuple[str, float]]:
    """In the spec's order. Of too many to show, those that fail most."""
    rates = status.goals
    worst = sorted(rates, key=lambda name: 2 if math.isnan(rates[name]) else rates[name])
    shown = set(worst[:MOST_GOALS])
    return [(name, rate) for name, rate in rates.items() if name in shown]


def _percent(rate: float) -> str:
    return "-" if math.isnan(rate) else f"{rate:.0%}"
