"""Giving commands the settings of a `sitecomb.toml`, wherever the user has typed nothing."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from sitecomb.cli import terminal
from sitecomb.model.errors import UsageError

if TYPE_CHECKING:
    from sitecomb.reports.project_file import ProjectFile

FILE_NAME = "sitecomb.toml"

_KEY_OF = {"outputs": "reports", "urls": "site"}  # where a command's argument has another name than its key
_LOGINS = ("auth", "bearer")
_OF_THE_SITES_AUDIT = ("project", "outputs", "baseline", "external", "resources", "checks", "all_files", "all_pages")

Command = Callable[..., Any]


def configured(command: Command) -> Command:
    """For a command that crawls a site: add `--config`, and fill in what the file says."""

    @click.option("--config", metavar="FILE", help=f"The project's settings, or none.  [default: {FILE_NAME}]")
    @wraps(command)
    def with_settings(config: str | None, **chosen: Any) -> Any:
        if file := _open(config):
            chosen = _merged(file, chosen, is_named=config is not None)
        if "site" in chosen and not (chosen["site"] or chosen.get("moves")):
            raise UsageError(f"name a URL or a folder, here or as the site in {FILE_NAME}")
        return command(**chosen)

    return with_settings


def with_storage(command: Command) -> Command:
    """For a command that reads a project: look for it in the storage that the file names."""

    @wraps(command)
    def with_setting(**chosen: Any) -> Any:
        if chosen["storage"] is None and (file := _open(None)):
            chosen |= file.values(["storage"])
        return command(**chosen)

    return with_setting


def _open(config: str | None) -> "ProjectFile | None":
    if config == "none" or (config is None and not Path(FILE_NAME).is_file()):
        return None
    from sitecomb.reports.project_file import ProjectFile  # most commands have no file

    return ProjectFile(config or FILE_NAME)


def _merged(file: "ProjectFile", chosen: dict[str, Any], is_named: bool) -> dict[str, Any]:
    """Flags win over the file. Only the ignored findings and the headers of both add up."""
    source = click.get_current_context().get_parameter_source
    typed = {name for name in chosen if source(name) is ParameterSource.COMMANDLINE}
    wanted = chosen.keys() - (typed - {"ignore", "headers"})
    if not typed.isdisjoint(_LOGINS) or "authorization" in chosen["headers"]:
        wanted -= set(_LOGINS)
    if chosen["proxy"]:  # it may come from --proxy-list
        wanted.discard("proxy")
    if "moves" in typed:
        wanted -= set(_OF_THE_SITES_AUDIT)
    if not (is_named or _applies(file, chosen)):  # its credentials must not go to another site
        terminal.say(f"{FILE_NAME} is not used, since it may be for another site. To use it: --config {FILE_NAME}")
        wanted &= {"storage"}

    names = {_KEY_OF.get(name, name): name for name in wanted}
    settings = {names[key]: value for key, value in file.values(names).items()}
    if "urls" in settings:
        settings["urls"] = () if typed & {"lists", "sitemaps"} else (settings["urls"],)
    if "ignore" in settings:
        settings["ignore"] += chosen["ignore"]
    if "headers" in settings:
        settings["headers"] = {name.lower(): text for name, text in settings["headers"].items()} | chosen["headers"]
    return chosen | settings


def _applies(file: "ProjectFile", chosen: dict[str, Any]) -> bool:
    """Whether the command is about the file's site. A list of URLs may be about any."""
    if chosen.get("moves") or chosen.get("lists"):
        return file.site is None
    site = chosen.get("site")
    if site and chosen.get("base_url") and Path(site).is_dir():
        site = chosen["base_url"]
    sites = [site] if site else chosen.get("urls") or chosen["sitemaps"]
    return all(map(file.is_for, sites))
