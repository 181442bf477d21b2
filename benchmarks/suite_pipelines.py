"""What feeds an LLM pipeline: get, chunks, updates and search. Times are CPU seconds, with those of the pool."""

import random
import resource
import statistics
import subprocess
import tempfile
from itertools import accumulate
from pathlib import Path

from nginx import MANUALS, serving
from timing import BIN, measure, script

ENGLISH = ["the", "of", "and", *(f"word{number}" for number in range(3, 50_000))]
CHINESE = [chr(0x4E00 + number) for number in range(3_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(ENGLISH) + 1)))  # Zipf's law
QUERIES = ["word30000", "word500", "word300 of the word20", "the", '"of the"', '"the of and the"', "一", "一丁"]


def cpu_seconds(action):
    """The CPU time of the processes that `action` runs, and what it returns."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = action()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, result


def report(name, command, rounds=1):
    """Print the median CPU time and the highest peak of memory, and return the time."""
    runs = [cpu_seconds(lambda: measure(command, lambda folder: None)) for _ in range(rounds)]
    seconds = statistics.median(seconds for seconds, _ in runs)
    print(f"  {name:24}{seconds:8.2f} s{max(result.megabytes for _, result in runs):6.0f} MB", flush=True)
    return seconds


def sitecomb(command, url, storage, *more):
    return [BIN / "sitecomb", command, url, "--storage", storage, *more]


def crawl(url, storage):
    subprocess.run(sitecomb("crawl", url, storage, "--concurrency", "32", "-q"), check=True)


def on_a_manual(name, page, rounds):
    with tempfile.TemporaryDirectory() as storage, serving(MANUALS[name][1]) as url:
        print(f"\n{name} manual")
        report(f"get {page}", [BIN / "sitecomb", "get", url + page], 5 * rounds)
        crawl(url, storage)
        export = sitecomb("export", url, storage, "-q")
        subprocess.run([*export, "--chunks", "-o", Path(storage, "first.jsonl")], check=True)  # this learns the frame

        lines = report("Markdown to JSON Lines", [*export, "--fields", "url,title,markdown", "-o", "out.jsonl"], rounds)
        folder = report("Markdown to a folder", [*export, "-o", "out/"], rounds)
        chunks = report("chunks", [*export, "--chunks", "-o", "out.jsonl"], rounds)
        print(f"  Chunks take {chunks / lines:.2f} times the first, and {chunks / folder:.2f} times the second")


def write_page(root, number, pages):
    """A page of four sections and 400 words. Every tenth is Chinese. Page N links to pages 10N+1 to 10N+10."""
    words, space = (ENGLISH, " ") if number % 10 else (CHINESE, "")
    weights = WEIGHTS[: len(words)] if words is CHINESE else WEIGHTS

    def text(length):
        return space.join(random.choices(words, cum_weights=weights, k=length))

    children = range(10 * number + 1, min(10 * number + 11, pages))
    menu = "".join(f'<a href="/{child}.html">More</a>' for child in children)
    sections = "".join(f'<h2 id="part-{part}">{text(3)}</h2><p>{text(97)}</p>' for part in range(4))
    html = f"<meta charset=utf-8><title>{text(5)}</title><nav>{menu}</nav><main>{sections}</main>"
    Path(root, f"{number or 'index'}.html").write_text(html, "utf-8")


def at_scale(pages):
    """Memory is flat if its peaks hardly differ between two sizes."""
    random.seed(1)
    with tempfile.TemporaryDirectory() as root, tempfile.TemporaryDirectory() as storage, serving(root) as url:
        for number in range(pages):
            write_page(root, number, pages)
        crawl(url, storage)

        print(f"\n{pages:,} generated pages")
        export = sitecomb("export", url, storage, "-q")
        search = sitecomb("search", url, storage, "word500")
        report("Markdown to a folder", [*export, "-o", "out/"])
        report("chunks", [*export, "--chunks", "-o", "out.jsonl"])
        report("the first search", search)
        report("a later search", search, 5)
        subprocess.run(script("sitecomb_search", url, storage, *QUERIES), check=True)

        for number in range(1, pages, 100):
            write_page(root, number, pages)
        crawl(url, storage)
        print("After one page in a hundred has changed")
        report("chunks since run 1", [*export, "--chunks", "--since-run", "1", "-o", "out.jsonl"])
        report("the first search", search)


def run(rounds):
    on_a_manual("PostgreSQL", "sql-select.html", rounds)
    on_a_manual("Python", "library/json.html", rounds)
    at_scale(10_000)
    at_scale(100_000)
