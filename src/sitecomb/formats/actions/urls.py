"""The signs in a URL that requesting it may change something."""

import re
from itertools import pairwise
from urllib.parse import parse_qsl, unquote

from msgspec import Struct

from sitecomb.formats.actions.verbs import NO_VERB, Strength, Verb, strongest, verb_in_name
from sitecomb.formats.actions.vocabulary import (
    ARTICLE_FOLDERS,
    DELETING,
    DESTROYING,
    EDITING,
    HELP_FOLDERS,
    MANUAL_FOLDERS,
    MODE_PARAMETERS,
    OBJECTS,
    PERSON_FOLDERS,
    READING,
    SCRIPT_ENDINGS,
    SUBJECT_FOLDERS,
    SUBJECT_PARAMETERS,
    VERB_PARAMETERS,
    split_words,
)
from sitecomb.model.urls import host_of, origin_of, target_of

_ID = re.compile(r"\d+(?:,\d+)*|(?=.*\d)(?:[\da-f-]{8,}|\w{12,})", re.IGNORECASE)
_DATED = re.compile(r"/(?:19|20)\d\d(?:/\d\d?){0,2}/[^/]+/?$")
_NUMBERED_NAME = re.compile(r"(?!v?[\d.x]+$).*\d.*")  # and no version
_ON_A_FILE = DESTROYING | EDITING
_SWITCH_VALUES = ("", "0", "1", "true", "false", "yes", "no")
_ENDING = re.compile(r"\.([a-z][a-z\d]{0,5})$", re.IGNORECASE)

# Tokens that guard against forged requests, which a site puts only on what acts.
_ANTI_FORGERY = re.compile(
    r""".*(?: (?<!an)(?<!re)(?<!pro)nonce  # and no French word that ends so
            | csrf | xsrf | sesskey | sectok | form_?key | post_?key
            | (?:authenticity|security|verification|form)[-_]?token
        ).*
        | _token | sesc | fkey""",
    re.IGNORECASE | re.VERBOSE,
)
# Some sites make the token's name random too.
_RANDOM_PAIR = re.compile(r"[\da-f]{32}=1|(?=[a-f]*\d)[\da-f]{7,12}=[\da-f]{32}")
_ANY_TOKEN = re.compile(r"(?!.*(?:page|next|continu|cursor|sync)).*tok(?:en)?|auth|hash|secret", re.IGNORECASE)
_SHORTEST_TOKEN = 6
# These mark a signed address, or a step of single sign-on.
_SIGNED = re.compile(r"(?:x-\w+-)?(?:sig|signature|expires?|exp)|client_id", re.IGNORECASE)

_ADMIN = re.compile(
    r"(?:[a-z]{1,4}[-_]|phpmy)?admin(?:[-_]?(?:panel|area|cp|console))?|administrator|backoffice|adm|acp|modcp",
    re.IGNORECASE,
)
_ADMIN_AT_THE_ROOT = ("administration", "backend")

Query = list[tuple[str, str]]


class UrlSigns(Struct):
    """What a URL gives away with no page around it."""

    verb: Verb  # that it calls for
    subject: Verb  # that it would call for, were it not placed as an article about that word is
    token: Strength
    has_object: bool  # it names a record, by an id or a query
    is_deep: bool  # it may name one by a slug, as /posts/hello-world/publish does
    is_static: bool  # it has an ending such as .html or .pdf
    is_file: bool  # and no query
    is_in_manual: bool
    says_it_reads: bool  # it calls for a verb such as "load"
    title: list[str]  # the words of its last segment that is no id, and of a subject in its query
    admin_area: str | None  # the start of the URLs of the admin area that it lies in


def read_url(url: str) -> UrlSigns:
    """All the signs of a URL."""
    path, _, text = target_of(url).partition("?")
    query = parse_qsl(text.replace(";", "&"), keep_blank_values=True)
    segments = [unquote(segment.partition(";")[0]) for segment in path.split("/") if segment]
    ending = _take_ending(segments)
    is_static = ending != "" and ending not in SCRIPT_ENDINGS
    is_dated = bool(_DATED.search(path))
    names_record = bool(query) or _has_id_near_end(segments)
    is_in_manual = not names_record and _is_manual(url, segments)

    in_path = _verb_in_path(segments, ending, bool(query))
    is_document = is_static and not names_record and not _acts_on_the_way(segments)
    is_article = is_dated or (_is_article(segments) and not query)
    is_subject = is_in_manual or is_document or is_article

    names = [segment for segment in segments if not _ID.fullmatch(segment)]
    has_id = not is_dated and any(map(_ID.fullmatch, segments[1:]))
    commands = [value for name, value in query if names_a_verb(name)]
    subjects = [value for name, value in query if _names_a_subject(name)]
    folders = segments[:-1] if is_static else segments
    return UrlSigns(
        verb=strongest(NO_VERB if is_subject else in_path, *(_verb_in_parameter(*pair) for pair in query)),
        subject=in_path if is_subject else NO_VERB,
        token=_token_in(query, segments, is_static),
        has_object=has_id or len(query) > len(subjects) or _has_id_parameter(query),
        is_deep=len(segments) >= 3,
        is_static=is_static,
        is_file=is_static and not query,
        is_in_manual=is_in_manual,
        says_it_reads=any(not READING.isdisjoint(split_words(each)) for each in (*names[-1:], *commands)),
        title=[word for each in (*names[-1:], *subjects) for word in split_words(each)],
        admin_area=None if is_in_manual else _admin_area(url, folders, query),
    )


def _take_ending(segments: list[str]) -> str:
    """Cut the file's ending off the last segment, and return it in lower case."""
    found = _ENDING.search(segments[-1]) if segments else None
    if not found:
        return ""
    segments[-1] = segments[-1][: found.start()]
    return found[1].lower()


def _has_id_near_end(segments: list[str]) -> bool:
    """Not in the first segment, which may be a version."""
    return any(map(_ID.fullmatch, segments[1:][-2:]))


def _has_id_parameter(query: Query) -> bool:
    return any(_ID.fullmatch(value) for _, value in query)


def _is_manual(url: str, segments: list[str]) -> bool:
    folders = [folder.lower() for folder in (host_of(url).partition(".")[0], *segments[:-1])]
    destroys = bool(segments) and segments[-1].lower() in DESTROYING
    if destroys and _NUMBERED_NAME.fullmatch(folders[-1]) and len(folders) > 1:  # as in /docs/q1/delete
        return False
    is_help = not HELP_FOLDERS.isdisjoint(folders[-1:] if destroys else folders)
    return is_help or not MANUAL_FOLDERS.isdisjoint(folders)


def _is_article(segments: list[str]) -> bool:
    """Whether its last segment is a title, as in `/tag/delete` or `/wiki/Undo`."""
    parent = segments[-2].lower() if len(segments) > 1 else ""
    return parent in SUBJECT_FOLDERS or parent in ARTICLE_FOLDERS


def _acts_on_the_way(segments: list[str]) -> bool:
    """As `/files/delete/report.pdf` does."""
    return any(folder.lower().strip("_") in _ON_A_FILE for folder in segments[:-1])


def _verb_in_path(segments: list[str], ending: str, has_query: bool) -> Verb:
    """As in `/posts/5/delete`, `/delete/5` or `/remove-from-cart/blue-shirt`."""
    places = [place for place, segment in enumerate(segments) if segment != "id" and not _ID.fullmatch(segment)]
    if not places:
        return NO_VERB
    on_the_way = [_verb_in_folder(segments, place) for place in places[:-1]]

    place = places[-1]
    name = segments[place]
    verb = strongest(verb_in_name(name), _verb_in_folder(segments, place))
    follows_id = place >= 2 and bool(_ID.fullmatch(segments[place - 1]))
    is_one_word = len(split_words(name)) == 1
    # A slug such as `remove-stains` is a title, and `remove_stain.php` or `removeStain?id=5` is code.
    is_code = ending in SCRIPT_ENDINGS or has_query or (follows_id and "-" not in name)
    if (follows_id and is_one_word) or (is_code and verb_in_name(verb.word).is_strong):
        verb = verb.strengthened()
    return strongest(verb, *on_the_way)


def _verb_in_folder(segments: list[str], place: int) -> Verb:
    """A folder is an action if it is named so, or if it is a verb beside its object, as in `/cart/add/5`."""
    if _is_article(segments[: place + 1]):
        return NO_VERB
    verb = verb_in_name(segments[place])
    is_alone = verb.word == segments[place].lower()
    neighbours = {segment.lower() for segment in segments[max(0, place - 1) : place + 2]} - {verb.word}
    if is_alone and verb.word == "add" and not OBJECTS.isdisjoint(neighbours):
        return verb.strengthened()
    return verb if verb.is_strong or (is_alone and not verb.is_noun) else NO_VERB


def _names_a_subject(parameter: str) -> bool:
    return not SUBJECT_PARAMETERS.isdisjoint(split_words(parameter)[-1:])


def names_a_verb(parameter: str) -> bool:
    """Whether a parameter's value says what the server is to do."""
    name = parameter.lower().strip("_")
    return name in VERB_PARAMETERS or (name.endswith("action") and not name.endswith(("transaction", "reaction")))


def _verb_in_parameter(name: str, value: str) -> Verb:
    """As in `action=trash`, `route=cart/remove` or `add-to-cart=5`."""
    if names_a_verb(name) or name.lower() in MODE_PARAMETERS:
        verb = strongest(*map(verb_in_name, [value, *split_words(value)[:4]]))
        return verb if verb.is_noun and not names_a_verb(name) else verb.strengthened()
    if "/" in value:
        route = value.partition("?")[0].strip("/").split("/")
        return NO_VERB if _is_article(route) else _verb_in_path(route, "", False)
    return strongest(_verb_as_parameter(name, value), NO_VERB if _names_a_subject(name) else _verb_as_value(value))


def _verb_as_parameter(name: str, value: str) -> Verb:
    verb = verb_in_name(name)
    if verb.word in DESTROYING:
        return verb.strengthened()
    # Most verbs alone are switches of the view, as in `reset=1` or `disable_cache=1`.
    is_switch = value.lower() in _SWITCH_VALUES and verb.word not in ("add", "edit", "mark")
    return Verb(verb.word, Strength.WEAK) if verb and is_switch else verb


def _verb_as_value(value: str) -> Verb:
    """Any parameter may have a word such as "clear" for its value, or a code such as DEL."""
    verb = verb_in_name(value)
    is_unmistakable = verb.word in DELETING or verb.word in EDITING or len(split_words(value)) > 1
    return verb if verb.is_strong and is_unmistakable else NO_VERB


def _token_in(query: Query, segments: list[str], is_static: bool) -> Strength:
    pairs = [(name, value) for name, value in query if value]
    # Some shops put their parameters in the path, as /form_key/abc123/.
    pairs += [pair for pair in pairwise(segments) if _ID.fullmatch(pair[1])]
    if any(_ANTI_FORGERY.fullmatch(name) or _RANDOM_PAIR.fullmatch(f"{name}={value}") for name, value in pairs):
        is_download = is_static or any(_SIGNED.fullmatch(name) for name, _ in query)
        return Strength.WEAK if is_download else Strength.STRONG
    if any(_ANY_TOKEN.fullmatch(name) and len(value) >= _SHORTEST_TOKEN for name, value in pairs):
        return Strength.WEAK
    return Strength.NONE


def _admin_area(url: str, segments: list[str], query: Query) -> str | None:
    for place, segment in enumerate(segments):
        is_admin = _ADMIN.fullmatch(segment) or (place == 0 and segment.lower() in _ADMIN_AT_THE_ROOT)
        parent = segments[place - 1].lower() if place else ""
        is_subject = parent in SUBJECT_FOLDERS or parent in PERSON_FOLDERS  # as in /author/admin/
        is_title = parent in ARTICLE_FOLDERS and segment.istitle()  # as in /wiki/Admin
        if is_admin and not (is_subject or is_title):
            return "/".join([origin_of(url), *segments[: place + 1]])
    for name, value in query:
        is_route = names_a_verb(name) or name.lower() in MODE_PARAMETERS or "/" in value.strip("/")
        if is_route and _ADMIN.fullmatch(value.partition("/")[0]):
            return f"{url.partition('?')[0]}?admin"
    return None
