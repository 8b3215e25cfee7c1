import pandas as pd
import pytest

import hmg
from benchmarks.scores import scores_of
from benchmarks.synthetic import synthetic_posts


def test_the_measures_match_a_count_by_hand():
    cells = [  # Block, label, found event, posts.
        *[(0, "a", "e1", 10), (0, "b", "e2", 6), (0, "b", "e3", 5), (0, "-1", "e4", 5), (0, "c", None, 10)],
        *[(1, "a", "e1", 5), (1, "b", "e5", 5), (1, "d", "e2", 5), (1, "-1", "e2", 1), (1, "-1", None, 9)],
    ]
    rows = [cell[:3] for cell in cells for _ in range(cell[3])]
    table = (
        pd.DataFrame(rows, columns=["block", "event", "found"]).reset_index(names="id").astype({"id": str})
    )

    scores = scores_of(table, table.assign(event=table.found)).iloc[-1]

    assert scores.event_precision == pytest.approx(5 / 7)
    assert scores.event_recall == pytest.approx(2 / 3)
    assert scores.post_precision == pytest.approx(36 / 42)
    assert (scores.link_recall, scores.link_precision) == (1 / 2, 1 / 2)


def test_the_synthetic_stream_is_seeded_and_its_vocabulary_keeps_growing():
    small, large = synthetic_posts(1000), synthetic_posts(16_000)

    pd.testing.assert_frame_equal(small, synthetic_posts(1000))
    words = [posts.text.str.split().explode().nunique() for posts in (small, large)]
    assert words[1] > 4 * words[0]
    assert 0.4 < (large.event == "-1").mean() < 0.6
    assert large.text.str.startswith("RT @").any()


def test_chatter_of_random_words_does_not_swallow_the_events():
    posts = synthetic_posts(6000, seed=5).assign(block=0)

    scores = scores_of(posts, hmg.detect(posts).assignments).iloc[-1]

    assert scores.ari > 0.8
    assert scores.post_precision > 0.8


def test_posts_that_share_common_words_by_chance_in_a_large_block_are_no_event():
    posts = synthetic_posts(30_000, chatter=0.7, reposts=0, seed=6).assign(block=0)

    scores = scores_of(posts, hmg.detect(posts).assignments).iloc[-1]

    assert scores.event_precision > 0.85
    assert scores.event_recall > 0.9
