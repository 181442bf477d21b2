"""Train the model that finds a page's main content, or cross-validate it. `docs/main-content.md` has the method.

pip install lightgbm scikit-learn
WCXB=wcxb-dev.jsonl.zst python -m training.main_content [--cross-validate]
"""

import argparse
import zlib
from collections import Counter, defaultdict
from urllib.parse import urlsplit

import lightgbm
import msgspec
import numpy
import turbohtml
from publicsuffixlist import PublicSuffixList
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks import wcxb
from sitecomb.formats.main_content import main_content
from sitecomb.formats.main_content.boxes import Layout, outwards
from sitecomb.formats.main_content.claims import claims_of
from sitecomb.formats.main_content.features import Features, Lexicon, name_weight, opening_of
from sitecomb.formats.main_content.forest import Split
from sitecomb.formats.main_content.landmarks import marked_content
from sitecomb.formats.main_content.model import MODEL_FILE, SCORE_SCALE, Model, Weights
from sitecomb.formats.main_content.trimmings import cut_trimmings
from sitecomb.formats.markdown.writing import write_markdown
from sitecomb.formats.repairs import repair
from sitecomb.model.urls import resolve
from training.labels import Expected

CREDIT = "Learned from WCXB, the Web Content Extraction Benchmark, by Murrough Foley (CC BY 4.0), commit c039d5e."
FOLDS = 10
LEAST_SITES = {"names": 8, "openings": 15}  # that must use a word, so that no site is learned by heart
LEAST_WEIGHT = 0.02  # of a word that is worth its place in the file
LEAST_FOUND = 0.5  # of the expected text. A page with less was labelled from what its scripts showed
TREES = 100
BOOSTING = {
    "objective": "cross_entropy",
    "num_leaves": 12,
    "learning_rate": 0.17,
    "feature_fraction": 0.3,
    "min_sum_hessian_in_leaf": 20,
    "lambda_l2": 50,
    "max_bin": 31,
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "verbose": -1,
}
SUFFIXES = PublicSuffixList()


class Example:
    """A labelled page, as boxes with their labels and their weights in training."""

    def __init__(self, page):
        host = urlsplit(page.url).hostname or ""
        self.page = page
        self.site = SUFFIXES.privatesuffix(host) or host
        self.fold = zlib.crc32(self.site.encode()) % FOLDS
        document = repaired(page)
        self.claims = claims_of(document)
        part = marked_content(document)
        cut_trimmings(part)
        self.layout = Layout(part)

        expected = Expected(page.text)
        labels = [expected.label(box) for box in self.layout.filled]
        found = sum(label.share * label.words for label in labels)
        self.is_usable = found > LEAST_FOUND * expected.size
        self.shares = [label.share for label in labels]

        # A box weighs what it can cost the page's score, and no page weighs much more than another.
        weights = numpy.array([min(0.3, (label.words + 2) / (expected.size + 50)) for label in labels])
        self.weights = weights * min(1, 2 / (weights.sum() or 1)) ** 0.7

    def rows(self, lexicon):
        return Features(self.layout, lexicon, self.claims).rows()

    def names(self):
        """Yield for each box how much each name counts, of its own and of the boxes around it."""
        for box in self.layout.filled:
            counts = Counter()
            for outer in outwards(box):
                counts.update(dict.fromkeys(outer.names, name_weight(outer, self.layout.root.total.size)))
            yield counts

    def openings(self):
        for box in self.layout.filled:
            yield dict.fromkeys(opening_of(box), 1)


class WordTable:
    """The names or the openings of every box, from which weights can be fitted on some of the folds."""

    def __init__(self, examples, kind):
        vectorizer = DictVectorizer()
        self._matrix = vectorizer.fit_transform(row for example in examples for row in getattr(example, kind)())
        self._words = vectorizer.feature_names_
        self._least_sites = LEAST_SITES[kind]
        self._folds = numpy.array([example.fold for example in examples for _ in example.shares])
        self._is_content, self._weights = labels_of(examples)
        self._is_content = self._is_content > 0.5

        self._sites = defaultdict(lambda: defaultdict(set))  # by fold and word
        start = 0
        for example in examples:
            end = start + len(example.shares)
            for column in set(self._matrix[start:end].indices):
                self._sites[example.fold][column].add(example.site)
            start = end

    def fit(self, folds):
        sites = Counter()
        for fold in folds:
            sites.update({column: len(each) for column, each in self._sites[fold].items()})
        columns = sorted(column for column, count in sites.items() if count >= self._least_sites)

        rows = numpy.isin(self._folds, list(folds))
        regression = LogisticRegression(C=0.03, solver="liblinear", tol=0.01, random_state=0)
        regression.fit(self._matrix[rows][:, columns], self._is_content[rows], self._weights[rows] ** 0.7)
        weights = zip(columns, regression.coef_[0].tolist(), strict=True)
        return {self._words[column]: round(100 * weight) for column, weight in weights if abs(weight) >= LEAST_WEIGHT}


class Trainer:
    def __init__(self, examples):
        self._examples = [example for example in examples if example.is_usable]
        self._tables = {kind: WordTable(self._examples, kind) for kind in LEAST_SITES}
        self._lexicons = {}

    def train(self, folds):
        """The trees see each page through a lexicon that was fitted without its site, as they will see new sites."""
        examples = [example for example in self._examples if example.fold in folds]
        rows = [row for each in examples for row in each.rows(self._lexicon(folds - {each.fold}))]
        shares, weights = labels_of(examples)
        booster = lightgbm.train(BOOSTING, lightgbm.Dataset(numpy.array(rows), shares, weight=weights), TREES)
        trees = [tree_of(each["tree_structure"]) for each in booster.dump_model()["tree_info"]]
        return Weights(CREDIT, len(rows[0]), self._lexicon(folds), trees)

    def _lexicon(self, folds):
        if folds not in self._lexicons:
            self._lexicons[folds] = Lexicon(**{kind: table.fit(folds) for kind, table in self._tables.items()})
        return self._lexicons[folds]


def labels_of(examples):
    shares = numpy.concatenate([example.shares for example in examples])
    weights = numpy.concatenate([example.weights for example in examples])
    return shares, weights / weights.mean()


def tree_of(node):
    if "leaf_value" in node:
        return round(node["leaf_value"] * SCORE_SCALE)
    threshold = float(f"{node['threshold']:.5g}")
    return Split(node["split_feature"], threshold, tree_of(node["left_child"]), tree_of(node["right_child"]))


def repaired(page):
    document = turbohtml.parse(page.html, positions=False, allow_declarative_shadow_roots=False)
    repair(document)
    return document


def cross_validate(trainer, examples, folds):
    """Score the Markdown of each page, as a model gives it that has seen no page of its site."""
    models = {fold: Model(trainer.train(folds - {fold})) for fold in folds}
    scores = []
    for example in examples:
        page = example.page
        part = main_content(repaired(page), model=models[example.fold])
        scores.append((page.type, wcxb.score(write_markdown(part, resolve(page.url), "UTF-8"), page.text)))
    wcxb.print_scores(scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cross-validate", action="store_true", help="print scores, and leave the model as it is")
    arguments = parser.parse_args()

    examples = [Example(page) for page in wcxb.read_pages(wcxb.PAGES)]
    trainer = Trainer(examples)
    folds = frozenset(range(FOLDS))
    if arguments.cross_validate:
        cross_validate(trainer, examples, folds)
    else:
        MODEL_FILE.write_bytes(msgspec.json.encode(trainer.train(folds)) + b"\n")


if __name__ == "__main__":
    main()
