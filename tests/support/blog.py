"""A small blog whose frame has no telling names, so that only its repetition gives it away."""

import random
from pathlib import Path

from sitecomb import diff_runs, export_pages
from tests.support.running import crawl_summary, read_lines
from tests.support.server import Answer

_WORDS = "soil rose spade prune compost seed water frost mulch hedge apple bulb shade lawn root leaf"
WORDS = _WORDS.split()
FOOTER = "Write to us at 1 Garden Lane."


def prose(seed, count=30):
    """A sentence that is the same for the same seed."""
    return " ".join(random.Random(seed).choices(WORDS, k=count)).capitalize() + "."


class Blog:
    """Serves `/` and the posts `/p0`, `/p1` and so on. Change an attribute to edit the site.

    `extra[number]` stands in the middle of one post, and `tail` after each. Either may be a function, which is
    called for each request.
    """

    def __init__(self, site, posts=6):
        self.site = site
        self.posts = posts
        self.extra = {}
        self.heads = {}
        self.tail = ""
        self.footer = FOOTER
        self.holder = "main"
        site["/"] = lambda hit: self._framed("Home", "<h1>Home</h1><p>Welcome.</p>", links=range(self.posts))
        site.update({f"/p{number}": lambda hit, number=number: self.post(number) for number in range(posts + 3)})

    def post(self, number):
        """The HTML of a post."""
        extra, tail = (part() if callable(part) else part for part in (self.extra.get(number, ""), self.tail))
        body = f"<h1>Post {WORDS[number]}</h1><p>{prose(number)}</p>{extra}<p>{prose(-number - 1)}</p>{tail}"
        return self._framed(f"Post {WORDS[number]}", body, self.heads.get(number, ""))

    def crawl(self, **options):
        """Crawl the blog once more."""
        return crawl_summary(self.site.url, **options)

    def changes(self, **options):
        """The kind, path, old words and new words of each change of the last run."""
        found = diff_runs(self.site.host, **options).changes
        return [tuple(map(self._short, (each.change, each.url, each.before, each.after))) for each in found]

    def dated(self):
        """The paths that have a lastmod. The blog gives no dates, so these have been seen to change."""
        return [path for path, date in self.exported("lastmod").items() if date]

    def exported(self, field):
        """One field of each page of the last run, by path."""
        Path("blog.jsonl").unlink(missing_ok=True)
        export_pages(self.site.host, "blog.jsonl", fields=["url", field])
        return dict(sorted((self._short(each["url"]), each[field]) for each in read_lines("blog.jsonl")))

    def _framed(self, title, body, head="", links=()):
        menu = "".join(f'<a href="/p{number}">{WORDS[number]}</a> ' for number in links)
        return (
            f"<meta charset=utf-8><title>{title} | Garden</title>{head}"
            f"<{self.holder}>{body}<div class=x9><p>{self.footer}</p></div></{self.holder}><nav>{menu}</nav>"
        )

    def _short(self, value):
        return value.replace(self.site.origin, "") if isinstance(value, str) else value


def restless_blog(site):
    """A blog whose bytes differ with each request, and whose content does not."""
    blog = Blog(site, posts=4)
    draw = random.Random()
    blog.tail = lambda: f"<script>nonce={draw.random()}</script><aside>Take 5 mg of <a href=/a.pdf>this</a></aside>"
    blog.heads[0] = "<meta name=description content=Roses><meta name=last-modified content=2024-06-01>"
    site["/a.pdf"] = Answer("%PDF", type="application/pdf", headers={"ETag": '"one"'})
    return blog
