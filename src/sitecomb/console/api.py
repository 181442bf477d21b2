"""The JSON API. Its OpenAPI description is made from the types that the library returns."""

from dataclasses import dataclass

from sitecomb.console.answers import Answers
from sitecomb.console.answers_api import add_answers
from sitecomb.console.downloads import Downloads
from sitecomb.console.forms import CrawlRequest, GoingOn
from sitecomb.console.routing import RUN, Api, Number
from sitecomb.console.runs import RunLine, Runs, SpiderAction
from sitecomb.console.upkeep import Upkeep
from sitecomb.model.stats import Action
from sitecomb.reports.standing import Standing
from sitecomb.store.pruning import Pruned


@dataclass
class ScheduleRequest:
    """When to crawl again, by default in the server's time zone. A `cron` of null ends the schedule."""

    cron: str | None
    zone: str | None = None


@dataclass
class PruneRequest:
    """How many finished runs to keep."""

    keep: int


def make_api(runs: Runs, answers: Answers, downloads: Downloads, upkeep: Upkeep) -> Api:
    """Every route of the API."""
    api = Api()
    _add_steering(api, runs)
    _add_upkeep(api, runs, upkeep)
    add_answers(api, runs, answers, downloads)
    return api


def _add_steering(api: Api, runs: Runs) -> None:
    @api.route("GET", "/projects")
    def list_projects() -> list[Standing]:
        """Each project with its latest run, and its timetable if it is a spider's."""
        return runs.everything()

    @api.route("GET", "/spider-errors")
    def list_spider_errors() -> dict[str, str]:
        """Why a file of `--spiders` could not be loaded, by its name."""
        return runs.spider_errors()

    @api.route("POST", "/crawls", 201)
    def start_crawl(crawl: CrawlRequest) -> Standing:
        return runs.standing(*runs.launcher.start(crawl))

    @api.route("GET", "/projects/{project:path}/runs")
    def list_runs(project: str) -> list[RunLine]:
        """The latest 30."""
        return runs.history(project)

    @api.route("GET", RUN)
    def get_run(project: str, run: Number) -> Standing:
        return runs.standing(project, run)

    @api.route("POST", RUN + "/{action}")
    def steer_run(project: str, run: Number, action: Action, given: GoingOn | None = None) -> Standing:
        """It takes effect within a second, whichever process is crawling."""
        runs.steer(project, run, action, given)
        return runs.standing(project, run)

    @api.route("POST", "/projects/{project:path}/spider/{action}")
    def steer_schedule(project: str, action: SpiderAction) -> Standing:
        runs.steer_schedule(project, action)
        return runs.standing(project)


def _add_upkeep(api: Api, runs: Runs, upkeep: Upkeep) -> None:
    @api.route("POST", "/projects/{project:path}/schedule")
    def schedule_crawl(project: str, schedule: ScheduleRequest) -> Standing:
        """The latest crawl is repeated with its options, while a console is running."""
        upkeep.schedule(project, schedule.cron, schedule.zone)
        return runs.standing(project)

    @api.route("POST", "/projects/{project:path}/prune")
    def prune_project(project: str, prune: PruneRequest) -> Pruned:
        return upkeep.prune(project, prune.keep)

    @api.route("POST", "/projects/{project:path}/delete")
    def delete_project(project: str) -> dict[str, str]:
        """With all its runs, items and saved files, for good."""
        upkeep.delete(project)
        return {"deleted": project}
