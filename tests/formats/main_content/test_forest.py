import random

import pytest

from sitecomb.formats.main_content.forest import Forest, Split


def random_tree(chance, depth):
    if depth == 0 or chance.random() < 0.2:
        return chance.randint(-200, 200)
    feature = chance.choice([0, 1, 2, 4])  # one is never used
    return Split(feature, chance.randint(0, 5), random_tree(chance, depth - 1), random_tree(chance, depth - 1))


def walk(node, row):
    while isinstance(node, Split):
        node = node.low if row[node.feature] <= node.threshold else node.high
    return node


@pytest.mark.parametrize("seed", range(10))
def test_a_score_is_that_of_a_walk_down_each_tree(seed):
    chance = random.Random(seed)
    trees = [random_tree(chance, 5) for _ in range(1 + 3 * seed)]
    rows = [[chance.randint(-2, 12) / 2 for _ in range(6)] for _ in range(50)]
    assert list(map(Forest(trees).score, rows)) == [sum(walk(tree, row) for tree in trees) for row in rows]
