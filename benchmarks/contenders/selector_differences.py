"""Print how the results of generated selectors differ between sitecomb and parsel, on the real pages."""

import sys
from collections import Counter
from pathlib import Path
from random import Random

sys.path.append(str(Path(__file__).parent.parent))
import wcxb
from parsel_comparison import Comparison, generate

SELECTORS_A_PAGE = 4

random = Random(1)
kinds = Counter()
for page in wcxb.read_pages(wcxb.PAGES):
    comparison = Comparison(page.html)
    kinds.update(map(comparison.explain, generate(page.html, SELECTORS_A_PAGE, random)))

print(f"\n{kinds.total():,} generated selectors, beside parsel")
for kind, count in kinds.most_common():
    print(f"  {kind:46}{count:6,}{count / kinds.total():7.1%}")
