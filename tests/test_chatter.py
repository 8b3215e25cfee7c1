from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmg.models.chatter import SPARE_USES, event_features
from hmg.models.evidence import gather_evidence
from hmg.models.tight import SHARED_TERM_POSTS, build_scene, tight_groups
from hmg.posts import clean_posts
from hmg.relations import COMBINED, GraphConfig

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
    evidence = gather_evidence(clean_posts(pd.DataFrame(table)), [])
    scene = build_scene(evidence, evidence.idf["word"], GraphConfig())
    edges = tuple(ends.numpy() for ends in scene.graph.edges(etype=COMBINED))
    found = tight_groups(evidence, scene.weighted, scene.graph.ndata["feat"][:, :-2].numpy(), edges, 0.3)

    features = event_features(evidence, found.members, found.groups, found.groups.sizes, ["own_words"])

    everywhere = Counter(word for bag in bags for word in bag)
    for group, value in enumerate(features[:, 0]):
        own = [bags[row] for row in np.flatnonzero(found.members == group)]
        total = sum(
            (uses - 1) ** 2 / (everywhere[word] + SPARE_USES)
            for word, uses in Counter(word for bag in own for word in bag).items()
            if everywhere[word] >= SHARED_TERM_POSTS
        )
        assert value == pytest.approx((total / len(own)) ** 0.5, abs=1e-5)
