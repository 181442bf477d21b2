"""A program's `on_open` and `on_close`. Each process calls them once, around its work on a run."""

import logging

from sitecomb.engine.retries import explain
from sitecomb.model.errors import SitecombError
from sitecomb.spiders.handling.functions import result_of
from sitecomb.spiders.handling.hooks import UserHooks
from sitecomb.store.summary import Summary

log = logging.getLogger("sitecomb")


async def call_on_open(hooks: UserHooks) -> None:
    """Call `on_open`. Raises SitecombError if it fails, since handlers may rely on what it sets up."""
    for function in hooks.on_open:
        try:
            await result_of(function)
        except Exception as error:
            raise SitecombError(f"on_open failed: {explain(error).rstrip()}") from error


async def call_on_close(hooks: UserHooks, summary: Summary) -> None:
    """Call `on_close`. An error in it becomes a problem of the summary, and what the run has stored stays."""
    for function in hooks.on_close:
        try:
            await result_of(function, summary)
        except Exception as error:
            explanation = explain(error).rstrip()
            log.error("on_close failed: %s", explanation)
            summary.problems.append(f"on_close failed: {explanation.splitlines()[0]}")
