import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import assert_same_run, events_by_id, story

import hmg
from hmg.models.detectors.default.config import StoriesConfig
from hmg.models.detectors.default.stories import stories_of
from hmg.pipeline.storage.memories import Memories
from hmg.terms import hash_strings

STRIKE = "Skerrow ferry strike crews wages harbour pickets"
TRIAL = "Ostrevan trial banker fraud jury verdict"
START = pd.Timestamp("2024-05-06T09:00")


def told(words, counts, name):
    """`counts[day]` posts of one story on each day."""
    return pd.concat(
        story(words, count, START + pd.Timedelta(days=day), hours=8, name=f"{name}{day}d", seed=day)
        for day, count in enumerate(counts)
        if count
    )


def unrelated(days, per_day=6):
    """Posts of six made-up words, none of which comes twice."""
    letters = np.random.default_rng(0).choice(list("bdfgklmnprstvz"), (days * per_day, 6, 7))
    ids = [f"other-{at}" for at in range(len(letters))]
    times = START.tz_localize("UTC") + pd.to_timedelta(np.arange(len(ids)) // per_day, "D")
    texts = [" ".join(map("".join, words)) for words in letters]
    hours = pd.to_timedelta(np.arange(len(ids)) % per_day, "h")
    return pd.DataFrame({"id": ids, "text": texts, "created_at": times + hours, "author": ids})


def found_in(days, *stories):
    return events_by_id(hmg.detect(pd.concat([unrelated(days), *stories])))


def test_three_posts_a_day_for_ten_days_are_one_event():
    strike, trial = told(STRIKE, [3] * 10, "strike"), told(TRIAL, [3] * 10, "trial")

    found = found_in(10, strike, trial)

    assert found[strike.id].nunique() == found[trial.id].nunique() == 1
    assert found[strike.id].count() >= 27 <= found[trial.id].count()
    assert found.nunique() == 2


def test_one_post_can_continue_an_event():
    strike = told(STRIKE, [8, 1, 1, 0, 1, 1, 1], "strike")

    found = found_in(7, strike)

    assert found.dropna().index.tolist() == sorted(strike.id)
    assert found.nunique() == 1


def test_posts_too_few_for_an_event_start_one_with_those_of_later_days():
    strike = told(STRIKE, [1] * 8, "strike")

    found = found_in(8, strike)

    assert found[strike.id[3:]].notna().all()
    assert found.nunique() == 1


def test_one_account_that_repeats_itself_every_day_starts_no_event():
    assert found_in(8, told(STRIKE, [1] * 8, "strike").assign(author="bot")).isna().all()


@pytest.mark.parametrize(("lasted", "ids"), [(1, 2), (8, 1)])
def test_an_event_waits_longer_the_longer_it_has_lasted(lasted, ids):
    strike = told(STRIKE, [6] * lasted + [0] * 7 + [6], "strike")

    assert found_in(lasted + 8, strike)[strike.id].nunique() == ids


def test_a_story_does_not_drift_into_another():
    """Each day changes one word of eight, so nothing of the first day is left on the ninth."""
    words = f"{STRIKE} union {TRIAL} appeal judge prison sentence lawyers witness".split()
    days = [told(" ".join(words[day : day + 8]), [0] * day + [5], "drift") for day in range(13)]

    found = found_in(13, *days)

    assert set(found[days[0].id]).isdisjoint(found[days[-1].id])


def test_a_thin_stream_fed_day_by_day_gives_the_same_run(tmp_path):
    posts = pd.concat([unrelated(6), told(STRIKE, [1] * 6, "strike"), told(TRIAL, [4, 1, 0, 2], "trial")])

    hmg.detect(posts, tmp_path / "once")
    for _, day in posts.groupby(posts.created_at.dt.date):
        hmg.detect(day, tmp_path / "daily")

    assert_same_run(tmp_path / "once", tmp_path / "daily")


def test_an_event_is_known_by_the_earlier_posts_that_it_began_with(tmp_path):
    posts = pd.concat([unrelated(3), told(STRIKE, [1, 1, 1], "strike")])
    run = hmg.detect(posts, tmp_path / "run").run
    past = [Memories(run.store).of(entry) for entry in run.manifest.blocks]

    stories = stories_of(past, past[-1].end_hours, StoriesConfig())

    assert run.assignments().set_index("id").event.isna()["strike0d-0"]
    (own,) = np.flatnonzero(stories.table.event == 1)
    assert stories.table.blocks[own] == 3
    assert (
        hash_strings(pa.array(["strike0d0x"]))[0]
        in stories.groups.hashes["word"][stories.groups.sums["word"][[own]].indices]
    )
