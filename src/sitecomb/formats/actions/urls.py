"""The signs in a URL that requesting it may change something."""

import re
from itertools import pairwise
from urllib.parse import parse_qsl, unquote

from msgspec import Struct

from sitecomb.formats.actions.verbs import NO_VERB, Strength, Verb, strongest, verb_in_name
from sitecomb.formats.actions.vocabulary import (
    ARTICLE_FOLDERS,
    DESTROYING,
    MANUAL_FOLDERS,
    READING,
    SCRIPT_ENDINGS,
    SUBJECT_FOLDERS,
    SUBJECT_PARAMETERS,
    VERB_PARAMETERS,
    VERBS,
    split_words,
)
from sitecomb.model.urls import host_of, origin_of, target_of

_WORD_START = re.compile(r"([A-Za-z][a-z]{2}|[A-Z]{3})(?:[a-z]*+|[A-Z]*+)")
_VERB_STARTS = frozenset(spell(verb[:3]) for verb in VERBS for spell in (str.lower, str.title, str.upper))
_PERHAPS_ID = re.compile(r"\d[\w-]*+(?:/|$)")
_ID = re.compile(r"\d+(?:,\d+)*|(?=.*\d)(?:[\da-f-]{8,}|\w{12,})", re.IGNORECASE)
_DATED = re.compile(r"/(?:19|20)\d\d(?:/\d\d?){0,2}/[^/]+/?$")
_ENDING = re.compile(r"\.([a-z][a-z\d]{0,5})$", re.IGNORECASE)

# Tokens that guard against forged requests, which a site puts only on what acts.
_ANTI_FORGERY = re.compile(
    r".*(?:nonce|csrf|xsrf|sesskey|sectok|form_?key|post_?key|(?:authenticity|security|verification|form)[-_]?token).*"
    r"|_token|sesc|fkey|[\da-f]{32}",
    re.IGNORECASE,
)
_ANY_TOKEN = re.compile(r"(?!.*(?:page|next|continu|cursor|sync)).*tok(?:en)?|auth|hash|secret", re.IGNORECASE)
_SHORTEST_TOKEN = 6
# These mark a signed address, or a step of single sign-on.
_SIGNED = re.compile(r"(?:x-\w+-)?(?:sig|signature|expires?|exp)|client_id", re.IGNORECASE)

_ADMIN = re.compile(
    r"(?:[a-z]{1,4}[-_]|phpmy)?admin(?:[-_]?(?:panel|area|cp|console))?|administrator|backoffice|adm|acp|modcp",
    re.IGNORECASE,
)
_ADMIN_AT_THE_ROOT = ("administration", "backend", "verwaltung")

Query = list[tuple[str, str]]


class UrlSigns(Struct):
    """What a URL gives away with no page around it."""

    verb: Verb  # that it calls for
    subject: Verb  # that it would call for, were it not placed as an article about that word is
    token: Strength
    has_object: bool  # it names a record, by an id or a query
    is_static: bool  # it has an ending such as .html or .pdf
    is_file: bool  # and no query
    is_in_manual: bool
    says_it_reads: bool  # it calls for a verb such as "load"
    title: list[str]  # the words of its last segment that is no id
    admin_area: str | None  # the start of the URLs of the admin area that it lies in


def read_url(url: str) -> UrlSigns:
    """All the signs of a URL."""
    path, _, text = target_of(url).partition("?")
    query = parse_qsl(text.replace(";", "&"), keep_blank_values=True)
    segments = [unquote(segment.partition(";")[0]) for segment in path.split("/") if segment]
    ending = _take_ending(segments)
    has_id = not _DATED.search(path) and any(map(_ID.fullmatch, segments[1:]))
    is_static = ending != "" and ending not in SCRIPT_ENDINGS
    is_in_manual = not query and not _is_id_near_end(segments) and _is_manual(url, segments)

    in_path = _verb_in_path(segments, ending, bool(query))
    is_document = is_static and not query and not _is_id_near_end(segments)
    is_subject = is_in_manual or _is_article(path, segments) or (is_document and not _destroys_on_the_way(segments))
    names = [segment for segment in segments if not _ID.fullmatch(segment)]
    commands = [value for name, value in query if _names_a_verb(name)]
    return UrlSigns(
        verb=strongest(NO_VERB if is_subject else in_path, *(_verb_in_parameter(*pair) for pair in query)),
        subject=in_path if is_subject else NO_VERB,
        token=_token_in(query, segments, is_static),
        has_object=has_id or bool(query),
        is_static=is_static,
        is_file=is_static and not query,
        is_in_manual=is_in_manual,
        says_it_reads=any(not READING.isdisjoint(split_words(each)) for each in (*names[-1:], *commands)),
        title=split_words(names[-1]) if names else [],
        admin_area=None if is_in_manual else _admin_area(url, segments[:-1] if is_static else segments, query),
    )


def may_have_signs(url: str) -> bool:
    """Whether a label could make it suspect in an anonymous crawl. It is quick for most URLs."""
    target = target_of(url)
    if "?" not in target:
        has_id = _PERHAPS_ID.search(target)
        if not has_id or ("%" not in target and _VERB_STARTS.isdisjoint(_WORD_START.findall(target))):
            return False
    signs = read_url(url)
    return bool(signs.token) or (signs.has_object and signs.verb.is_strong)


def _take_ending(segments: list[str]) -> str:
    """Cut the file's ending off the last segment, and return it in lower case."""
    found = _ENDING.search(segments[-1]) if segments else None
    if not found:
        return ""
    segments[-1] = segments[-1][: found.start()]
    return found[1].lower()


def _is_id_near_end(segments: list[str]) -> bool:
    """Not the first segment, which may be a version."""
    return any(map(_ID.fullmatch, segments[1:][-2:]))


def _is_manual(url: str, segments: list[str]) -> bool:
    folders = [host_of(url).partition(".")[0], *segments[:-1]]
    return not MANUAL_FOLDERS.isdisjoint(map(str.lower, folders))


def _is_article(path: str, segments: list[str]) -> bool:
    """Whether its last segment is a title, as in `/tag/delete`, `/wiki/Undo` or `/2024/05/reset/`."""
    parent = segments[-2].lower() if len(segments) > 1 else ""
    is_named_for_subject = parent in SUBJECT_FOLDERS and parent != "user"  # /user/delete acts
    return is_named_for_subject or parent in ARTICLE_FOLDERS or bool(_DATED.search(path))


def _destroys_on_the_way(segments: list[str]) -> bool:
    return not DESTROYING.isdisjoint(map(str.lower, segments[:-1]))


def _verb_in_path(segments: list[str], ending: str, has_query: bool) -> Verb:
    """The verb that ends a path, as in `/posts/5/delete` or `/delete/5`."""
    if destroying := [segment.lower() for segment in segments if segment.lower() in DESTROYING]:
        return Verb(destroying[0], Strength.STRONG)
    places = [place for place, segment in enumerate(segments) if segment != "id" and not _ID.fullmatch(segment)]
    if not places:
        return NO_VERB

    place = places[-1]
    name = segments[place]
    verb = verb_in_name(name)
    follows_id = place >= 2 and bool(_ID.fullmatch(segments[place - 1]))
    is_one_word = len(split_words(name)) == 1
    # A slug such as `remove-stains` is a title, and `remove_stain.php` or `removeStain?id=5` is code.
    is_code = ending in SCRIPT_ENDINGS or has_query or (follows_id and "-" not in name)
    if (follows_id and is_one_word) or (is_code and verb_in_name(verb.word).is_strong):
        return verb.strengthened()
    return verb


def _names_a_verb(parameter: str) -> bool:
    name = parameter.lower().strip("_")
    return name in VERB_PARAMETERS or (name.endswith("action") and not name.endswith(("transaction", "reaction")))


def _verb_in_parameter(name: str, value: str) -> Verb:
    """As in `action=trash`, `route=cart/remove` or `add-to-cart=5`."""
    if _names_a_verb(name):
        return strongest(*map(verb_in_name, [value, *split_words(value)[:4]])).strengthened()
    if "/" in value:
        route = value.partition("?")[0].strip("/").split("/")
        return NO_VERB if _is_article("", route) else _verb_in_path(route, "", False)

    in_name = verb_in_name(name)
    # Other verbs alone are switches of the view, as in `reset=1` or `disable_cache=1`.
    if in_name.word in DESTROYING or (in_name.is_strong and in_name.word in ("add", "edit", "mark")):
        return in_name.strengthened()
    if in_name.is_strong and value.lower() not in ("", "0", "1", "true", "false", "yes", "no"):
        return in_name
    if not SUBJECT_PARAMETERS.isdisjoint(split_words(name)[-1:]):
        return NO_VERB
    in_value = verb_in_name(value)
    return in_value if in_value.is_strong else NO_VERB


def _token_in(query: Query, segments: list[str], is_static: bool) -> Strength:
    pairs = [(name, value) for name, value in query if value]
    # Some shops put their parameters in the path, as /form_key/abc123/.
    pairs += [pair for pair in pairwise(segments) if _ID.fullmatch(pair[1])]
    if any(_ANTI_FORGERY.fullmatch(name) for name, _ in pairs):
        is_download = is_static or any(_SIGNED.fullmatch(name) for name, _ in query)
        return Strength.WEAK if is_download else Strength.STRONG
    if any(_ANY_TOKEN.fullmatch(name) and len(value) >= _SHORTEST_TOKEN for name, value in pairs):
        return Strength.WEAK
    return Strength.NONE


def _admin_area(url: str, segments: list[str], query: Query) -> str | None:
    for place, segment in enumerate(segments):
        is_admin = _ADMIN.fullmatch(segment) or (place == 0 and segment.lower() in _ADMIN_AT_THE_ROOT)
        is_subject = place > 0 and segments[place - 1].lower() in SUBJECT_FOLDERS  # as in /author/admin/
        if is_admin and not is_subject:
            return "/".join([origin_of(url), *segments[: place + 1]])
    for name, value in query:
        is_route = _names_a_verb(name) or "/" in value.strip("/")
        if is_route and _ADMIN.fullmatch(value.partition("/")[0]):
            return f"{url.partition('?')[0]}?admin"
    return None
