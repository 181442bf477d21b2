"""Time searches of a large index: `python -m benchmarks.search FOLDER [PAGES]`.

The pages are generated straight into the index, with words by Zipf's law. Every tenth is Chinese.
A second call reuses them.
"""

import random
import statistics
import sys
import time
from itertools import accumulate

from sitecomb.formats.searchable import Part, Searchable
from sitecomb.reports.search import search_index
from sitecomb.store.projects import open_store
from sitecomb.store.text_index import TextIndex

ENGLISH = ["the", "of", "and", *(f"word{number}" for number in range(3, 50_000))]
CHINESE = [chr(0x4E00 + number) for number in range(3_000)]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(ENGLISH) + 1)))
QUERIES = [
    "word30000",
    "word500",
    "word20 word90",
    "the",
    "the of and",
    '"of the"',
    '"the word900"',
    "一",
    "一丁",
    "absent",
]


def generated_page(number):
    """A page of four sections and 400 words."""
    words, space = (ENGLISH, " ") if number % 10 else (CHINESE, "")
    weights = WEIGHTS[: len(words)]

    def text(length):
        return space.join(random.choices(words, cum_weights=weights, k=length))

    return Searchable(text(5), [Part(text(3), f"part-{part}", text(97)) for part in range(4)])


def main(folder, pages="100000"):
    random.seed(1)
    with open_store(folder, "search", create=True) as store:
        index = TextIndex(store)
    if index.stamp(1) != pages:
        with index.updating(1, pages) as edition:
            for number in range(int(pages)):
                edition.add(
                    number, f"{pages} {number}".encode(), f"https://example.com/{number}", generated_page(number)
                )

    for query in QUERIES:
        times = []
        for _ in range(5):
            began = time.process_time()
            found = search_index(index, 1, query, 0, 10)
            times.append(time.process_time() - began)
        print(f"{query:16} {found.total:6,} ranked {statistics.median(times) * 1000:6.1f} ms of CPU")


if __name__ == "__main__":
    main(*sys.argv[1:])
