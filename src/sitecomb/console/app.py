"""The console as one ASGI application."""

import logging
import os
import socket
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastapi import APIRouter, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from sitecomb import system
from sitecomb.console.access import Access, wants_json
from sitecomb.console.answers import Answers
from sitecomb.console.api import make_api
from sitecomb.console.downloads import Downloads
from sitecomb.console.forms import FormError
from sitecomb.console.jobs import NotReadyError
from sitecomb.console.launcher import Launcher
from sitecomb.console.rendering import render
from sitecomb.console.runs import Runs
from sitecomb.console.steering_pages import add_steering_pages
from sitecomb.console.tabs import add_tabs
from sitecomb.console.timer import CrawlTimer
from sitecomb.console.tokens import Token, token_for
from sitecomb.console.upkeep import Upkeep
from sitecomb.model.errors import NotFoundError, SitecombError, StoreAwayError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.urls import is_loopback
from sitecomb.model.version import __version__
from sitecomb.spiders.scheduling.scheduler import Scheduler
from sitecomb.store.projects import Storage, project_names

log = logging.getLogger("sitecomb")

Place = str | os.PathLike[str]

_SCHEDULER_STEP = 0.05  # seconds


def make_app(
    storage: Storage = None,
    *,
    spiders: Place | None = None,
    token: str | None = None,
    public_only: bool = False,
    loopback_only: bool = False,
) -> FastAPI:
    """The console as an ASGI application, for embedding. Unlike `serve`, it wants no token unless it is given one.

    `spiders` names the spiders to schedule, and `public_only` keeps crawls away from private addresses.
    With no `token`, or with `loopback_only`, the console answers only to loopback names as its Host.
    """
    launcher = Launcher(storage, public_only)
    scheduler = Scheduler(spiders, Options(storage=storage)) if spiders else None
    runs = Runs(storage, launcher, scheduler)
    answers = Answers(runs)
    timer = CrawlTimer(storage, launcher)
    upkeep = Upkeep(runs, timer)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        is_over = threading.Event()
        thread = None
        if scheduler:
            thread = threading.Thread(target=_schedule, args=(scheduler, is_over), daemon=True)
            thread.start()
        timer.start()
        yield
        is_over.set()
        timer.close()
        launcher.close()
        if thread:
            thread.join()

    # FastAPI's own documentation pages are off, because they load their scripts from another host.
    app = FastAPI(
        title="sitecomb",
        version=__version__,
        lifespan=lifespan,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    api = make_api(runs, answers, Downloads(runs, answers), upkeep)
    api.install(app)
    pages = APIRouter(include_in_schema=False)
    add_steering_pages(pages, runs, answers, upkeep)
    add_tabs(pages, runs, answers)
    app.include_router(pages)
    system.correct_media_types()
    app.mount("/static", StaticFiles(packages=[("sitecomb.console", "static")]))

    for kind in (SitecombError, NotReadyError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Access, token=token, loopback_only=loopback_only or not token)
    return app


def serve(
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    storage: Storage = None,
    spiders: Place | None = None,
    allow_private: bool = False,
    require_token: bool = True,
) -> None:
    """Serve the console until interrupted, as `sitecomb serve` does.

    It logs the console's address, with the token that every visitor needs. `require_token=False` is allowed only on
    loopback. Off loopback, crawls are kept away from private addresses unless `allow_private` is set.
    """
    project_names(storage)  # this refuses a bad storage before anything listens
    with _listen(host, port, require_token) as listener:
        is_local = is_loopback(listener.getsockname()[0])
        token = token_for(storage) if require_token else None
        app = make_app(
            storage,
            spiders=spiders,
            token=token.secret if token else None,
            public_only=not is_local and not allow_private,
            loopback_only=is_local,
        )
        _announce(listener, token)

        config = uvicorn.Config(
            app, log_level="warning", access_log=False, proxy_headers=False, ws="none", timeout_graceful_shutdown=3
        )
        uvicorn.Server(config).run([listener])


def _schedule(scheduler: Scheduler, is_over: threading.Event) -> None:
    with scheduler:
        while not is_over.wait(_SCHEDULER_STEP):
            scheduler.step()


def _listen(host: str, port: int, require_token: bool) -> socket.socket:
    host = host or "0.0.0.0"
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not require_token and not is_loopback(str(address[0])):
            raise UsageError(
                f"--no-token is allowed only on loopback, and other machines can reach {host}: "
                "leave it out, or use --host 127.0.0.1"
            )
        return socket.create_server(address, family=family)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0].lower()
        raise UsageError(f"cannot listen on {host} port {port} ({cause}): choose another --host or --port") from None


def _announce(listener: socket.socket, token: Token | None) -> None:
    """The address comes first, since programs read it from the first line."""
    host, port = listener.getsockname()[:2]
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    elif ":" in host:
        host = f"[{host}]"

    query = f"?token={token.secret}" if token else ""
    log.warning("The console is at http://%s:%d/%s", host, port, query)
    if token and token.notice:
        log.warning("%s", token.notice)


def _explain(request: Request, error: Exception) -> Response:
    """Answer an error with JSON for a program, or with a page for a browser."""
    status, message = _status_and_message(error)
    if wants_json(request):
        return JSONResponse({"error": message, "fields": _field_errors(error)}, status)
    if isinstance(error, FormError):
        message = " ".join(error.errors.values())
    return render(request, "problem", status, message=message, back=_came_from(request), is_passing=status == 503)


def _came_from(request: Request) -> str | None:
    """The page of the console that has led to this request."""
    referrer = request.headers.get("referer", "")
    return referrer if referrer.startswith(str(request.base_url)) else None


def _status_and_message(error: Exception) -> tuple[int, str]:
    match error:
        case NotReadyError():
            return 202, "the answer is being worked out: ask again in a moment"
        case RequestValidationError():
            return 422, "; ".join(f"{name}: {text}" for name, text in _field_errors(error).items())
        case HTTPException(status_code=404):
            return 404, "there is nothing at this address"
        case HTTPException():
            return error.status_code, error.detail
        case NotFoundError():
            return 404, str(error)
        case UsageError():
            return 422, str(error)
        case StoreAwayError():
            return 503, str(error)
        case _:
            return 409, str(error)


def _field_errors(error: Exception) -> dict[str, str]:
    if isinstance(error, RequestValidationError):
        return {str(each["loc"][-1]): each["msg"] for each in error.errors()}
    return error.errors if isinstance(error, FormError) else {}
