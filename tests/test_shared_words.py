import numpy as np
import pandas as pd
import pytest

from hmg.models.detectors.default.shared_words import SHARED_WORD_FEATURES, shared_words
from hmg.models.groups import Groups
from hmg.models.similarity import Pairs
from hmg.terms import TermCounts, count_terms, weigh


def features(story, group, uses):
    """`uses` are the posts that hold each word in each block of 100."""
    words = count_terms(pd.Series([story.split(), group.split()]))
    rows = weigh(words, np.ones(len(words.hashes), np.float32))
    groups = Groups(np.ones(2), {"word": rows.matrix}, {"word": np.ones(2)}, {"word": rows.hashes})
    counts = [TermCounts(words.hashes, np.full(len(words.hashes), each), 100) for each in uses]
    columns = shared_words(Pairs(groups, np.array([0]), np.array([1])), counts)
    return {name: column[0] for name, column in zip(SHARED_WORD_FEATURES, columns, strict=True)}


@pytest.mark.parametrize(("group", "rest"), [("a x y z", 0), ("a b y z", 0.25), ("a b c z", 0.5)])
def test_other_words_is_the_root_of_the_cosine_without_its_largest_part(group, rest):
    assert features("a b c d", group, [2, 2])["other_words"] == pytest.approx(rest**0.5, abs=1e-3)


def test_a_word_that_is_used_every_day_is_told_from_one_that_has_just_come_up():
    theme, news = (features("a b", "a c", uses) for uses in ([4] * 8, [0] * 6 + [16, 16]))

    assert theme["rarity"] == pytest.approx(news["rarity"]) == pytest.approx(np.log(900 / 33))
    assert (theme["steadiness"], news["steadiness"]) == pytest.approx((0.7, 0.1))
    assert theme["onset"] == pytest.approx(0, abs=1e-6)
    assert news["onset"] == pytest.approx(np.log1p(32 * np.log(4)))
    assert news["rise"] > theme["rise"] + 0.5
