"""Sites with far more URLs than pages, for tests and for the benchmark.

A site is a function from a path with its query to a page's HTML, or to None for a 404.
"""

import random
from calendar import monthrange
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode

_WORDS = "soil rose spade prune compost seed water frost mulch hedge apple bulb shade lawn root leaf pond"
WORDS = _WORDS.split()
NOINDEX = '<meta name="robots" content="noindex">'

FILTERS = {
    "colour": ["red", "blue", "green", "black", "white", "grey"],
    "size": ["xs", "s", "m", "l", "xl", "xxl"],
    "brand": ["acme", "bolt", "crux", "dune", "echo", "fern"],
    "price": ["10", "20", "30", "40", "50", "60"],
    "fabric": ["wool", "silk", "linen", "cotton", "denim", "felt"],
    "stars": ["0", "1", "2", "3", "4", "5"],
}
PRODUCTS = [
    {name: random.Random(f"{number} {name}").choice(values) for name, values in FILTERS.items()}
    for number in range(200)
]


def prose(seed, length=40):
    """Words that no other seed gives."""
    return " ".join(random.Random(str(seed)).choices(WORDS, k=length))


def page(title, text="", links=(), head=""):
    """A page with a paragraph and a list of links. A link is an href, or an href and its text."""
    pairs = [(link, "more") if isinstance(link, str) else link for link in links]
    items = "".join(f'<li><a href="{href}">{label}</a></li>' for href, label in pairs)
    return f"<title>{title}</title>{head}<h1>{title}</h1><p>{text}</p><ul>{items}</ul>"


def split(target):
    """The path, and the parameters as a dict."""
    path, _, query = target.partition("?")
    return path, dict(parse_qsl(query))


def matching_products(chosen):
    """The first twelve products that pass the filters."""
    return [number for number, product in enumerate(PRODUCTS) if chosen.items() <= product.items()][:12]


def random_products(chosen):
    """Any twelve products, but the same for the same filters."""
    return random.Random(str(sorted(chosen.items()))).sample(range(len(PRODUCTS)), 12)


def shop(target, shown=matching_products):
    """200 products, found only through lists that link to every further filter."""
    path, chosen = split(target)
    if path == "/":
        return page("Home", prose("home"), ["/shop"])
    if path.startswith("/product/"):
        return page(prose(path, 3), prose(path), ["/", "/shop"])
    if path != "/shop":
        return None

    products = [(f"/product/{number}", f"Product {number}") for number in shown(chosen)]
    unused = [(name, value) for name, values in FILTERS.items() if name not in chosen for value in values]
    further = [(f"/shop?{urlencode(sorted({**chosen, name: value}.items()))}", value) for name, value in unused]
    return page(f"Shop {' '.join(chosen.values())}", f"{len(products)} results", products + further)


def forum(target, session="PHPSESSID"):
    """Six pages, whose links have a fresh session id in every answer."""
    path, query = split(target)
    topic = query.get("t")
    if path not in ("/", "/topic.php"):
        return None

    token = f"{session}=a1{random.getrandbits(120):030x}"
    topics = [(f"/topic.php?t={number}&{token}", f"Topic {number}") for number in range(1, 6)]
    return page(f"Topic {topic}" if topic else "Forum", prose(topic), [(f"/?{token}", "Home"), *topics])


def query_url(view, day):
    """A calendar's URL, with a query."""
    return f"/calendar?view={view}&date={day}"


def path_url(view, day):
    """A calendar's URL, with no query."""
    return f"/calendar/{view}/{day}"


def calendar(target, url=query_url, event=None):
    """200 pages beside day, week and month views. Only the month of `event`, if any, links to something."""
    path, query = split(target)
    if path == "/":
        pages = [f"/page/{number}" for number in range(1, 200)]
        return page("Home", prose("home"), [url("month", date(2027, 1, 1)), *pages])
    if path.startswith("/page/") or path == "/event":
        return page(prose(path, 3), prose(path), ["/"])
    if not path.startswith("/calendar"):
        return None

    view, text = (query["view"], query["date"]) if query else path.split("/")[2:]
    day = date.fromisoformat(text)
    first = day.replace(day=1)
    monday = day - timedelta(day.weekday())
    length = {"day": 1, "week": 7, "month": monthrange(day.year, day.month)[1]}[view]
    before = (first - timedelta(1)).replace(day=1) if view == "month" else day - timedelta(length)

    links = [(url(view, before), "Previous"), (url(view, day + timedelta(length)), "Next")]
    links += [(url("month", first), f"{first:%B}"), (url("week", monday), "Week")]
    links += [(url("day", day + timedelta(step)), day.day + step) for step in range(length)]
    if view == "month" and day == event:
        links.append(("/event", "Open day"))
    return page(f"{view.title()} of {day:%A, %B} {day.day}, {day.year}", "There are no events.", links)


def wiki(target, view="/wiki/{}?action=edit", head=NOINDEX):
    """100 articles, each with a link to a view that has the same text."""
    names = [f"{first}_{second}" for first in WORDS[:10] for second in WORDS[7:]]
    if target == "/":
        return page("Home", prose("home"), [f"/wiki/{name}" for name in names])
    for name in names:
        if target in (f"/wiki/{name}", view.format(name)):
            return page(name, prose(name), [view.format(name)], "" if target == f"/wiki/{name}" else head)
    return None
