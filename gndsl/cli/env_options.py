"""The options of every command that makes an environment."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

_PYTHON_WORDS = {"True": True, "False": False, "None": None}


def _arguments(_context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]) -> Any:
    arguments = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        if not equals or not key.strip().isidentifier():
            raise click.BadParameter(f"write KEY=VALUE, not {pair!r}")
        try:
            arguments[key.strip()] = json.loads(text)
        except ValueError:
            arguments[key.strip()] = _PYTHON_WORDS.get(text, text)
        except RecursionError:
            raise click.BadParameter(f"the value of {key} is nested too deeply") from None
    return arguments


def env_options(command: Command) -> Command:
    """Adds the parameters `env`, `env_args` and `labeller`."""
    options = [
        click.option("--env", metavar="ID", help="A bundled task, a Gymnasium id, or module:Id."),
        click.option(
            "--env-arg",
            "env_args",
            metavar="KEY=VALUE",
            multiple=True,
            callback=_arguments,
            help="An argument for the environment, over the spec's. VALUE is JSON, or else text.",
        ),
        click.option(
            "--labeller",
            metavar="MODULE:FUNCTION",
            help="A function of (env, obs, info) that returns more facts, as a dict.",
        ),
    ]
    for option in reversed(options):
        command = option(command)
    return command
