"""Later inputs against what a run holds: deletions, edits, repeats and stray times."""

import json
import random

import pandas as pd
import pytest
from conftest import FIRE, FLOOD, assert_sound, events_in, files_with, story

import hmg
from hmg.pipeline.storage.index import Index
from hmg.store import writing


def texts_in(run):
    return pd.read_parquet(run / "posts.parquet").set_index("id").text.to_dict()


def tweets(path, posts, *notices):
    records = [
        {"id_str": row.id, "text": row.text, "created_at": str(row.created_at)}
        | {"user": {"screen_name": row.author, "id_str": f"u{row.author}"}}
        for row in posts.itertuples()
    ]
    path.write_text("".join(json.dumps(record) + "\n" for record in [*records, *notices]))
    return path


def deletion(post):
    return {"delete": {"status": {"id_str": post, "user_id_str": "0"}}}


def test_a_later_notice_removes_a_post_and_an_early_one_keeps_it_out(news, tmp_path):
    run, first = tmp_path / "run", tweets(tmp_path / "first.jsonl", pd.concat(news[:2]))
    hmg.report(hmg.detect(first, run).run)

    hmg.detect(
        tweets(tmp_path / "notices.jsonl", news[0][:0], deletion("flood6-3"), deletion("fire8-0")), run
    )
    hmg.detect([first, tweets(tmp_path / "next.jsonl", news[2])], run)

    assert set(texts_in(run)) == set(pd.concat(news).id) - {"flood6-3", "fire8-0"}
    assert files_with(run, "flood63x") == set() and (run / "report.html").exists()
    assert_sound(run)


@pytest.mark.parametrize("day", [0, 1], ids=["settled block", "newest block"])
def test_a_changed_text_replaces_the_old_one_and_an_old_export_does_not_undo_it(day, news, news_run):
    before, old = events_in(news_run), news[day].text[2].split()[-1]
    corrected = news[day].assign(text=news[day].text.str.replace(old, "unhurt"))

    result = hmg.detect(corrected, news_run)
    hmg.detect(news[day], news_run)

    assert (result.added, result.skipped) == (0, 29)
    assert texts_in(news_run)[news[day].id[2]] == corrected.text[2]
    assert files_with(news_run, old) == set()
    pd.testing.assert_series_equal(events_in(news_run), before)
    assert_sound(news_run)


def test_row_numbers_for_ids_lose_no_post(news, tmp_path):
    for day in (*news[:2], *news[:2]):
        hmg.detect(day.assign(id=range(30)), tmp_path)

    assert sorted(pd.read_parquet(tmp_path / "posts.parquet").text) == sorted(pd.concat(news[:2]).text)


def test_a_new_author_column_or_clock_adds_no_post_twice(news, tmp_path):
    twins = pd.concat([news[0], news[0][:1]], ignore_index=True).drop(columns="id")
    first = hmg.detect(twins.drop(columns="author"), tmp_path).assignments

    signed = hmg.detect(twins, tmp_path)
    shifted = hmg.detect(twins[1:-1].assign(created_at=twins.created_at + pd.Timedelta(hours=13)), tmp_path)
    repeated = hmg.detect(twins[1:7].assign(created_at=twins.created_at + pd.Timedelta(days=1)), tmp_path)

    assert (signed.added, shifted.added, repeated.added) == (0, 0, 6)
    assert sorted(signed.assignments.id) == sorted(first.id)
    assert signed.assignments.event.equals(first.event)


def test_a_post_with_an_id_is_known_on_any_day(news, news_run):
    moved = news[0].assign(created_at=news[0].created_at + pd.Timedelta(days=40))

    result = hmg.detect(moved, news_run)

    assert (result.added, result.skipped) == (0, 30)
    assert set(result.assignments.block) == {"2024-05-06"} and result.assignments.event.notna().all()


@pytest.mark.parametrize("time", ["2042-05-07", "2024-06-20", "1970-01-01"])
def test_a_stray_time_is_reported_and_changes_nothing_for_the_others(time, days, tmp_path, caplog):
    stray = days[0][:1].assign(id="stray", text="What a day", created_at=pd.Timestamp(time, tz="UTC"))
    morning = days[1].sort_values("created_at")[:120]
    for name, extra in (("plain", stray[:0]), ("stray", stray)):
        hmg.detect(pd.concat([morning, extra]), tmp_path / name)
        hmg.detect(days[1], tmp_path / name)

    plain, run = hmg.Run(tmp_path / "plain"), hmg.Run(tmp_path / "stray")
    assert f"dated far from all others, such as 'stray' on {time}" in caplog.text
    assert (run.oldest, run.newest, run.stray_blocks) == (plain.oldest, plain.newest, [time])
    pd.testing.assert_frame_equal(run.assignments(plain.parts), plain.assignments())
    pd.testing.assert_frame_equal(*(hmg.list_events(each, since="24h") for each in (run, plain)))

    hmg.detect(stray.assign(created_at=plain.newest), run.path)
    assert set(hmg.Run(run.path).assignments().block) == set(plain.parts)


def test_posts_without_a_time_do_not_join_a_stray(news):
    odd = news[0][:2].assign(
        id=["stray", "undated"], created_at=pd.to_datetime(["2042-01-01", None], utc=True)
    )

    assert hmg.detect(pd.concat([news[0], odd])).assignments.block.tolist()[-2:] == [
        "2042-01-01",
        "2024-05-06",
    ]


def test_the_index_agrees_with_a_dictionary_and_stays_a_few_files(tmp_path):
    rng, model, sizes = random.Random(0), set(), []
    with writing(tmp_path, "run") as writer:
        for part in range(64):
            keys = pd.Series([rng.getrandbits(10) << 54 for _ in range(20)], dtype="uint64").to_numpy()
            (index := Index(writer, sizes)).add(keys, part)
            model |= {(key, part) for key in keys}

            rows, parts = index.find(keys)

            assert set(zip(keys[rows], parts)) == {pair for pair in model if pair[0] in keys}
            assert len(writer.files) == len(sizes) <= 6


@pytest.mark.parametrize("seed", range(2))
def test_any_sequence_of_changes_leaves_the_posts_that_a_simple_model_expects(seed, tmp_path):
    rng, run, file = random.Random(seed), tmp_path / "run", tmp_path / "posts.jsonl"
    held, barred, exports, cutoff = {}, set(), [], pd.Timestamp(0, tz="UTC")

    def feed(posts, deleted=(), *, edits=False):
        hmg.detect(tweets(file, posts, *map(deletion, deleted)) if deleted else posts, run)
        barred.update(deleted)
        for row in posts.itertuples():
            held[row.id] = row if edits else held.get(row.id, row)

    def new(turn, start, count=6):
        exports.append(story(rng.choice([FLOOD, FIRE]), count, start, name=f"t{turn}n", seed=turn))
        return exports[-1]

    feed(pd.concat([new(100 + day, f"2024-05-0{day}T10:00", 12) for day in (5, 6, 7)]))
    actions = ["append", "late", "stray", "again", "edit", "delete", "id", "author", "before", "clock"]
    for turn, action in enumerate(rng.sample(actions, len(actions))):
        some = pd.DataFrame(rng.sample(list(held.values()), 2)).drop(columns="Index")
        if action in ("append", "late"):
            feed(new(turn, f"2024-05-0{rng.choice([7, 8] if action == 'append' else [4, 5, 6])}T15:00"))
        elif action == "stray":
            feed(new(turn, rng.choice(["2042-01-01", "1999-01-01"]), 1))
        elif action == "again":
            feed(pd.concat(exports))
        elif action == "edit":
            feed(some.assign(text=f"Corrected {turn} " + some.id), edits=True)
        elif action == "clock":
            some = some[some.created_at.dt.year == 2024]
            feed(some.assign(created_at=some.created_at + pd.Timedelta(hours=20)))
        elif action == "delete":
            feed(some[:0], list(some.id))
        elif action == "before":
            hmg.forget(run, before=(cutoff := pd.Timestamp("2024-05-05T10:30", tz="UTC")))
        else:
            hmg.forget(run, **{f"{action}s": some[action]})
            barred.update(some.id)
        held = {name: row for name, row in held.items() if name not in barred and row.created_at >= cutoff}

        assert texts_in(run) == {name: row.text for name, row in held.items()}, action
        assert len(events_in(run)) == len(held)
        assert_sound(run)
    assert hmg.detect(pd.concat(exports), run).added == 0
    assert texts_in(run) == {name: row.text for name, row in held.items()}
