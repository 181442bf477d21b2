"""Learning which parameters change nothing, such as a session id under a name of the site's own."""

import re
from collections import Counter

from sitecomb.formats.content import NO_CONTENT
from sitecomb.formats.page import Page
from sitecomb.formats.sameness import content_key
from sitecomb.model.shapes import ShapeTally
from sitecomb.plugins.shapes.fetched import FetchedPages
from sitecomb.plugins.shapes.memory import Memory
from sitecomb.plugins.shapes.patterns import Pair, Parts, is_paging, printable
from sitecomb.plugins.shapes.tallies import Tallies

_TOKEN = re.compile(r"(?=.*\d)[\w.-]{6,}|[A-Za-z]{16,}")
# So many different pages must prove the same. A word such as `de` may matter on only a few pages, unlike a token.
_PROOFS_FOR_TOKENS = 3
_PROOFS_FOR_WORDS = 12
_MOST_LOOKS = 300  # at pages with one parameter for each proof, before it is taken to matter
_MOST_NAMES = 10_000


class Parameters:
    """Compares the pages whose URLs differ in one parameter. One pair that differs shows that the parameter matters.

    `view=print` proves nothing about `view=gallery`. So each value has a tally, and the name's own tally counts only
    the proofs that come with a new value.
    """

    def __init__(self, tallies: Tallies, fetched: FetchedPages) -> None:
        self._tallies = tallies
        self._fetched = fetched
        self._seen = Memory()
        self._looks: Counter[str] = Counter()

    def idle_in(self, url: Parts) -> dict[str, str]:
        """The names of the URL's parameters that have proved to change nothing, each with the shape that says so."""
        idle = {}
        for name, value in url.pairs:
            of_name = _shape(url, name)
            tally = self._tallies[of_name]
            has_proofs = tally.fetched > tally.real
            if tally.is_spent:
                idle[name] = of_name
            elif has_proofs and self._tallies[_shape(url, name, value)].is_spent:
                idle[name] = _shape(url, name, value)
        return idle

    def learn(self, url: Parts, page: Page) -> None:
        """Compare a page with those that differ from it in a parameter that is still in question."""
        in_question = [pair for pair in url.pairs if self._is_in_question(url, pair[0])]
        key = content_key(page) if in_question else NO_CONTENT
        if key == NO_CONTENT:
            return

        for pair in in_question:
            twin_key = self._key_of_twin(url, pair[0], key)
            if twin_key == key:
                self._note_proof(url, pair, key)
            elif twin_key != NO_CONTENT:
                self._note_that_it_matters(url, pair)

    def check(self, url: Parts, page: Page) -> None:
        """Test a sample against the page that was fetched in its place."""
        idle = self.idle_in(url)
        twin = self._fetched.page(url.without(idle)) if idle else None
        if twin is None or content_key(twin) != content_key(page):
            for pair in url.pairs:
                if pair[0] in idle:
                    self._note_that_it_matters(url, pair)

    def _is_in_question(self, url: Parts, name: str) -> bool:
        shape = _shape(url, name)
        tally = self._tallies[shape]
        if tally.has_paid or tally.is_spent or is_paging(name):
            return False
        if len(self._looks) >= _MOST_NAMES:
            self._looks.clear()
        self._looks[shape] += 1
        return self._looks[shape] <= _MOST_LOOKS * (1 + tally.fetched)

    def _key_of_twin(self, url: Parts, name: str, key: int) -> int:
        """The content of the same URL with another value of the parameter, or with none."""
        bare = url.without([name])
        first_key = self._seen.first_owner((name, bare, "content"), key)
        if not self._seen.is_first((name, bare), url.url):
            return first_key
        twin = self._fetched.page(bare)
        return content_key(twin) if twin else NO_CONTENT

    def _note_proof(self, url: Parts, pair: Pair, key: int) -> None:
        name, value = pair
        is_token = _TOKEN.fullmatch(value)
        proof = 1 / (_PROOFS_FOR_TOKENS if is_token else _PROOFS_FOR_WORDS)
        change = ShapeTally(fetched=1, debt=proof, cost=proof, is_parameter=True)

        of_name = _shape(url, name)
        of_value = _shape(url, name, value)
        is_new_value = bool(is_token) or self._seen.is_first(of_value, url.url)
        if is_new_value and self._seen.is_first((of_name, key), url.url):
            self._tallies.add(of_name, change)
        else:
            self._tallies.add(of_name, ShapeTally(fetched=1, is_parameter=True))
        if not is_token and self._seen.is_first((of_value, key), url.url):
            self._tallies.add(of_value, change)

    def _note_that_it_matters(self, url: Parts, pair: Pair) -> None:
        self._tallies.add(_shape(url, pair[0]), ShapeTally(fetched=1, real=1, is_parameter=True))
        if self._tallies[_shape(url, *pair)].debt:
            self._tallies.add(_shape(url, *pair), ShapeTally(real=1))


def _shape(url: Parts, name: str, value: str = "*") -> str:
    """The shape of all of a site's URLs that have this parameter, or this value of it."""
    return printable(f"{url.origin}/**?{name}={value} (changes nothing)")
