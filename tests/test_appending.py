import numpy as np
import pandas as pd
import pytest
from conftest import assert_same_run, read_run, story

import hmg
from hmg.errors import InputError
from hmg.store import Store


def events_by_id(result):
    return result.run.assignments().set_index("id").event.sort_index()


def test_whole_blocks_one_call_at_a_time_equal_one_call_and_a_corpus(posts, days, tmp_path):
    hmg.detect(posts, tmp_path / "once")
    for day in days:
        hmg.detect(day, tmp_path / "daily")
    hmg.preprocess(posts, tmp_path / "corpus")
    hmg.detect(tmp_path / "corpus", tmp_path / "from corpus")

    assert_same_run(tmp_path / "once", tmp_path / "daily")
    assert_same_run(tmp_path / "once", tmp_path / "from corpus")


def test_seen_posts_are_skipped_and_counted(days, tmp_path):
    hmg.detect(days[0], tmp_path)
    before = (tmp_path / "manifest.json").read_bytes()

    again = hmg.detect(days[0], tmp_path)
    assert (again.added, again.skipped) == (0, len(days[0]))
    assert (tmp_path / "manifest.json").read_bytes() == before

    more = hmg.detect(pd.concat(days[:2]), tmp_path)
    assert (more.added, more.skipped) == (len(days[1]), len(days[0]))


def test_days_in_parts_end_with_the_same_events_and_every_id_accounted_for(days, tmp_path):
    ever = set()
    for day in days[:3]:
        for rows in np.array_split(np.argsort(day.created_at.to_numpy(), kind="stable"), 4):
            result = hmg.detect(day.iloc[rows], tmp_path)
            ever |= set(result.run.assignments().event.dropna())

    whole = hmg.detect(pd.concat(days[:3]))
    assert hmg.evaluate(result.run.assignments(), whole.assignments).mean.ari > 0.99
    events = result.events.set_index("event")
    assert set(events.index) == ever
    assert events.posts[events.posts > 0].to_dict() == result.run.assignments().event.value_counts().to_dict()


def test_ids_carry_over_and_a_merge_is_recorded(tmp_path):
    one, other = "Marrowby flood river banks burst levee", "homes evacuated rescue boats shelter volunteers"
    first = story(one, 12, "2024-05-06T10:00", name="a")
    second = story(other, 8, "2024-05-06T10:00", name="b")
    apart = story("Quillford Tarnside goal keeper penalty striker", 10, "2024-05-06T09:00", name="c")
    before = events_by_id(hmg.detect(pd.concat([first, second, apart]), tmp_path))
    assert before.nunique() == 3

    result = hmg.detect(story(f"{one} {other}", 60, "2024-05-06T10:00", name="d"), tmp_path)

    after, events = events_by_id(result), result.events.set_index("event")
    assert after["c-0"] == before["c-0"]
    assert after["a-0"] == after["b-0"] == after["d-0"] == before["a-0"]
    assert events.merged_into.dropna().to_dict() == {before["b-0"]: before["a-0"]}
    assert events.posts[before["b-0"]] == 0
    assert len(hmg.event_posts(tmp_path, before["b-0"])) == events.authors[before["a-0"]] == 80


def test_late_posts_attach_and_change_nothing_already_assigned(posts, days, tmp_path):
    late = days[0][days[0].event == "ferry-strike"].iloc[::5]
    new = story("Marrowby flood river banks burst levee rescue boats", 30, "2024-05-06T10:00")
    before = hmg.detect(posts[~posts.id.isin(late.id)], tmp_path).assignments.set_index("id")

    result = hmg.detect(pd.concat([late, new]), tmp_path)

    after = result.run.assignments().set_index("id")
    pd.testing.assert_frame_equal(after.loc[before.index], before)
    assert set(after.event[late.id]) == set(
        before.event.reindex(posts.id[posts.event == "ferry-strike"]).mode()
    )
    assert after.event[new.id].nunique() == 1
    assert after.event["s-0"] not in set(before.event)
    events, authors = result.events.set_index("event"), pd.concat([posts, new]).set_index("id").author
    assert events.posts.to_dict() == after.event.value_counts().to_dict()
    assert events.authors.to_dict() == authors.groupby(after.event).nunique().to_dict()


def test_a_missed_day_can_be_filled_in(days, tmp_path):
    before = events_by_id(hmg.detect(pd.concat([days[0], days[2]]), tmp_path))

    result = hmg.detect(days[1], tmp_path)

    pd.testing.assert_series_equal(events_by_id(result)[before.index], before)
    assert hmg.evaluate(result.run.assignments(), days[1]).mean.ari > 0.9


def test_an_append_without_times_is_a_new_block_once(days, tmp_path):
    untimed = [day[["text", "author"]] for day in days[:2]]

    for table in (*untimed, *untimed):
        result = hmg.detect(table, tmp_path / "untimed")
    hmg.detect(days[0], tmp_path / "timed")
    mixed = hmg.detect(untimed[1], tmp_path / "timed")

    assert result.run.assignments().block.value_counts().to_dict() == {0: len(days[0]), 1: len(days[1])}
    assert (result.events.first_block != result.events.last_block).any()
    assert mixed.run.assignments().block.unique().tolist() == ["2024-05-06", "2024-05-06+1"]


def test_an_append_reads_nothing_of_old_blocks(days, tmp_path, monkeypatch):
    old = [
        days[0][:30].assign(created_at=pd.Timestamp(2024, 4, day), id=lambda t, d=day: t.id + f"-{d}")
        for day in range(1, 13)
    ]
    hmg.detect(pd.concat(old), tmp_path)
    monkeypatch.setattr("hmg.pipeline.storage.memories.REMEMBERED_BLOCKS", 9)
    opened, content = [], Store.content
    monkeypatch.setattr(Store, "content", lambda store, name: opened.append(name) or content(store, name))

    hmg.detect(days[0], tmp_path)

    assert sum(name.startswith("memory") for name in opened) == 9
    assert not [name for name in opened if name.startswith(("posts", "assignments"))]


def test_a_run_keeps_its_settings(days, tmp_path):
    hmg.detect(days[0], tmp_path, block="12h", timezone="Asia/Tokyo")

    assert hmg.detect(days[1], tmp_path).assignments.block.str.fullmatch(r".*T(00|12):00").all()
    for change in ({"block": "1d"}, {"granularity": 0.7}):
        with pytest.raises(InputError, match="cannot change"):
            hmg.detect(days[2], tmp_path, **change)
    with pytest.raises(InputError, match="Give them the same columns"):
        hmg.detect(days[2].assign(block=3), tmp_path)


def test_a_run_keeps_its_own_copy_of_the_model(days, tmp_path, monkeypatch):
    hmg.detect(days[0], tmp_path / "run")
    hmg.detect(pd.concat(days[:2]), tmp_path / "whole")
    monkeypatch.setattr("hmg.pipeline.storage.model.SHIPPED_PATH", tmp_path / "gone")

    hmg.detect(days[1], tmp_path / "run")

    assert_same_run(tmp_path / "run", tmp_path / "whole")


def test_another_model_starts_with_the_next_block_and_keeps_the_ids(posts, days, own_model, tmp_path):
    hmg.detect(pd.concat([days[0], days[1][:100]]), tmp_path / "run")
    hmg.detect(pd.concat([days[0], days[1][:100]]), tmp_path / "same")
    hmg.detect(days[1], tmp_path / "same")

    hmg.detect(days[1], tmp_path / "run", model=own_model)
    assert_same_run(tmp_path / "run", tmp_path / "same")
    hmg.detect(days[2], tmp_path / "run")
    hmg.detect(days[2], tmp_path / "same")

    switched, kept = (read_run(tmp_path / name)[0] for name in ("run", "same"))
    assert not switched.score.equals(kept.score)
    strike = switched[switched.id.isin(posts.id[posts.event == "ferry-strike"])]
    assert strike.groupby("block").event.agg(lambda events: events.mode()[0]).nunique() == 1
