"""The JSON API. Its OpenAPI description is made from the types that the library returns."""

from sitecomb.console.answers import Answers
from sitecomb.console.answers_api import add_answers
from sitecomb.console.downloads import Downloads
from sitecomb.console.forms import CrawlRequest, HeadersAgain
from sitecomb.console.routing import RUN, Api, Number
from sitecomb.console.runs import RunLine, Runs, SpiderAction, Standing
from sitecomb.model.stats import Action


def make_api(runs: Runs, answers: Answers, downloads: Downloads) -> Api:
    """Every route of the API."""
    api = Api()
    _add_steering(api, runs)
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
    def steer_run(project: str, run: Number, action: Action, given: HeadersAgain | None = None) -> Standing:
        """It takes effect within a second, whichever process is crawling."""
        runs.steer(project, run, action, given.headers if given else ())
        return runs.standing(project, run)

    @api.route("POST", "/projects/{project:path}/spider/{action}")
    def steer_schedule(project: str, action: SpiderAction) -> Standing:
        runs.steer_schedule(project, action)
        return runs.standing(project)
