"""Weighing the signs of a link. Skipping a page is the cheap mistake, and deleting someone's data the costly one."""

import re
from urllib.parse import parse_qsl

from msgspec import Struct

from sitecomb.formats.actions.markup import LinkMarkup
from sitecomb.formats.actions.urls import UrlSigns, names_a_verb, read_url
from sitecomb.formats.actions.verbs import NO_VERB, Strength, Verb, strongest, verb_in_label
from sitecomb.formats.actions.vocabulary import split_words
from sitecomb.model.request import FORM_TYPE, Request
from sitecomb.model.urls import origin_of

NO_MARKUP = LinkMarkup()  # for a redirect, and for whatever else leads to a URL with nothing to click
_WORDS_OF_A_SLUG = 4
_LONGEST_FORM = 8192  # bytes of it that are looked at
_PAGE_NUMBER = re.compile(r"(?:/page/\d+)?/?$")
_MUTATION = re.compile(rb'"query"\s*:\s*"(?:\s|\\[nrt])*mutation\b')


class Suspicion(Struct, frozen=True):
    """Why a link is not to be followed."""

    signs: str
    # False where the markup alone is at fault, and another link may lead to the same URL for reading.
    is_of_the_url: bool = True


def judge_link(url: UrlSigns, link: LinkMarkup, is_logged_in: bool) -> Suspicion | None:
    """None for a link that may be followed. Markup only ever adds to what the URL alone gives."""
    if suspicion := _judge_marks(link):
        return suspicion

    in_url = strongest(url.verb, url.subject if _is_control(url, link) else NO_VERB)
    in_label = NO_VERB if _is_title(url, link) else verb_in_label(link.label)
    verb = strongest(in_url, in_label)
    is_label_clear = in_label.is_strong or (in_label and url.token is Strength.STRONG)
    if url.token and (in_url or is_label_clear):
        return Suspicion(f'it has a token and the word "{verb.word}"')
    if is_logged_in:
        return _judge_strictly(url, link, in_url, in_label)
    # A site with no login is as easily emptied as any other.
    is_record_changed = url.has_object and in_url.is_strong and not (in_url.only_edits or in_url.is_noun)
    if is_record_changed and verb_in_label(link.label):
        return Suspicion(f'its URL has the word "{in_url.word}", and its label is "{link.label}"')
    return None


def is_view_of(page_url: str, url: str, links: list[LinkMarkup]) -> bool:
    """Whether links lead to another view of the page that has them, as `edit.php?paged=2` does on `edit.php`.

    The path's own name then says nothing new, and rel="nofollow" only keeps search engines off a list.
    """
    page_path, _, page_query = page_url.partition("?")
    path, _, query = url.partition("?")
    if _PAGE_NUMBER.sub("", path) != _PAGE_NUMBER.sub("", page_path):
        return False

    whole = read_url(url)
    in_query = read_url(f"{origin_of(url)}/?{query}")
    if whole.token or in_query.verb or (whole.verb and not whole.verb.only_edits):
        return False
    changed = set(parse_qsl(query)) - set(parse_qsl(page_query))
    if any(names_a_verb(name) for name, _ in changed):
        return False
    return not any(_judge_marks(link) or verb_in_label(link.label) for link in links)


def judge_control(control: LinkMarkup) -> Suspicion | None:
    """For a button or a link that is to be clicked. What its script will send is not known, so its label is enough."""
    verb = verb_in_label(control.label)
    return _judge_marks(control) or (Suspicion(f'it has the word "{verb.word}"') if verb.is_strong else None)


def judge_resource(request: Request, is_logged_in: bool) -> Suspicion | None:
    """For what a page loads by itself. Pages read their own data with tokens, by POST and from admin areas."""
    if request.method in ("PUT", "PATCH", "DELETE"):
        return Suspicion(f"it is a {request.method} request")
    if request.body and _MUTATION.search(request.body):
        return Suspicion("it is a GraphQL mutation")

    is_post = request.method == "POST"
    is_form = is_post and request.headers.get("content-type", "").startswith(FORM_TYPE)
    url = read_url(_with_fields_in_query(request) if is_form else request.url)
    has_second_sign = bool(url.token) or is_post or (is_logged_in and not url.verb.only_edits)
    if url.verb.is_strong and has_second_sign:
        return Suspicion(f'it has the word "{url.verb.word}"')
    if is_logged_in and is_form and url.token and not url.says_it_reads:
        return Suspicion("it posts a form with a token")
    return None


def _judge_marks(link: LinkMarkup) -> Suspicion | None:
    if link.method:
        return Suspicion(f"it is meant to be sent as {link.method}", is_of_the_url=False)
    if link.asks_to_confirm:
        return Suspicion("it asks for confirmation")
    return None


def _with_fields_in_query(request: Request) -> str:
    """The URL that a posted form would have as a GET, so that its fields are read for signs too."""
    if not request.body:
        return request.url
    fields = request.body[:_LONGEST_FORM].decode("latin-1")
    separator = "&" if "?" in request.url else "?"
    return request.url + separator + fields


def _judge_strictly(url: UrlSigns, link: LinkMarkup, in_url: Verb, in_label: Verb) -> Suspicion | None:
    verb = strongest(in_url, in_label)
    if verb.is_strong and verb.only_edits:
        return Suspicion("it opens an edit screen")
    are_both_weak_signs = in_url and in_label and not in_url.is_noun and (url.has_object or url.is_deep)
    if verb.is_strong or are_both_weak_signs:
        return Suspicion(f'it has the word "{verb.word}"')
    if url.token is Strength.STRONG:
        return Suspicion("it has a one-time token")
    if link.is_nofollow and not url.is_file:
        return Suspicion('it has rel="nofollow"', is_of_the_url=False)
    return None


def _is_control(url: UrlSigns, link: LinkMarkup) -> bool:
    """An article is linked by its title, and an action often by an icon."""
    return link.is_icon and not url.is_file and not link.has_fragment


def _is_title(url: UrlSigns, link: LinkMarkup) -> bool:
    """Whether the label is that of a page, which may be about any action."""
    if url.is_in_manual or url.is_file or (link.has_fragment and not url.has_object):
        return True
    if len(url.title) >= _WORDS_OF_A_SLUG and not url.token:
        return True
    words = split_words(link.label)
    is_spelt_in_url = set(words) <= set(url.title)
    may_name_record = (url.has_object or url.is_deep) and not url.subject
    return is_spelt_in_url and (len(words) > 1 or not (may_name_record or url.verb))
