import pandas as pd
import pytest
from conftest import story
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, ShuffleSplit

import hmg

FLOOD = "Marrowby flood river banks burst levee rescue boats"
MATCH = "Quenby Rovers goal penalty striker final keeper whistle"
COMET = "Halvorsen comet tail telescope visible tonight orbit glow"


def day(date, *topics):
    return pd.concat(story(words, 12, f"2024-05-0{date}T10:00", name=f"{words[0]}{date}") for words in topics)


def files(run):
    return {file: file.read_bytes() for file in run.path.rglob("*") if file.is_file()}


def test_predict_gives_known_events_only_and_changes_nothing():
    detector = hmg.EventDetector()
    with pytest.raises(NotFittedError):
        detector.predict(["hello"])
    flood, match = detector.fit(day(6, FLOOD, MATCH)).labels_[[0, -1]]
    before, labels = files(detector.run_), detector.labels_.copy()

    assert detector.predict(day(7, MATCH, COMET, FLOOD)).tolist() == [match] * 12 + [-1] * 12 + [flood] * 12
    assert detector.predict([FLOOD, "my soggy kettle"]).tolist() == [flood, -1]
    assert detector.predict(day(6, FLOOD, MATCH)).tolist() == labels.tolist() == detector.labels_.tolist()
    assert files(detector.run_) == before and 0 < flood != match > 0


def test_a_lone_text_joins_its_event_among_untimed_posts():
    detector = hmg.EventDetector().fit(day(6, FLOOD, MATCH).text)

    assert detector.predict(["late goal by the Quenby striker"]).tolist() == [detector.labels_[-1]] != [-1]


def test_a_grid_search_scores_held_out_posts():
    posts = day(6, FLOOD, MATCH, COMET)
    split = ShuffleSplit(1, test_size=0.3, random_state=0)

    search = GridSearchCV(
        hmg.EventDetector(), {"granularity": [0.5]}, scoring="adjusted_rand_score", cv=split
    )

    assert search.fit(posts, posts.event).best_score_ == 1
