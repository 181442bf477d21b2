"""Print the median milliseconds of CPU that each query takes in a project that has been indexed."""

import statistics
import sys
import time

from sitecomb import search_project

PROJECT, STORAGE, *QUERIES = sys.argv[1:]

for query in QUERIES:
    times = []
    for _ in range(5):
        began = time.process_time()
        found = search_project(PROJECT, query, storage=STORAGE)
        times.append(time.process_time() - began)
    print(f"  {query:24}{statistics.median(times) * 1000:8.1f} ms{found.total:8,} pages ranked")
