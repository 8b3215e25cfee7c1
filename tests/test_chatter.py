from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hmg
from hmg.models.detectors.default.block_terms import block_terms
from hmg.models.detectors.default.chatter import SPARE_USES, event_features
from hmg.models.detectors.default.graph import SHARED_TERM_POSTS
from hmg.models.detectors.default.word_weights import word_use
from hmg.posts import clean_posts

WORDS = [f"w{number}" for number in range(12)]


@given(st.lists(st.frozensets(st.sampled_from(WORDS), min_size=1, max_size=4), min_size=1, unique=True))
def test_own_words_match_a_loop_over_groups_and_words(bags):
    none = [[] for _ in bags]
    table = {
        "text": "",
        "words": list(map(sorted, bags)),
        "entities": none,
        "hashtags": none,
        "mentions": none,
    }
    block, stages = block_terms(clean_posts(pd.DataFrame(table)), []), hmg.load_model().detector.stages
    members = np.arange(len(bags)) // 3
    groups = stages.tree(word_use(block, stages.config.graph)).singles.merge(members)

    features = event_features(block, members, groups, groups.sizes, groups.sizes, ["own_words"])

    everywhere = Counter(word for bag in bags for word in bag)
    for group, value in enumerate(features[:, 0]):
        own = [bags[row] for row in np.flatnonzero(members == group)]
        total = sum(
            (uses - 1) ** 2 / (everywhere[word] + SPARE_USES)
            for word, uses in Counter(word for bag in own for word in bag).items()
            if everywhere[word] >= SHARED_TERM_POSTS
        )
        assert value == pytest.approx((total / len(own)) ** 0.5, abs=1e-5)
