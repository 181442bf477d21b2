"""The `sitecomb` command, and how each kind of error ends it."""

import gc
import importlib
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

from sitecomb import system
from sitecomb.cli import terminal
from sitecomb.cli.losses import Losses
from sitecomb.model.errors import SitecombError, UsageError
from sitecomb.model.version import __version__
from sitecomb.processes.garbage import collecting_seldom

COMMANDS = (
    "crawl",
    "get",
    "urls",
    "robots",
    "sitemap",
    "audit",
    "diff",
    "why",
    "search",
    "new",
    "shell",
    "run",
    "schedule",
    "worker",
    "serve",
    "mcp",
    "export",
    "status",
    "retry",
    "prune",
)


class _Commands(click.Group):
    """Each command is a module, imported only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            if ctx.resilient_parsing:  # the shell is completing a word
                return None
            hint = f"sitecomb crawl {cmd_name}" if "." in cmd_name else f"one of {', '.join(COMMANDS)}"
            raise UsageError(f"there is no command {cmd_name!r}: try {hint}")

        command: click.Command = getattr(importlib.import_module(f"sitecomb.cli.{cmd_name}"), cmd_name)
        if ctx.resilient_parsing:
            _complete_texts_as_paths(command)
        return command


def _complete_texts_as_paths(command: click.Command) -> None:
    """Any text may be a path, and a shell that has our completion offers no files by itself."""
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = click.Path()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, message="sitecomb %(version)s")
def sitecomb() -> None:
    """Crawl a website once, politely and durably, and get every answer from that crawl."""


@collecting_seldom()
def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Run a command, and exit: with 0, 1 for a failure, 2 for a wrong argument, or 130 after Ctrl-C."""
    system.prepare_streams()
    terminal.show_log()
    losses = Losses()

    try:
        # On Windows, Click would expand a pattern such as `--download *.pdf` against the working folder.
        status = sitecomb.main(arguments, prog_name="sitecomb", standalone_mode=False, windows_expand_args=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = 2
    except click.ClickException as error:
        status = _fail(error.format_message(), 2)
    except SitecombError as error:
        status = _fail(str(error), 2 if isinstance(error, UsageError) else 1)
    except OSError as error:  # such as standard output on a full disk
        terminal.drop_output()
        status = _fail(f"{error.filename or 'cannot write the output'}: {error.strerror}", 1)
    except (click.Abort, KeyboardInterrupt):
        status = 130

    gc.freeze()  # or Python would search all objects for cycles on its way out
    sys.exit(status or losses.status)


def _fail(message: str, status: int) -> int:
    terminal.say(f"sitecomb: {message}")
    return status
