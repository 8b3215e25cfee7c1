import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from hmg.errors import InputError
from hmg.posts import COLUMNS, TAGS_DTYPE, as_strings, clean_posts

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
    ]
    assert posts[["id", "text", "tags"]].notna().all(axis=None)


def test_aliases_and_other_columns_leave_the_input_alone():
    columns = {" Tweet ID": [7, 8], "FULL_TEXT": ["a", "b"], "body": [1, 2], "label": [{}, 3], "lng": [1, 2]}
    frame = pd.DataFrame(columns, index=["x", "x"])
    before = frame.copy()

    posts = clean_posts(frame)

    assert_frame_equal(frame, before)
    assert list(posts.index) == [0, 1]
    assert posts.loc[0, ["id", "text", "lon", "body", "label"]].tolist() == ["7", "a", 1.0, 1, {}]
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
        ("lang", ["pt-BR", "EN_us", "fil", "und", "zxx", "qme"], ["pt", "en", "fil", None, None, None]),
        ("lat", ["48,5", "\u221212.25", 90], [48.5, -12.25, 90.0]),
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
        ("id", [1.0, 9.06e17], "floating-point"),
        ("id", ["1", "9,06E+17"], "floating-point"),
        ("id", np.array([1, 2**24 + 1], dtype="float32"), "floating-point"),
        ("author", ["ana", {"name": "bo"}], "nested"),
        ("text", ["a", "\x1b[2J" * 25_001], "over 100,000 characters"),
        ("lat", [0, 91], "outside -90 to 90"),
        ("lon", ["0", "east"], "not a number"),
        ("block", [1, None], "blank"),
        ("tags", ["a", '[{"tag": "a"}]'], "not a list of words"),
        ("tags", ["a", "['a', 'b"], "not a list of words"),
    ],
)
def test_bad_cells_are_refused_by_row(name, cells, message):
    with pytest.raises(InputError, match=f"Row 2 of the posts: {name} .*{message}") as error:
        cleaned(name, cells)

    assert str(error.value).isprintable() and len(str(error.value)) < 300


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"message": ["a"], "tags": [""]}, "No text column.*'message'"),
        ({"text": ["a"], "Text": ["b"]}, "More than one column"),
        ({"text": ["a"], "date": ["2024-03-01"], "time": ["12:00"]}, "Date and time"),
        ({"id": [1, 1], "text": ["a", "b"]}, "'1' has different texts.*'a' and 'b'"),
    ],
)
def test_bad_tables_are_refused(columns, message):
    with pytest.raises(InputError, match=message):
        clean_posts(pd.DataFrame(columns))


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
