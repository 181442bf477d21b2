"""The choice of plug-ins for a run, and their order."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from sitecomb.engine.parts import Engine
from sitecomb.engine.plan import Plan
from sitecomb.engine.plugin import Plugin, PluginSet
from sitecomb.model.errors import needs_extra
from sitecomb.plugins.actions import ActionGuard
from sitecomb.plugins.ages import Ages
from sitecomb.plugins.calls import Calls, Messages
from sitecomb.plugins.downloads import Files, LinkedFiles
from sitecomb.plugins.follow_ups import FollowUps
from sitecomb.plugins.large_bodies import LargeBodies
from sitecomb.plugins.link_checks import LinkChecks
from sitecomb.plugins.logins.control_pages import ControlPages
from sitecomb.plugins.logins.lost import LoginWatch, recover_from_lost_login
from sitecomb.plugins.logins.session import FormLogins, Session
from sitecomb.plugins.parallel_parsing import ParallelParser
from sitecomb.plugins.poison_requests import PoisonRequests
from sitecomb.plugins.recrawls.plugin import Recrawls
from sitecomb.plugins.script_only import ScriptOnlyDetector
from sitecomb.plugins.shapes.plugin import Shapes
from sitecomb.plugins.shapes.waves import Exhaustive
from sitecomb.plugins.soft_404s import NotFoundProbe
from sitecomb.plugins.user_hooks import AfterResponse, BeforeRequest, ProgramHooks
from sitecomb.store.saved_files import SavedFiles
from sitecomb.store.store import Store

if TYPE_CHECKING:
    from sitecomb.fetch.browser.pool import Browser


class StandardPlugins(PluginSet):
    """Chooses the plug-ins that a run has a use for. `hooks` are given only for a Crawler or a Spider."""

    def __init__(self, plan: Plan, hooks: ProgramHooks | None = None) -> None:
        super().__init__(plan)
        self._has_program = hooks is not None
        self._hooks = hooks or ProgramHooks()
        self._browser: Browser | None = None
        self._poison_requests: PoisonRequests | None = None

    def for_worker(self, engine: Engine) -> Iterator[Plugin]:
        """Yield the plug-ins in the order in which each hook calls them. The first `around_handler` is outermost.

        Guards come first, so that they end an exchange before anything works on it. `Recrawls` comes before the
        program's hooks, which must see its conditional headers. Replay has a shorter list, in `replay.py`.
        """
        plan = engine.plan
        run = engine.run
        job = run.job
        session = Session(engine)
        actions = ActionGuard(engine.store, run, session)

        yield session
        yield actions
        if self._has_program:
            yield FormLogins(engine, session)
        if self._browser:
            from sitecomb.plugins.rendering.renderer import Renderer

            yield Renderer(engine, self._browser, actions)
        if self._has_credentials(session):
            yield LoginWatch(engine, session, ControlPages(engine, actions))
        if any(handler.policy.age for handler in plan.handlers.values()):
            yield Ages(engine.store, run)
        if engine.store.cluster or plan.is_unattended:
            self._poison_requests = PoisonRequests(engine, self._poison_requests)
            yield self._poison_requests
        if job.is_spider:
            yield Calls(engine)
        if self._has_program:
            yield Messages(engine)
        if job.download:
            yield LinkedFiles(job)
        if run.id > 1:
            yield Recrawls(engine)
        if job.download or self._has_program:
            yield Files(engine.store, job, engine.frontier)
        if self._hooks.before_request:
            yield BeforeRequest(engine, session, self._hooks)
        if self._hooks.after_response:
            yield AfterResponse(self._hooks, run.settings.retries)
        if not job.render:
            yield ScriptOnlyDetector()
        yield Exhaustive(engine) if run.settings.exhaustive else Shapes(engine)
        yield ParallelParser(reads_resources=bool(run.settings.checks or job.download))
        yield LargeBodies()
        if plan.follow_ups:
            yield FollowUps(engine)
        if run.settings.checks:
            yield LinkChecks(engine)
        if not self._has_program and not job.folder:
            yield NotFoundProbe(engine)

    @asynccontextmanager
    async def opened(self, store: Store) -> AsyncIterator[None]:
        """Claim the files folder, and open the browser if the crawl needs one.

        A browser that cannot start fails the crawl before a run has begun.
        """
        plan = self.plan
        if not plan.joins and (plan.options.download or self._has_program):
            SavedFiles(store).claim_folder()

        async with AsyncExitStack() as opened:
            if self._renders():
                with needs_extra("browser", "rendering"):
                    from sitecomb.fetch.browser.pool import open_browser

                browser = open_browser(plan.options, plan.access.jars, plan.access.login)
                self._browser = await opened.enter_async_context(browser)
            yield

    def before_resume(self, store: Store, run: int) -> None:
        """Take back what the site may have answered after the run had lost its login."""
        recover_from_lost_login(store, run)

    def _has_credentials(self, session: Session) -> bool:
        return session.is_logged_in or bool(self.plan.options.cookies)

    def _renders(self) -> bool:
        plan = self.plan
        for_all = plan.run.job.render if plan.run else plan.options.render
        return bool(for_all) or any(handler.policy.render for handler in plan.handlers.values())
