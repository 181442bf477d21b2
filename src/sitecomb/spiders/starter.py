"""The file that `sitecomb new` writes."""

import json
import keyword
import re
from pathlib import Path

from sitecomb.model.addresses import parse_address
from sitecomb.model.errors import UsageError
from sitecomb.model.urls import hostname_of, is_loopback, without_tls

_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,80}", re.ASCII)
_TEMPLATE = """from sitecomb import Spider, schedule


class {class_name}(Spider):
    project = "{project}"
    keep_runs = 100  # older runs lose their pages, and keep what they saved

    @schedule.cron("0 * * * *")
    def start(self, ctx):
        ctx.dispatch(self.index, {url})

    def index(self, ctx):
        # Narrow this to the links that you want. `sitecomb shell URL` lets you try selectors.
        ctx.enqueue_links("a[href]", handler=self.page)

    @schedule.age(days=7)
    def page(self, ctx):
        # With a key, an item replaces the one that an earlier run saved.
        ctx.save({{"url": ctx.url, "title": ctx.page.title}}, "pages", key="url")
"""


def write_starter(name: str, url: str) -> Path:
    """Write a spider that starts at `url` and is ready to run, as `sitecomb new` does. Return its path.

    `name` is the project's, perhaps after a folder: `spiders/news` writes spiders/news.py.
    Raises UsageError if that file exists.
    """
    given = Path(name.removesuffix(".py"))
    address = parse_address(url)
    if not _NAME.fullmatch(given.name) or "://" in name:
        raise UsageError(f"{name!r} cannot be a spider's name: use letters, digits, - and _, as in news")
    if address.headers:
        raise UsageError("a password does not belong in a spider's file: give it to `run` with --header")

    is_local = address.scheme_guessed and is_loopback(hostname_of(address.url))
    start = without_tls(address.url) if is_local else address.url
    source = _TEMPLATE.format(class_name=_class_name(given.name), project=given.name, url=json.dumps(start))

    path = given.with_name(f"{given.name}.py")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(source)
    except FileExistsError:
        raise UsageError(f"{path} exists already: choose another name") from None
    return path


def _class_name(project: str) -> str:
    name = "".join(word.capitalize() for word in re.split(r"[_.-]+", project))
    is_usable = name.isidentifier() and not keyword.iskeyword(name) and name != "Spider"
    return name if is_usable else f"Site{name}"
