from random import Random

import pytest

from benchmarks.nginx import MANUALS
from benchmarks.parsel_comparison import SAME, UNEXPLAINED, Comparison, generate


def test_generated_selectors_find_what_parsel_finds_unless_the_trees_differ():
    package, root = MANUALS["Python"]
    if not root.exists():
        pytest.skip(f"needs Debian's {package}")

    random = Random(1)
    kinds = {}
    for path in sorted((root / "tutorial").glob("*.html"))[:6]:
        html = path.read_text("utf-8")
        comparison = Comparison(html)
        kinds |= {(path.name, selector): comparison.explain(selector) for selector in generate(html, 50, random)}
    assert [case for case, kind in kinds.items() if kind == UNEXPLAINED] == []
    assert list(kinds.values()).count(SAME) > 0.8 * len(kinds)
