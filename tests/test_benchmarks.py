import pandas as pd
import pytest

import hmg
from benchmarks.doc_tables import filled, markdown
from benchmarks.measures import measure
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

    assert scores.event_precision > 0.95
    assert scores.event_recall > 0.65
    assert scores.post_precision > 0.95


def test_the_suites_measures_match_a_count_by_hand(tmp_path):
    times = pd.to_datetime(["2024-05-06"] * 4 + ["2024-05-07"] * 2, utc=True)
    texts = ["Goal one", "goal two", "foul", "rain", "goal again", "other"]
    posts = pd.DataFrame(
        {"id": list("abcdef"), "text": texts, "created_at": times, "event": [*"xxxyx", "-1"]}
    )
    found = posts.assign(event=["1", "1", "1", None, "2", None], development=["1.1", "1.1", *[None] * 4])
    for name in ("weibo", "trec", "telegram", "match", "sample_stream"):
        posts.to_parquet(tmp_path / f"{name}.parquet")
    rows = "collection,from,until,pattern\ntelegram,,2024-05-07,goal\nmatch,,2024-05-07,goal & o\n"
    (tmp_path / "happenings.csv").write_text(rows)

    assert measure(tmp_path, "weibo", found) == 1
    assert measure(tmp_path, "trec", found) == pytest.approx(2 * 0.7 / 1.7)
    assert measure(tmp_path, "telegram", found) == 0.8
    assert measure(tmp_path, "match", found) == 1
    assert measure(tmp_path, "sample_stream", found) == 0.5


def test_a_figure_that_was_not_measured_again_stays_in_its_table():
    old = pd.DataFrame({"f1": ["0.1", "0.2"]}, ["a", "b"]).rename_axis("name")

    assert filled(old.assign(f1=["0.3", None]), markdown(old)).f1.tolist() == ["0.3", "0.2"]
