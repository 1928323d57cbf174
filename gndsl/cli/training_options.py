"""The options of every command that trains."""

import math
import tomllib
from pathlib import Path
from typing import Any

import click

from gndsl.cli.env_options import Command, env_options
from gndsl_compiler.errors import GndslError


class _Count(click.ParamType[int]):
    name = "integer"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> int:
        """Takes 200000, 200_000 and 2e5."""
        number = click.FloatRange(1, math.inf, max_open=True).convert(value, param, ctx)
        if not float(number).is_integer():
            self.fail(f"{value} is not a whole number.", param, ctx)
        return int(number)


def training_options(command: Command) -> Command:
    """Adds parameters named as `gndsl.train`'s are, and the three that `read_settings` takes."""
    options = [
        env_options,
        click.option(
            "--obs",
            type=click.Choice(["state", "pixels", "partial"]),
            default="state",
            show_default=True,
            help="What the agent sees. With partial, the level's own view and no feature.",
        ),
        click.option("--preset", type=click.Choice(["paper"]), help="Use the paper's settings."),
        click.option("--config", type=click.Path(path_type=Path), help="A TOML file of settings."),
        click.option(
            "--seed",
            type=click.IntRange(0),
            default=0,
            show_default=True,
            help="Seeds the agent and its training episodes.",
        ),
        click.option(
            "--frames", type=_Count(), help="Stop after this many environment steps in all."
        ),
        click.option(
            "--seconds",
            type=click.FloatRange(0, min_open=True),
            help="Stop this long after the first frame, evaluations included.",
        ),
        click.option(
            "--device", help="cpu, cuda or cuda:N. [default: CUDA for images, if there is one]"
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command


def read_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Takes `config`, `preset` and `device` out of `options`. The last two override the file."""
    from gndsl.agents.settings import make_settings

    config = options.pop("config")
    settings = _read_toml(config) if config else {}
    make_settings(settings, str(config))
    for name in ("preset", "device"):
        if value := options.pop(name):
            make_settings({name: value}, f"--{name}")
            settings[name] = value
    return settings


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise GndslError(f"{path}: this is not UTF-8 text. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise GndslError(f"{path}: this is not TOML: {error}.") from error
