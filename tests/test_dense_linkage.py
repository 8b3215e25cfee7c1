from itertools import product

import numpy as np
import pandas as pd
import pytest
import torch
from conftest import story
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from hmg.blocks import Block
from hmg.models.dense_linkage import join_examples, linkage_tree
from hmg.models.detectors.paper import PaperConfig, PaperDetector
from hmg.posts import clean_posts
from hmg.text.extraction import extract


@given(st.integers(2, 12), st.integers(0, 1000))
def test_densities_and_examples_match_a_loop_over_the_pairs_of_each_join(posts, seed):
    rng = np.random.default_rng(seed)
    weights = rng.random((posts, posts)) * (rng.random((posts, posts)) < 0.4) * (1 - np.eye(posts))
    labels = rng.integers(-2, 3, posts)

    tree = linkage_tree(rng.integers(0, 3, (posts, 3)).astype(np.float32), sparse.coo_array(weights))
    examples = join_examples(tree, labels)

    below = {post: [post] for post in range(posts)}
    for join, (large, small, joined) in enumerate(zip(tree.large, tree.small, tree.joined)):
        pairs, below[joined] = list(product(below[large], below[small])), below[large] + below[small]
        assert tree.scores[join] == pytest.approx(np.mean([(weights[p] + weights.T[p]) / 2 for p in pairs]))
        judged = [labels[a] == labels[b] for a, b in pairs if min(labels[[a, b]]) > -2 < sum(labels[[a, b]])]
        for matches in (True, False):
            weight = examples.weights[(examples.queries == join) & (examples.matches == matches)].sum()
            assert weight == pytest.approx(judged.count(matches) / max(len(judged), 1) ** 0.5)
    assert sorted(below[tree.nodes - 1]) == list(range(posts))


class Drifting(torch.nn.Module):
    """Text features, with an offset that makes all posts look alike by cosine."""

    def __init__(self, offset):
        super().__init__()
        self.offset, self.unused = offset, torch.nn.Parameter(torch.zeros(1))

    def forward(self, graph):
        return graph.ndata["feat"][:, :-2] + self.offset


@pytest.mark.parametrize("offset", [0, 100])
@pytest.mark.parametrize("sizes", [[40], [60, 6, 6], [8] * 7])
def test_the_cut_holds_whatever_the_scale_of_the_embeddings_and_the_number_of_events(offset, sizes):
    stories = [
        story(" ".join(name + word for word in "bcdfghj"), size, "2024-05-06", name=name)
        for name, size in zip(("ka", "lo", "mi", "nu", "pe", "ra", "so"), sizes)
    ]
    posts = extract(Block.of(0, clean_posts(pd.concat(stories))).posts)
    detector = PaperDetector(PaperConfig(), encoder=Drifting(offset))

    assert adjusted_rand_score(posts.event, detector.link(posts, [], 0.5).members) == 1
