"""The choice of plug-ins for a run, and their order."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from importlib import import_module
from types import SimpleNamespace
from typing import TYPE_CHECKING

from sitecomb.engine.frontier import Frontier
from sitecomb.engine.parts import Engine
from sitecomb.engine.plan import Plan
from sitecomb.engine.plugin import Plugin, PluginSet
from sitecomb.model.errors import UsageError, needs_extra
from sitecomb.model.run import Run
from sitecomb.plugins.actions import ActionGuard
from sitecomb.plugins.ages import Ages
from sitecomb.plugins.calls import Calls, Messages
from sitecomb.plugins.certificate_dates import CertificateDates
from sitecomb.plugins.clock_steps import ClockSteps
from sitecomb.plugins.control_pages import ControlPages
from sitecomb.plugins.downloads import Files, LinkedFiles
from sitecomb.plugins.failures import Failures
from sitecomb.plugins.finishing import Finishing
from sitecomb.plugins.follow_ups import FollowUps
from sitecomb.plugins.health.plugins import health_plugins
from sitecomb.plugins.health.retraction import recover_from_walls
from sitecomb.plugins.large_bodies import LargeBodies
from sitecomb.plugins.link_checks import LinkChecks
from sitecomb.plugins.logins.lost import LoginWatch, recover_from_lost_login
from sitecomb.plugins.logins.session import FormLogins, Session, SessionProxies, logs_in
from sitecomb.plugins.parallel_parsing import ParallelParser
from sitecomb.plugins.poison_requests import PoisonRequests
from sitecomb.plugins.script_only import ScriptOnlyDetector
from sitecomb.plugins.shapes.plugin import Shapes
from sitecomb.plugins.shapes.waves import Exhaustive
from sitecomb.plugins.soft_404s import NotFoundProbe
from sitecomb.plugins.trying_again import TryingAgain
from sitecomb.plugins.user_hooks import AfterResponse, BeforeRequest, ProgramHooks
from sitecomb.store.saved_files import SavedFiles
from sitecomb.store.store import Store

if TYPE_CHECKING:
    from sitecomb.fetch.browser.pool import Browser


class StandardPlugins(PluginSet):
    """Chooses the plug-ins that a run has a use for.

    `hooks` are given only for a Crawler or a Spider, and `stream` only while a program reads its items as they come.
    """

    def __init__(self, plan: Plan, hooks: ProgramHooks | None = None, stream: Plugin | None = None) -> None:
        super().__init__(plan)
        self._stream = stream
        self._has_program = hooks is not None
        self._hooks = hooks or ProgramHooks()
        self._browser: Browser | None = None
        self._poison_requests: PoisonRequests | None = None

    def for_worker(self, engine: Engine) -> list[Plugin]:
        """The plug-ins in the order in which each hook calls them. The first `around_handler` is outermost."""
        plugins = list(self._for_crawl(engine))
        if self._stream:
            plugins.append(self._stream)
        if self._hooks.on_error:
            plugins.append(Failures(engine, self._hooks, plugins))
        return plugins

    def for_replay(self, store: Store, run: Run) -> Iterator[Plugin]:
        """Yield the plug-ins of a crawl that matter without a network."""
        has_credentials = run.settings.secret_names or run.settings.has_cookie_file
        is_logged_in = bool(has_credentials or self._hooks.before_request or logs_in(store))
        actions = ActionGuard(store, run, SimpleNamespace(is_logged_in=is_logged_in))
        yield from self._outer(store, run, actions)
        yield from self._inner(store, run)

    def _for_crawl(self, engine: Engine) -> Iterator[Plugin]:
        """Yield the plug-ins of a crawl. Those that a replay needs too go in `_outer` or `_inner`.

        Guards come first, so that they end an exchange before anything works on it. `Recrawls` comes before the
        program's hooks, which must see its conditional headers.
        """
        plan = engine.plan
        run = engine.run
        job = run.job
        session = Session(engine)
        actions = ActionGuard(engine.store, run, session)
        has_credentials = self._has_credentials(session)
        before_request = BeforeRequest(engine, session, self._hooks) if self._hooks.before_request else None
        controls = ControlPages(engine, actions, before_request)
        shapes = None if run.settings.exhaustive else Shapes(engine)

        yield session
        yield from self._outer(engine.store, run, actions)
        if self._has_program:
            yield FormLogins(engine, session)
            yield Finishing(engine)
        if self._has_program and plan.access.proxies.rotates:
            yield SessionProxies(engine)
        if self._browser:
            from sitecomb.plugins.rendering.renderer import Renderer

            yield Renderer(engine, self._browser, actions)
        if shapes:
            yield shapes.waves  # before the watches, which ask for control pages whenever the run seems to be over
        yield from health_plugins(engine, controls, session)
        if has_credentials:
            yield LoginWatch(engine, session, controls)
        if engine.store.cluster or plan.is_unattended:
            self._poison_requests = PoisonRequests(engine, self._poison_requests)
            yield self._poison_requests
        if job.is_spider:
            yield Calls(engine)
        if self._has_program:
            yield Messages(engine)
        if not self._has_program and not job.folder:
            yield CertificateDates(engine)  # before `Recrawls` answers a 304
        if run.settings.pdf:
            from sitecomb.plugins.pdfs import Pdfs

            yield Pdfs(run.settings.timeout)  # before `Recrawls` compares its title, and `Files` takes its stream
        if run.id > 1:
            from sitecomb.plugins.recrawls.plugin import Recrawls

            yield Recrawls(engine, controls)
        if before_request:
            yield before_request
        yield from self._inner(engine.store, run, engine.frontier)
        if not job.render:
            yield ScriptOnlyDetector()
        yield shapes or Exhaustive(engine)
        yield ParallelParser(reads_resources=run.settings.checks_resources or bool(job.download))
        yield LargeBodies()
        yield ClockSteps(engine)
        if self._has_program:
            from sitecomb.plugins.slow_handlers.plugin import SlowHandlers

            yield SlowHandlers(engine)
        if plan.follow_ups:
            yield FollowUps(engine)
        if run.settings.checks:
            yield LinkChecks(engine)
        if not self._has_program and not job.folder:
            yield NotFoundProbe(engine, controls)

    def _outer(self, store: Store, run: Run, actions: ActionGuard) -> Iterator[Plugin]:
        """Yield the plug-ins that need no network, and come before those that do."""
        yield actions
        if self._has_program:
            yield TryingAgain(run.settings.retries)
        if any(handler.policy.age for handler in self.plan.handlers.values()):
            yield Ages(store, run)
        if run.job.download:
            yield LinkedFiles(run.job)

    def _inner(self, store: Store, run: Run, frontier: Frontier | None = None) -> Iterator[Plugin]:
        """Yield the plug-ins that need no network, and come next to the handler."""
        if run.job.download or self._has_program:
            yield Files(store, run.job, frontier)
        if self._hooks.after_response or self._hooks.on_error:  # both are shown the body of an error
            yield AfterResponse(self._hooks, run.settings.retries)

    @asynccontextmanager
    async def opened(self, store: Store) -> AsyncIterator[None]:
        """Claim the files folder, and open the browser if the crawl needs one.

        A browser that cannot start fails the crawl before a run has begun.
        """
        plan = self.plan
        if plan.options.pdf:
            if self._has_program:
                raise UsageError("pdf=True is for crawl_site: a handler gets the bytes of a PDF that it dispatches")
            import_module("sitecomb.plugins.pdfs")  # it raises UsageError if the extra is missing
        if not plan.joins and (plan.options.download or self._has_program):
            SavedFiles(store).claim_folder()

        async with AsyncExitStack() as opened:
            if plan.renders:
                with needs_extra("browser", "rendering"):
                    from sitecomb.fetch.browser.pool import open_browser

                browser = open_browser(plan.options, plan.access.jars, plan.access.login)
                self._browser = await opened.enter_async_context(browser)
            yield

    def before_resume(self, store: Store, run: int) -> None:
        """Take back what the site may have answered after the run had lost its login, or from behind a wall."""
        recover_from_lost_login(store, run)
        recover_from_walls(store, run)

    def _has_credentials(self, session: Session) -> bool:
        return session.is_logged_in or bool(self.plan.options.cookies)
