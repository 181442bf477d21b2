"""The console as one ASGI application."""

import logging
import os
import secrets
import socket
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import uvicorn
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response

from sitecomb.console.access import Access
from sitecomb.console.answers import Answers
from sitecomb.console.api import make_api
from sitecomb.console.downloads import Downloads
from sitecomb.console.forms import FormError
from sitecomb.console.jobs import NotReadyError
from sitecomb.console.launcher import Launcher
from sitecomb.console.pages import make_pages
from sitecomb.console.rendering import render
from sitecomb.console.runs import Runs
from sitecomb.model.errors import NotFoundError, SitecombError, UsageError
from sitecomb.model.options import Options
from sitecomb.model.urls import is_loopback
from sitecomb.model.version import __version__
from sitecomb.spiders.scheduling.scheduler import Scheduler
from sitecomb.store.projects import Storage, project_names

log = logging.getLogger("sitecomb")

Place = str | os.PathLike[str]

_SCHEDULER_STEP = 0.05


def make_app(
    storage: Storage = None, *, spiders: Place | None = None, token: str | None = None, public_only: bool = False
) -> FastAPI:
    """With no `token` it answers only to loopback names."""
    launcher = Launcher(storage, public_only)
    scheduler = Scheduler(spiders, Options(storage=storage)) if spiders else None
    runs = Runs(storage, launcher, scheduler)
    answers, is_over = Answers(runs), threading.Event()

    def schedule(scheduler: Scheduler) -> None:
        with scheduler:
            while not is_over.wait(_SCHEDULER_STEP):
                scheduler.step()

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        threads = [threading.Thread(target=schedule, args=(scheduler,), daemon=True)] if scheduler else []
        for thread in threads:
            thread.start()
        yield
        is_over.set()
        launcher.close()
        for thread in threads:
            thread.join()

    # The usual pages for reading the description load their scripts from another host.
    app = FastAPI(
        title="sitecomb",
        version=__version__,
        lifespan=lifespan,
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    api = make_api(runs, answers, Downloads(storage, answers))
    app.include_router(api.router)
    app.include_router(make_pages(runs, answers))
    app.mount("/static", StaticFiles(packages=[("sitecomb.console", "static")]))
    for kind in (SitecombError, NotReadyError, HTTPException, RequestValidationError):
        app.add_exception_handler(kind, _explain)
    app.add_middleware(Access, token=token)
    describe: Callable[[], dict[str, Any]] = app.openapi

    def described() -> dict[str, Any]:
        description = describe()
        description["components"]["schemas"] |= api.schemas
        return description

    app.openapi = described  # type: ignore[method-assign]
    return app


def serve(
    host: str = "127.0.0.1",
    port: int = 8000,
    *,
    storage: Storage = None,
    spiders: Place | None = None,
    allow_private: bool = False,
) -> None:
    """What `sitecomb serve` does. Off loopback it makes a token, and keeps crawls from private addresses."""
    project_names(storage)  # which refuses a wrong one
    try:
        family, *_, address = socket.getaddrinfo(host or "0.0.0.0", port, type=socket.SOCK_STREAM)[0]
        listener = socket.create_server(address, family=family)
    except (OSError, OverflowError, UnicodeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0].lower()
        raise UsageError(f"cannot listen on {host} port {port} ({cause}): choose another --host or --port") from None
    with listener:
        bound, port = listener.getsockname()[:2]
        token = None if is_loopback(bound) else secrets.token_urlsafe(24)
        app = make_app(storage, spiders=spiders, token=token, public_only=bool(token) and not allow_private)
        shown = socket.gethostname() if bound in ("0.0.0.0", "::") else f"[{bound}]" if ":" in bound else bound
        log.warning("The console is at http://%s:%d/%s", shown, port, f"?token={token}" if token else "")
        config = uvicorn.Config(
            app, log_level="warning", access_log=False, proxy_headers=False, ws="none", timeout_graceful_shutdown=3
        )
        uvicorn.Server(config).run([listener])


def _explain(request: Request, error: Exception) -> Response:
    fields: dict[str, str] = error.errors if isinstance(error, FormError) else {}
    if isinstance(error, NotReadyError):
        status, message = 202, "the answer is being worked out: ask again in a moment"
    elif isinstance(error, RequestValidationError):
        fields = {str(each["loc"][-1]): each["msg"] for each in error.errors()}
        status, message = 422, "; ".join(f"{name}: {text}" for name, text in fields.items())
    elif isinstance(error, HTTPException):
        status = error.status_code
        message = "there is nothing at this address" if status == 404 else error.detail
    else:
        status = 404 if isinstance(error, NotFoundError) else 422 if isinstance(error, UsageError) else 409
        message = str(error)
    if request.url.path.startswith("/api/") and "text/html" not in request.headers.get("accept", ""):
        return JSONResponse({"error": message, "fields": fields}, status)
    return render(request, "problem", status, message=message)
