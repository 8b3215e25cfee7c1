"""Fields are found by what they hold, as well as by name."""

import json
import random

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmg.errors import InputError
from hmg.pipeline.reading import read_posts
from hmg.posts import clean_posts

FIELDS = ["id", "text", "created_at", "author"]
WORDS = ["ferry", "crews", "walk", "out", "harbour", "queues", "boats", "today", "strike", "wages", "quay"]
NAMES = {
    "id": ["id", "Comment ID", "guid", "kq"],
    "text": ["text", "reviewBody", "Inhalt", "zx"],
    "created_at": ["created_at", "tweet_created", "Post Created", "publish_time", "vv"],
    "author": ["author", "name", "sender_id", "Posted By", "jw"],
    "views": ["views", "n1"],
    "mood": ["sentiment", "n2"],
    "link": ["image", "n3"],
    "joined": ["user_created", "account_joined"],
    "bio": ["user_description", "author_bio"],
}


def invented(count=30):
    chance = random.Random(0)
    accounts = [chance.randrange(8) for _ in range(count)]
    times = pd.date_range("2024-03-14", periods=count, freq="37min", tz="UTC", unit="us")
    return pd.DataFrame(
        {
            "id": [f"{chance.getrandbits(40) | 1 << 39:x}" for _ in times],
            "text": [" ".join(chance.sample(WORDS, 7)) for _ in times],
            "created_at": times.strftime("%Y-%m-%dT%H:%M:%SZ"),
            "author": [f"{WORDS[each]}_fan" for each in accounts],
            "views": [chance.randrange(5000) for _ in times],
            "mood": [chance.choice(["glad", "sad"]) for _ in times],
            "link": [f"https://example.org/{at}.jpg" for at in range(count)],
            "joined": [f"201{each}-02-01T10:00:00Z" for each in accounts],
            "bio": [f"I write about {WORDS[each]} and more" for each in accounts],
        }
    )


TABLE = invented()
EXPECTED = clean_posts(TABLE[FIELDS])[FIELDS]


def saved(tmp_path, frame, **options):
    frame.to_csv(tmp_path / "a.csv", index=False, **options)
    return [tmp_path / "a.csv"]


@settings(max_examples=30)
@given(
    st.permutations(list(NAMES)),
    st.fixed_dictionaries({field: st.sampled_from(names) for field, names in NAMES.items()}),
    st.fixed_dictionaries({field: st.sampled_from(["", "data", "info", "a.b"]) for field in NAMES}),
    st.sampled_from(["csv", "jsonl", "json", "parquet"]),
)
def test_shuffled_renamed_and_nested_columns_give_the_same_posts(tmp_path_factory, order, names, nests, kind):
    if names["id"] == "kq" and names["text"] == "text":
        names["text"] = "zx"  # Beside known names, an unknown one is not taken for the id.
    records = [{} for _ in TABLE.index]
    for field in order:
        for record, value in zip(records, TABLE[field].tolist()):
            for key in filter(None, nests[field].split(".")):
                record = record.setdefault(key, {})
            record[names[field]] = value
    path = tmp_path_factory.getbasetemp() / f"shuffled.{kind}"
    if kind == "csv":
        pd.json_normalize(records).to_csv(path, index=False)
    elif kind == "parquet":
        pd.DataFrame(records).to_parquet(path)
    else:
        envelope = json.dumps({"status": "ok", "answer": {"found": records}}, indent=1)
        path.write_text(envelope if kind == "json" else "\n".join(map(json.dumps, records)))

    pd.testing.assert_frame_equal(read_posts([path])[FIELDS], EXPECTED)


@pytest.mark.parametrize("separator", ",\t;")
def test_a_file_with_no_header(tmp_path, separator):
    paths = saved(tmp_path, TABLE.drop(columns="bio"), header=False, sep=separator)

    pd.testing.assert_frame_equal(read_posts(paths)[FIELDS], EXPECTED)
    assert read_posts(paths, columns={"author": "6"}).author.tolist() == TABLE.mood.tolist()


def test_lines_of_prose_are_posts(tmp_path):
    lines = ["Crews walk out, no boats today", "Long queues, they say", "Ferry"]
    (tmp_path / "a.txt").write_text("\n".join(lines))

    assert read_posts([tmp_path / "a.txt"]).text.tolist() == lines


def test_two_equal_readings_name_an_option_that_works(tmp_path):
    paths = saved(tmp_path, pd.DataFrame({"one": TABLE.text, "two": TABLE.text[::-1].array}))

    with pytest.raises(InputError, match=r"Both '...' and '...' .* could be text.*--column text="):
        read_posts(paths)
    assert read_posts(paths, columns={"text": "1"}).text.equals(TABLE.text)


def test_a_missing_time_or_author_is_said_and_labels_are_neither(tmp_path, caplog):
    frame = TABLE[["text", "views", "mood", "joined"]].rename(columns={"joined": "user_created_at"})

    posts = read_posts(saved(tmp_path, frame.assign(story=TABLE.author)))

    assert posts.created_at.isna().all() and posts.author.isna().all()
    assert "No time was found" in caplog.text and "--column author=NAME" in caplog.text


def test_advice_about_columns_works(tmp_path):
    user = [str({"id": 1, "name": name, "since": None}) for name in TABLE.author]
    frame = TABLE[["text"]].assign(
        user=user, date=TABLE.created_at.str[:10], time=TABLE.created_at.str[11:19]
    )

    for columns in ({}, {"author": "user.name", "created_at": "date"}, {"author": "user"}):
        posts = read_posts(saved(tmp_path, frame), columns=columns)
        pd.testing.assert_frame_equal(posts[FIELDS[1:]], EXPECTED[FIELDS[1:]])


@pytest.mark.parametrize(
    "columns",
    [
        {"date": "2024-03-14", "time": "05:00:00", "timezone": "-0400"},
        {"date": "2024-03-14T10:00:00", "date_unixtime": "1710406800"},
        {"Date (UTC)": "2024-03-14 09:00"},
        {"date": "2024-03-14", "Published": "2024-03-14 18:00", "scraped_at": "2024-05-01T00:00:00Z"},
    ],
)
def test_the_most_exact_time_is_taken(columns):
    posts = clean_posts(pd.DataFrame({"text": ["a"]} | columns), timezone="Asia/Tokyo")

    assert posts.created_at[0] == pd.Timestamp("2024-03-14 09:00Z")


def test_comments_do_not_take_their_parents_text_or_id():
    parent = {"post_id": "p77", "post_text": "The harbour is shut today"}

    posts = clean_posts(pd.DataFrame(parent | {"comment": TABLE.text}))

    assert posts.text.equals(TABLE.text) and not posts.id.str.contains("p77").any()


def test_a_shared_link_has_the_words_of_its_title():
    frame = pd.DataFrame({"Message": ["Look at this", ""], "Link Text": ["A page title", "Crews walk out"]})

    assert clean_posts(frame).text.tolist() == ["Look at this", "Crews walk out"]


def test_replies_inside_records_are_posts(tmp_path):
    def comment(number):
        snippet = {"textDisplay": TABLE.text[number], "authorDisplayName": TABLE.author[number]}
        return {"id": TABLE.id[number], "snippet": snippet | {"publishedAt": TABLE.created_at[number]}}

    threads = [comment(at) | {"replies": {"comments": [comment(at + 15)]}} for at in range(15)]
    (tmp_path / "a.json").write_text(json.dumps({"kind": "threads", "items": threads}))

    pd.testing.assert_frame_equal(read_posts([tmp_path / "a.json"])[FIELDS], EXPECTED)


KEYS = st.sampled_from(
    [
        "text",
        "id",
        "data",
        "user",
        "date",
        "body",
        "uri",
        "record",
        "messages",
        "type",
        "payload",
        "account",
        "x",
        "",
    ]
)
PLAIN = (
    st.none() | st.booleans() | st.sampled_from([7, 1.5, "", "a", TABLE.text[0], TABLE.created_at[0], '{"a'])
)
VALUES = st.recursive(
    PLAIN, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=4)
)


@settings(max_examples=40)
@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=5), min_size=1, max_size=3), st.booleans())
def test_any_records_give_posts_or_a_clear_error(tmp_path_factory, records, as_table):
    path = tmp_path_factory.getbasetemp() / "any"
    path.write_text(pd.DataFrame(records).to_csv() if as_table else json.dumps(records))

    try:
        assert read_posts([path]).id.is_unique
    except InputError as error:
        assert str(error).isprintable()


def test_any_xml_of_records(tmp_path):
    TABLE[FIELDS].rename(columns={"text": "Body"}).to_xml(tmp_path / "a.xml", index=False, parser="etree")

    pd.testing.assert_frame_equal(read_posts([tmp_path / "a.xml"])[FIELDS], EXPECTED)


def test_a_caption_in_a_list_stays_with_its_post(tmp_path):
    caption = {"edges": [{"node": {"text": TABLE.text[0]}}]}
    post = {"id": TABLE.id[0], "edge_media_to_caption": caption, "taken_at_timestamp": 1710374400}
    post |= {"accessibility_caption": "May be a picture of a boat", "owner": {"username": TABLE.author[0]}}
    (tmp_path / "a.json").write_text(json.dumps({"node": post, "version": "4"}))

    pd.testing.assert_frame_equal(read_posts([tmp_path / "a.json"])[FIELDS], EXPECTED[:1])
