import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from hmg.cleaning.cells import TAGS_DTYPE, as_strings
from hmg.cleaning.columns import COLUMNS
from hmg.errors import InputError
from hmg.posts import clean_posts

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=20)


def values(column):
    return [None if value is np.nan else value for value in column.tolist()]


def cleaned(name, cells):
    return values(clean_posts(pd.DataFrame({"text": "hello"} | {name: cells}))[name])


@pytest.mark.parametrize("frame", [pd.DataFrame(), pd.DataFrame({"text": ["hello", None]})])
def test_the_columns_and_their_types_are_fixed(frame):
    posts = clean_posts(frame)

    assert list(posts) == list(COLUMNS[:-1])
    times = "datetime64[us, UTC]"
    assert list(posts.dtypes) == [
        "str",
        "str",
        times,
        "str",
        "str",
        TAGS_DTYPE,
        "float64",
        "float64",
        *["str"] * 3,
        *[TAGS_DTYPE] * 5,
        times,
        *["Int64"] * 2,
        *["str"] * 6,
    ]
    assert posts[["id", "text", "tags"]].notna().all(axis=None)


def test_aliases_and_other_columns_leave_the_input_alone():
    columns = {" Tweet ID": [7, 8], "FULL_TEXT": ["a", "b"], "body": [1, 2], "mood": [{}, 3], "lng": [1, 2]}
    frame = pd.DataFrame(columns, index=["x", "x"])
    before = frame.copy()

    posts = clean_posts(frame)

    assert_frame_equal(frame, before)
    assert list(posts.index) == [0, 1]
    assert posts.loc[0, ["id", "text", "lon", "body", "mood"]].tolist() == ["7", "a", 1.0, 1, {}]
    assert posts.event.isna().all()


def test_an_index_of_ids_is_used():
    assert clean_posts(pd.DataFrame({"id": [7], "text": ["a"]}).set_index("id")).id.tolist() == ["7"]


def test_labels_and_ids_have_one_spelling():
    mixed = pd.Series([3, 3.0, " 3.0", "\u22121", "", None, pd.NA, "1.10", "007", "12e45", 2**63 + 1])

    assert values(as_strings(mixed)) == [
        *"333",
        "-1",
        None,
        None,
        None,
        "1.10",
        "007",
        "12e45",
        str(2**63 + 1),
    ]
    assert values(as_strings(pd.Series([2**60 + 1, None], dtype="Int64"))) == [str(2**60 + 1), None]
    assert as_strings(pd.Series([3.0], index=["x"], dtype="category")).to_dict() == {"x": "3"}


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("text", [None, "NA", 5, "cut \ud83d"], ["", "NA", "5", "cut \ufffd"]),
        ("author", ["ana", " ", "[deleted]", 12.0], ["ana", None, None, "12"]),
        ("text", ["#NAME?", "#name"], ["", "#name"]),
        ("lat", ["#VALUE!", "1"], [pytest.approx(np.nan, nan_ok=True), 1]),
        ("author", ["NA", "null", "[removed]", "7.1E+17"], [None] * 4),
        ("tags", ["upcoming:event=12|gig", "lastfm:event=9|geo:lat=1"], [["gig"], ["geo:lat=1"]]),
        ("url", [" https://example.org/1 ", "", {"a": 1}], ["https://example.org/1", None, None]),
        ("lang", ["pt-BR", "EN_us", "fil", "und", "zxx", "qme"], ["pt", "en", "fil", None, None, None]),
        ("lat", ["48,5", "\u221212.25", 90], [48.5, -12.25, 90.0]),
        ("likes", ["１\u202f200", "1.2K", 7, "3.0", "many", -1], [1200, 1200, 7, 3, pd.NA, pd.NA]),
        ("block", ["2", 3.0, 10], [2, 3, 10]),
        ("block", [2, "week 3"], ["2", "week 3"]),
        ("tags", [None, "", "[]", [], np.nan, [" ", None]], [[]] * 6),
        ("tags", ["a, b", "a|b;", "['a' 'b']", "[a, b]", np.array(["a", "b"]), {"b", "a"}], [["a", "b"]] * 6),
        ("tags", ["#a #b", "new york", '["a,b", 7]'], [["#a", "#b"], ["new york"], ["a,b", "7"]]),
    ],
)
def test_cells(name, cells, expected):
    assert cleaned(name, pd.Series(cells, dtype=object)) == expected


@pytest.mark.parametrize(
    ("name", "cells", "message"),
    [
        ("event", [1.0, 9.06e17], "floating-point"),
        ("created_at", np.array(["2024-03-01", "9999-12-31"], "datetime64[s]"), "not a time"),
        ("text", ["a", "\x1b[2J" * 25_001], "over 100,000 characters"),
        ("block", [1, None], "blank"),
    ],
)
def test_bad_cells_are_refused_by_row(name, cells, message):
    with pytest.raises(InputError, match=f"Row 2 of the posts: {name} .*{message}") as error:
        cleaned(name, cells)

    assert str(error.value).isprintable() and len(str(error.value)) < 300


@pytest.mark.parametrize(
    ("name", "cells", "kept", "message"),
    [
        ("lat", ["48.5", "unknown"], 48.5, "not a number"),
        ("lat", [48.5, 91], 48.5, "outside -90 to 90"),
        ("author", ["ana", {"name": "bo"}], "ana", "nested"),
        ("tags", ["a", "['a', 'b"], ["a"], "not a list of words"),
    ],
)
def test_a_bad_value_that_a_post_can_do_without_costs_only_itself(name, cells, kept, message, caplog):
    assert cleaned(name, cells) == [
        kept,
        [] if name == "tags" else pytest.approx(np.nan, nan_ok=True) if name == "lat" else None,
    ]
    assert f"Left out 1 value(s) of {name}" in caplog.text and message in caplog.text


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"words": ["a"], "tags": [""]}, "No text column.*'words'.*--column"),
        ({"text": ["a"], "Text": ["b"]}, "More than one column"),
    ],
)
def test_bad_tables_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        clean_posts(pd.DataFrame(columns))


@pytest.mark.parametrize(
    "ids",
    [[9.06e17] * 2, ["9,06E+17"] * 2, ["906000000000001000"] * 2, np.array([2**24, 2**24 + 1], "float32")],
)
def test_rounded_ids_do_not_join_different_posts(ids, caplog):
    posts = clean_posts(pd.DataFrame({"id": ids, "text": "RT the same words", "author": ["ana", "bo"]}))

    assert posts.author.tolist() == ["ana", "bo"] and posts.id.is_unique
    assert "lost digits" in caplog.text


def test_zero_zero_is_no_place():
    posts = clean_posts(pd.DataFrame({"text": "a", "lat": [0, 0], "lon": [0, 9.5]}))

    assert posts.lat.isna().tolist() == posts.lon.isna().tolist() == [True, False]


def test_a_date_and_a_time_column_are_joined():
    posts = clean_posts(pd.DataFrame({"text": ["a"], "Date": ["14/03/2024"], "Time": ["1:30 PM"]}))

    assert posts.created_at[0] == pd.Timestamp("2024-03-14 13:30Z")


def test_times_come_only_from_ids_that_are_tweets():
    times = pd.date_range("2019-05-01", periods=20, freq="61s", tz="UTC", unit="ms")
    tweets = [(int(ms) - 1288834974657) << 22 | 371 << 12 for ms in times.asi8]
    others = np.random.default_rng(0).integers(10**17, 10**18, 20)

    def times_of(ids, **more):
        return clean_posts(pd.DataFrame({"id": ids, "text": "a", **more})).created_at

    assert times_of(tweets).tolist() == times.tolist()
    assert times_of(tweets, date="2024-03-01").dt.year.eq(2024).all()
    for ids in (others, range(20), range(10**18, 10**18 + 20)):
        assert times_of(ids).isna().all()


def test_photos_need_no_text():
    posts = clean_posts(pd.DataFrame({"tags": ["harbour|dusk"]}))

    assert (posts.text[0], posts.tags[0]) == ("", ["harbour", "dusk"])


def test_a_repeat_keeps_the_earliest_time_and_any_label():
    frame = pd.DataFrame({"id": 1, "text": "a", "date": ["2024-03-02", "2024-03-01"], "event": ["x", None]})

    posts = clean_posts(frame)

    assert (len(posts), posts.created_at[0].day, posts.event[0]) == (1, 1, "x")


def test_invented_ids_are_stable_and_ignore_labels():
    frame = pd.DataFrame({"text": ["a", "a", "b"], "author": "ana", "created_at": "2024-03-01"})

    ids = clean_posts(frame).id.tolist()

    assert ids[:2] == ["9e115cb46becf71e-0", "9e115cb46becf71e-1"]  # Stored runs rely on these.
    assert sorted(clean_posts(frame.assign(event=[3, 2, 1])).id) == sorted(ids)


ROWS = st.fixed_dictionaries(
    {
        "id": st.sampled_from([None, "1", 2]),
        "text": st.just("same"),
        "created_at": st.sampled_from([None, "2024-03-01", 1710417600]),
        "author": st.sampled_from(["", "ana"]),
        "event": st.sampled_from([None, -1, "3.0"]),
        "tags": st.sampled_from([None, "a|b"]),
        "lat": st.sampled_from([None, 1.5]),
        "block": st.sampled_from([1, "x"]),
        "likes": st.integers(0, 1),
    }
)


@seeded
@given(st.lists(ROWS, min_size=1, max_size=10), st.integers(0, 99))
def test_cleaning_is_idempotent_and_ignores_row_order(rows, seed):
    frame = pd.DataFrame(rows)

    posts, shuffled = clean_posts(frame), clean_posts(frame.sample(frac=1, random_state=seed))

    assert posts.id.is_unique
    assert len(posts) == frame.id.isna().sum() + frame.id.nunique()
    assert_frame_equal(clean_posts(posts), posts)
    assert_frame_equal(*(table.sort_values("id", ignore_index=True) for table in (posts, shuffled)))


@seeded
@given(st.lists(st.text("ab é'\",|[]\\😀", min_size=1).map(str.strip).filter(bool), max_size=4))
def test_written_tag_lists_read_back(tags):
    assert cleaned("tags", [tags, json.dumps(tags), repr(tags)]) == [tags] * 3
