"""The `gndsl` command. Each subcommand is a module here, imported only when it runs."""

import importlib
from typing import Any

import click

from gndsl_compiler.collector import collection_paused
from gndsl_compiler.errors import GndslError

# name -> (module that defines `command`, summary)
COMMANDS = {
    "new": ("new", "Write a starter spec."),
    "lint": ("lint", "Find the mistakes in specs."),
    "fmt": ("fmt", "Format specs."),
    "test": ("test", "Run the scenarios in specs."),
    "compile": ("compile", "Compile a spec to a target."),
    "import": ("import_", "Turn another tool's file into a spec."),
    "trace": ("trace", "Step a spec through recorded feature values."),
    "diff": ("diff", "Say whether two specs behave alike."),
    "graph": ("graph", "Draw a spec or one of its targets."),
    "facts": ("facts", "List what a spec can read from an environment."),
    "train": ("train", "Train an agent."),
    "eval": ("eval", "Score a trained agent on unseen episodes."),
    "play": ("play", "Film an episode beside the net."),
    "compare": ("compare", "Train several agents with several seeds."),
    "report": ("report", "Write a web page about runs."),
    "refine": ("refine", "Say which candidates helped, and drop the rest."),
    "lsp": ("lsp", "Run the language server."),
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        with collection_paused():
            module = importlib.import_module(f"{__name__}.{COMMANDS[cmd_name][0]}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in COMMANDS.items()])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except GndslError as error:
            message = "\n".join([str(error), *getattr(error, "__notes__", ())])
        except BrokenPipeError:
            raise  # click ends quietly when the reader of stdout has gone
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            message = f"{place}{error.strerror or error}"
        from gndsl.cli.terminal import printable

        click.echo(printable(message), err=True)
        raise click.exceptions.Exit(1)


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="gndsl")
def main() -> None:
    """Check an agent's goals, compile them, and train the agent."""
