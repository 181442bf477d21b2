"""Calling a handler, and turning what it did into the outcome of its request."""

import asyncio
import time
import traceback
from pathlib import Path

from sitecomb.engine.link_filter import LinkFilter
from sitecomb.engine.plan import Effects, Follow, Handler
from sitecomb.engine.retries import next_try
from sitecomb.formats.page import Page
from sitecomb.model.errors import RequestError
from sitecomb.model.outcome import Outcome, StagedFile
from sitecomb.model.policy import Policy
from sitecomb.model.reasons import Reason
from sitecomb.model.request import State
from sitecomb.model.response import Response
from sitecomb.store.files import finish
from sitecomb.store.saved_files import SavedFiles

_PACKAGE = str(Path(__file__).parents[1])
_PLAIN = Policy()


class Handlers:
    def __init__(self, table: dict[str, Handler], gate: LinkFilter, files: SavedFiles, retries: int) -> None:
        self._table, self._gate, self._files, self._retries = table, gate, files, retries

    def __contains__(self, name: str) -> bool:
        return name in self._table

    def policy(self, name: str) -> Policy:
        return handler.policy if (handler := self._table.get(name)) else _PLAIN

    async def call(self, outcome: Outcome, response: Response | None, page: Page | None) -> list[Follow]:
        """Returns the links that it wants followed. With no response, it is called for a tick or a message."""
        lease = outcome.lease
        handler = self._table[lease.request.handler]
        try:
            effects = await handler.function(lease.request, response, page)
        except Exception as error:
            outcome.state, outcome.reason, outcome.detail = State.FAILED, Reason.HANDLER, explain(error)
            tab = response.tab if response else None
            if is_lost := bool(tab and (tab.is_broken or isinstance(error, RequestError))):  # it is not at fault
                outcome.reason = Reason.BROWSER
            may_retry = is_lost or handler.policy.retries_errors
            if may_retry and (wait := next_try(handler.policy, lease.attempts, self._retries)):
                outcome.state, outcome.due = State.DELAYED, time.time() + wait
            return []
        outcome.items, outcome.messages = effects.items, effects.messages
        outcome.notes += effects.notes
        if effects.requests:
            if response:
                self._gate.logins.note_form(lease.request, effects.requests)
            outcome.new_requests = [self._gate.dispatched(request) for request in effects.requests]
        if effects.files:
            self._files.check_folder()
            outcome.files = await asyncio.to_thread(stage, self._files, effects)
        return effects.follows


def stage(files: SavedFiles, effects: Effects) -> list[StagedFile]:
    staged = []
    for name, content in effects.files.items():
        with files.staging(name) as (file, out):
            out.write(content)
            finish(out)
        staged.append(file)
    return staged


def explain(error: BaseException) -> str:
    """One line that names the error, then its traceback from the first frame that is not ours."""
    said = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0][:300]}"
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(_PACKAGE):
        frames = frames.tb_next
    lines = traceback.format_exception(type(error), error, frames or error.__traceback__)
    return f"{said}\n{''.join(lines)}".encode(errors="replace").decode()
