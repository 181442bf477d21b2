"""Why a URL was skipped or failed."""

from enum import StrEnum


class Reason(StrEnum):
    """Why a URL was skipped or failed. The values are stored and exported, so they never change."""

    # Skipped
    OUT_OF_SCOPE = "out-of-scope"
    FILTERED = "filtered"
    ROBOTS = "robots"
    NOFOLLOW = "nofollow"
    TOO_DEEP = "too-deep"
    URL_TOO_LONG = "url-too-long"
    BAD_URL = "bad-url"
    REPEATING_PATH = "repeating-path"
    NO_NEW_TEXT = "no-new-text"
    LOW_YIELD = "low-yield"
    MERGED = "merged"
    NOT_A_PAGE = "not-a-page"
    PRIVATE_ADDRESS = "private-address"
    NO_SITEMAP = "no-sitemap"
    FRESH = "fresh"
    LOG_OUT = "log-out"
    ACTION = "action"
    HANDED_ON = "handed-on"
    RUN_FINISHED = "run-finished"

    # Failed
    NETWORK = "network"
    TIMEOUT = "timeout"
    CERTIFICATE = "certificate"
    HTTP_STATUS = "http-status"
    ROBOTS_UNREACHABLE = "robots-unreachable"
    TOO_LARGE = "too-large"
    UNREADABLE = "unreadable"
    BAD_REDIRECT = "bad-redirect"
    BLOCKED = "blocked"
    LOGGED_OUT = "logged-out"
    BROWSER = "browser"
    HANDLER = "handler"
    KILLS_WORKER = "kills-worker"
