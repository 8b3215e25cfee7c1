"""Rows that share an id."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmg.cleaning.repeats import against, plain_ids
from hmg.posts import clean_posts

WHEN = "2024-05-06 06:40"
TEXTS = ["Ferry crash, 12 dead", "Ferry crash"]


def posts_of(**columns):
    return clean_posts(pd.DataFrame({"id": 1} | columns))


@pytest.mark.parametrize(
    "columns",
    [
        {"created_at": WHEN},
        {"created_at": WHEN, "author": [None, "ana"]},
        {"created_at": "2024-05-06", "author": "ana", "url": "https://example.org/1"},
        {"edited_at": [None, WHEN]},
    ],
)
def test_the_later_text_of_an_edited_post_is_kept(columns):
    assert posts_of(text=TEXTS, **columns)[["id", "text"]].values.tolist() == [["1", "Ferry crash"]]


def test_the_time_of_an_edit_outranks_the_order_of_rows():
    posts = posts_of(text=TEXTS[::-1], edited_at=[WHEN, None], likes=[3, 9])

    assert (posts.text.tolist(), posts.likes[0]) == (["Ferry crash"], 9)


@pytest.mark.parametrize(
    "columns",
    [
        {"text": TEXTS},
        {"text": TEXTS, "url": "https://example.org/parent"},
        {"text": TEXTS, "created_at": "2024-05-06"},
        {"text": TEXTS, "created_at": WHEN, "author": ["ana", "bo"]},
        {"text": list("abc"), "created_at": WHEN},
        {"text": "Amen", "created_at": [WHEN, "2024-05-06 07:00"], "author": ["ana", "bo"]},
    ],
)
def test_other_rows_under_one_id_are_all_kept(columns):
    frame = pd.DataFrame({"id": 1} | columns)

    posts = clean_posts(pd.concat([frame, frame]))

    assert posts.text.tolist() == frame.text.tolist() and posts.id.is_unique
    assert set(posts.given_id) == set(plain_ids(posts)) == {"1"}


def test_ids_that_repeat_across_channels_name_their_channel():
    posts = posts_of(id=[7, 7, 8, 7], text=list("abcd"), channel=list("xyxx"), created_at=WHEN)

    assert posts.set_index("id").text.to_dict() == {"y/7": "b", "x/8": "c", "x/7": "d"}
    assert posts.given_id.tolist() == ["7", "8", "7"]


@settings(max_examples=12)
@given(st.lists(st.lists(st.tuples(*[st.integers(0, 1)] * 3), min_size=1, max_size=4), max_size=3))
def test_posts_fed_in_parts_agree_with_a_dictionary(calls):
    stored, expected = clean_posts(pd.DataFrame()), {}
    for call in calls:
        rows = [
            {"id": number, "channel": f"c{channel}", "text": f"{channel} {number} {version}"}
            | {"created_at": f"2024-05-06 0{channel}:4{number}"}
            for channel, number, version in call
        ]
        expected |= {(row["channel"], str(row["id"])): row["text"] for row in rows}

        new = against(stored, clean_posts(pd.DataFrame(rows))).query("outcome != 'known'")
        edited = stored.id.isin(new.id[new.pop("outcome") == "edit"])
        stored = pd.concat([stored[~edited], new], ignore_index=True)

    assert stored.id.is_unique and len(stored) == len(expected)
    assert dict(zip(zip(stored.channel, plain_ids(stored)), stored.text)) == expected
