"""How developments are numbered, stored and described. The detector's are planted."""

import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_run, story
from planting import CARD, GOAL, KICKOFF, MATCH, STRIKE, by_ending, match, moment, planted

import hmg
from hmg.models.detectors.contract import Clustering
from hmg.pipeline.events.levels import DEVELOPMENT
from hmg.pipeline.events.tables import events_of
from hmg.pipeline.streaming.numbering import Earlier, number_developments

SAVE = "Oskin penalty saved"
FIRST = {"": {""}, KICKOFF: {"e1.1"}, GOAL: {"e1.2"}, CARD: {"e1.3"}}


def detect(posts, path=None, same=None):
    with planted(same):
        return hmg.detect(posts, path)


def assert_sums_agree(path):
    assigned, table = (pd.read_parquet(path / f"{name}.parquet") for name in ("assignments", "developments"))
    inside, table = assigned.dropna(subset="development"), table.set_index("development")
    assert table.index.is_unique
    assert table.posts[table.posts > 0].to_dict() == inside.development.value_counts().to_dict()
    assert inside.development.map(table.event).tolist() == inside.event.tolist()


def test_developments_are_numbered_within_their_event_in_order_of_time(tmp_path):
    talks = moment("talks resume", 6, "2024-05-06T16:10", event=STRIKE)
    early = moment(CARD, 1, "2024-05-06T15:01", name="early")
    posts = pd.concat([match(), talks, early], ignore_index=True)

    result = detect(posts, tmp_path)

    assert by_ending(result.run, posts) == FIRST | {"talks resume": {"e2.1"}}
    assert list(result.assignments) == ["id", "block", "event", "score", "development"]
    assert list(result.developments) == ["development", *result.events]
    assert result.developments.development.tolist() == ["e1.1", "e1.2", "e1.3", "e2.1"]
    assert_sums_agree(tmp_path)


def test_figures_agree_with_the_posts_and_the_wording_sets_each_apart():
    posts = match()
    posts["text"] = "#derbyday " + posts.text
    # Beside a larger event, the match's own words are rare in the block.
    result = detect(pd.concat([posts, moment("talks resume", 300, "2024-05-06T16:10", event=STRIKE)]))

    assert "derbyday" in result.events.set_index("event").hashtags["e1"]
    assert len(result.developments) == 4
    for row, ending in zip(result.developments.itertuples(), (KICKOFF, GOAL, CARD)):
        own = posts[posts.text.str.endswith(ending)]
        assert (row.posts, row.authors) == (len(own), own.author.nunique())
        assert (row.start, row.end) == (own.created_at.min(), own.created_at.max())
        assert row.peak == own.created_at.dt.floor("min").mode()[0]
        assert set(" ".join(row.keywords).split()) == set(ending.split()) and row.hashtags == []
        assert row.headline in set(own.text)


def test_a_name_quotes_what_is_new_and_not_what_the_whole_event_says():
    posts = match()
    posts["text"] = posts.text.str.replace(" ~ ", ". ~ ")

    names = detect(posts).developments["name"]

    assert [name.lstrip("~ ") for name in names] == [each.capitalize() for each in (KICKOFF, GOAL, CARD)]


def test_a_slow_development_peaks_where_its_posts_gather():
    pair = moment(SAVE, 2, "2024-05-06T09:00", name="pair", minutes=0.5)
    slow = moment(SAVE, 9, "2024-05-06T17:00", name="slow", minutes=56)

    assert detect(pd.concat([match(), pair, slow])).developments.peak[3] == pd.Timestamp("2024-05-06T17:00Z")


def test_a_development_seen_in_two_blocks_is_summed_into_one_row(tmp_path):
    run = detect(pd.concat([match(), match("2024-05-07")]), tmp_path).run
    seen = run.sightings(DEVELOPMENT)

    table = events_of(seen.assign(number=np.tile(seen.number[:3], 2)), DEVELOPMENT)

    assert table.posts.tolist() == table.authors.tolist() == [20, 60, 40]
    assert set(zip(table.first_block, table.last_block)) == {("2024-05-06", "2024-05-07")}


def test_later_blocks_number_on_however_they_are_fed(tmp_path):
    days = [match(f"2024-05-0{day}") for day in (6, 7, 8)]
    days[1]["text"] = days[1].text.str.partition(" ~ ")[0]

    run = detect(pd.concat(days), tmp_path / "once").run
    for day in days:
        detect(day, tmp_path / "daily")

    assert by_ending(run, days[2]) == {"": {""}, KICKOFF: {"e1.4"}, GOAL: {"e1.5"}, CARD: {"e1.6"}}
    assert_same_run(tmp_path / "once", tmp_path / "daily")


def test_a_missed_block_takes_numbers_that_no_later_block_has(tmp_path):
    detect(pd.concat([match("2024-05-06"), match("2024-05-08")]), tmp_path)

    run = detect(match("2024-05-07"), tmp_path).run

    assert run.developments().development.tolist() == [f"e1.{at}" for at in (1, 2, 3, 7, 8, 9, 4, 5, 6)]


def test_ids_carry_over_merges_are_recorded_and_no_number_returns(tmp_path):
    more = [moment(SAVE, 5, f"2024-05-06T15:2{at}", name=f"save{at}") for at in range(3)]
    posts = pd.concat([match(), more[0]], ignore_index=True)
    detect(match(), tmp_path)

    run = detect(more[0], tmp_path, {KICKOFF: CARD}).run
    assert by_ending(run, posts) == FIRST | {KICKOFF: {"e1.3"}, SAVE: {"e1.4"}}

    result = detect(more[1], tmp_path, {KICKOFF: GOAL, CARD: GOAL, SAVE: None})
    gone = result.developments[result.developments.posts == 0].set_index("development").merged_into
    # Of two that were as large, the lower number stays.
    assert gone.fillna("").to_dict() == {"e1.1": "e1.2", "e1.3": "e1.2", "e1.4": ""}
    assert len(hmg.event_posts(tmp_path, "e1.1")) == 60 and hmg.event_posts(tmp_path, "e1.4").empty

    run = detect(more[2], tmp_path).run
    assert by_ending(run, posts) == FIRST | {KICKOFF: {"e1.5"}, SAVE: {"e1.6"}, CARD: {"e1.7"}}
    assert_sums_agree(tmp_path)


def test_a_block_can_lose_all_its_developments_and_the_next_still_numbers_on(tmp_path):
    detect(match(), tmp_path)

    result = detect(story(MATCH, 2, "2024-05-06T17:00"), tmp_path, dict.fromkeys([KICKOFF, GOAL, CARD]))

    assert result.developments.posts.tolist() == [0, 0, 0] and hmg.list_developments(tmp_path).empty
    assert by_ending(detect(match("2024-05-07"), tmp_path).run, match("2024-05-07"))[KICKOFF] == {"e1.4"}
    assert_sums_agree(tmp_path)


def test_late_posts_join_or_open_developments_and_change_nothing_stored(tmp_path):
    before = detect(pd.concat([match(), match("2024-05-07")]), tmp_path).run.assignments().set_index("id")
    late = pd.concat(
        [
            moment(GOAL, 2, "2024-05-06T15:37", name="late"),
            moment("stray remark", 2, "2024-05-06T15:10"),
            moment(SAVE, 5, "2024-05-06T15:20"),
        ],
        ignore_index=True,
    )

    run = detect(late, tmp_path, {KICKOFF: GOAL, CARD: None}).run

    pd.testing.assert_frame_equal(run.assignments().set_index("id").loc[before.index], before)
    assert by_ending(run, late) == {GOAL: {"e1.2"}, "stray remark": {""}, SAVE: {"e1.7"}}
    assert_sums_agree(tmp_path)


def numbered(found, events, earlier=None):
    times = pd.Series(pd.NaT, range(len(found)), "datetime64[us, UTC]")
    clustering = Clustering(np.array(events), np.ones(0), np.ones(0), None, {}, np.array(found))
    numbers = number_developments(clustering, np.array(events), times, lambda each: 10 * each, earlier)
    return DEVELOPMENT.ids(numbers).fillna("").tolist()


def test_groups_that_share_an_event_share_its_numbers():
    assert numbered([2, 0, -1, 1, 2], [1, 3, 1, 1, 1]) == ["e1.11", "e3.31", "", "e1.12", "e1.11"]


@pytest.mark.parametrize("late", [None, np.ones(4, bool)])
def test_an_id_does_not_follow_its_posts_into_another_event(late):
    earlier = Earlier(np.array([2, 2, 2, 1]), DEVELOPMENT.numbers(pd.Series(["e2.1"] * 3 + ["e1.5"])), late)

    assert numbered([0, 0, 0, 1], [1, 1, 1, 1], earlier) == ["e1.11"] * 3 + ["e1.5"]


@pytest.mark.parametrize("key", [1, "one"])
def test_pandas_opens_a_run_before_and_after_its_first_developments(key, tmp_path):
    detect(story(MATCH, 8, "2024-05-05").assign(block=key), tmp_path)
    empty = pd.read_parquet(tmp_path / "developments.parquet")

    detect(match().assign(block=key * 2, place="Quillford"), tmp_path)

    table = pd.read_parquet(tmp_path / "developments.parquet")
    assert empty.empty and table.place.tolist() == ["Quillford"] * 3
    pd.testing.assert_series_equal(table.dtypes, empty.dtypes)
    assert_sums_agree(tmp_path)


def test_the_estimator_keeps_developments_and_their_numbering_across_save_and_load(tmp_path):
    whole = detect(pd.concat([match(), match("2024-05-07")]), tmp_path / "whole")
    with planted():
        hmg.EventDetector().fit(match()).save(tmp_path / "saved")
        loaded = hmg.EventDetector.load(tmp_path / "saved").partial_fit(match("2024-05-07"))
        loaded.save(tmp_path / "saved")

        pd.testing.assert_frame_equal(loaded.developments_, whole.developments)
        assert_same_run(tmp_path / "saved", tmp_path / "whole")
        hmg.EventDetector().fit(story(MATCH, 8, "2024-05-05")).save(tmp_path / "saved", overwrite=True)
    assert pd.read_parquet(tmp_path / "saved" / "developments.parquet").empty


def test_predictions_number_developments_across_blocks_and_can_be_written_again(own_model, tmp_path):
    posts = pd.concat([match(), match("2024-05-07")], ignore_index=True)
    options = {"model": own_model, "initial_blocks": 0, "window": 9, "predictions": tmp_path / "p.parquet"}

    with planted():
        for name in ("model", "again"):
            hmg.train(posts, tmp_path / name, **options)
        expected = hmg.detect(posts, tmp_path / "run", model=own_model).run.assignments()

    found = pd.read_parquet(tmp_path / "p.parquet")
    pd.testing.assert_series_equal(found.development, expected.development)
    assert found.development.nunique() == 6
