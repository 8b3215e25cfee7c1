import numpy as np
import pandas as pd
import pytest

import hmg
from hmg.errors import InputError

LABELS = pd.DataFrame({"id": range(8), "event": ["a", "a", "b", "b", "a", "a", "-1", None]})


def test_scores_match_a_count_by_hand_and_nulls_stand_alone():
    found = pd.DataFrame(
        {"id": range(8), "block": [1] * 4 + [2] * 4, "event": ["x", "x", None, None, *"yyyy"]}
    )

    scores = hmg.evaluate(found, LABELS)

    # Block 1 has 6 pairs: 2 together in the labels, and 1 in both. Chance expects 1/3.
    assert scores.blocks.ari.tolist() == pytest.approx([(1 - 1 / 3) / (1.5 - 1 / 3), 1])
    assert scores.blocks.nmi[1] == pytest.approx(0.8)
    assert scores.blocks.posts.tolist() == [4, 2]
    assert scores.mean.ari == pytest.approx(11 / 14)
    assert not scores.oracle


def test_embeddings_are_clustered_with_the_true_count_and_marked():
    found = pd.DataFrame({"id": range(4), "embedding": list(np.array([[0, 1], [0, 1.1], [5, 0], [5.1, 0]]))})

    scores = hmg.evaluate(found, LABELS)

    assert (scores.mean.ari, scores.oracle, scores.unmatched) == (1, True, 2)


def test_a_labelled_file_without_ids_is_matched_to_its_run(days, tmp_path):
    days[0].drop(columns="id").to_csv(tmp_path / "posts.csv", index=False)
    hmg.detect(tmp_path / "posts.csv", tmp_path / "run")

    scores = hmg.evaluate(tmp_path / "run", tmp_path / "posts.csv")

    assert scores.unmatched == 0
    assert scores.mean.ari > 0.9


def test_the_marks_hold_for_a_runs_own_table_and_for_predictions(posts, own_model, tmp_path):
    hmg.detect(posts, tmp_path / "run", model=own_model)
    early = posts[posts.created_at < "2024-05-09"]
    hmg.train(
        early, tmp_path / "m", model=own_model, initial_blocks=0, window=9, predictions=tmp_path / "p.parquet"
    )

    for found in (tmp_path / "run" / "assignments.parquet", tmp_path / "p.parquet"):
        assert hmg.evaluate(found, early).blocks.trained_on.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("found", "labels", "message"),
    [
        ({"id": [99], "event": "x"}, LABELS, "share their ids"),
        ({"id": [0, 0], "event": ["x", "y"]}, LABELS, "two rows"),
        ({"id": [0]}, LABELS, "`event` or `embedding`"),
        ({"id": [0], "event": "x"}, LABELS[["id"]], "no `event` column"),
        ({"id": [0], "event": "x"}, LABELS.assign(id=0), "two labels"),
    ],
)
def test_tables_that_cannot_be_compared_are_refused(found, labels, message):
    with pytest.raises(InputError, match=message):
        hmg.evaluate(pd.DataFrame(found), labels)


def test_the_worst_merges_and_splits_come_first():
    labels = pd.DataFrame({"id": range(12), "event": list("aaabbcccccdd")})
    found = pd.DataFrame({"id": range(12), "event": [*"xxxxxyyz", None, None, "w", "w"]})

    result = hmg.evaluate(found, labels)

    assert result.merges()[["event", "label", "posts", "misplaced"]].values.tolist() == [
        ["x", "a", 3, 2],
        ["x", "b", 2, 2],
    ]
    assert result.splits().misplaced.tolist() == [3, 3, 3]
    assert set(result.splits().label) == {"c"}
