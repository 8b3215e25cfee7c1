"""Invented posts, in the files that collecting tools and platforms write."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from hmg.cleaning.ids import is_derived
from hmg.pipeline.reading import read_posts
from hmg.text.extraction import extract

HERE = Path(__file__).parent
EXPORTS = json.loads((HERE / "expected_exports.json").read_text(encoding="utf-8"))
WHEN = pd.Timestamp("2024-05-06 06:40Z")


def platform(name, **options):
    return read_posts([HERE / "platforms" / name], **options)


def from_json(tmp_path, value):
    (tmp_path / "a.json").write_text(json.dumps(value))
    return read_posts([tmp_path / "a.json"])


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_needs_no_option(name):
    expected = dict(EXPORTS[name])

    posts = read_posts([HERE / "exports" / name], **expected.pop("options", {}))

    posts = posts.assign(
        id=posts.id.mask(is_derived(posts.id)), created_at=posts.created_at.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    )
    first = posts.loc[0, ["id", "text", "created_at", "author"]].astype(object)
    assert {"posts": len(posts), **first.where(first.notna(), None)} == expected


@pytest.mark.parametrize(
    ("name", "column", "expected"),
    [
        ("reddit_thread.json", "text", ["Ferry strike", "top", "reply", "deep", "reply 2"]),
        ("reddit_crosspost.csv", "text", ["Ferry", "Ferry 2\nx", "Ferry 3"]),
        ("reddit_removed.jsonl", "text", ["", ""]),
        ("mastodon_context.json", "text", ["Ferry strike today", "b"]),
        ("mastodon_edit.jsonl", "text", ["Ferry crash, nobody hurt"]),
        ("twitter_edit.jsonl", "text", ["Ferry crash, nobody hurt"]),
        ("twitter_edit.jsonl", "id", ["1787371234567890001"]),
        ("twitter_post_names.jsonl", "text", ["Short cut and the long rest\nquoted words"]),
        ("twitter_mixed_times.jsonl", "created_at", [WHEN, WHEN + pd.Timedelta(seconds=5)]),
        ("twitter_quote_link.jsonl", "platform_links", [["https://x.com/i/status/123"]] * 2),
        ("bsky_thread.json", "text", ["root", "reply"]),
        ("bsky_listrecords.json", "text", ["Ferry"]),
        ("discord_ids_no_time.csv", "created_at", [pd.NaT] * 3),
        ("hour_stamp.csv", "created_at", [pd.Timestamp("2024-05-06 06:00+09:00")]),
        ("spark_int96.parquet", "created_at", [WHEN]),
        ("minet_bsky.csv", "id", ["at://did:plc:a/app.bsky.feed.post/1"]),
        ("minet_bsky.csv", "author", ["ana.example"]),
        ("flickr_api.xml", "text", ["Ferry strike"]),
        ("flickr_api.xml", "author", ["1@N00"]),
    ],
)
def test_a_platforms_file(name, column, expected):
    assert platform(name, timezone="Asia/Tokyo")[column].tolist() == expected


def test_one_page_is_one_link():
    links = [
        {each for each in found if "/" in each} for found in extract(platform("reddit_amp.jsonl")).entities
    ]

    assert links[0] == links[1] == {"vellpost.example/a?id=5"}
    assert {"wiki.example/wiki/Vell_(ferry)", "wiki.example/wiki/Vell_(town)"} < links[2]


@pytest.mark.parametrize("is_zipped", [False, True])
def test_a_page_in_two_files_gives_the_whole_retweet(tmp_path, is_zipped):
    folder = HERE / "exports/academictwitter"

    posts = read_posts([Path(shutil.make_archive(tmp_path / "a", "zip", folder)) if is_zipped else folder])

    assert posts.text[1].endswith("from Skerrow instead") and posts.repost_of[1] == "rune_halvik"


def test_of_an_archive_only_the_tweets_are_read(tmp_path):
    shutil.copy(HERE / "exports/tweets.js", tmp_path)
    (tmp_path / "like.js").write_text('window.YTD.like.part0 = [{"like": {"fullText": "Not mine at all"}}]')
    gone = '[{"tweet": {"id_str": "1768201693559165245"}}]'
    (tmp_path / "deleted-tweets.js").write_text(f"window.YTD.deleted_tweets.part0 = {gone}")

    assert read_posts([tmp_path]).text.str[:6].tolist() == ["Dunmar", "Nobody", "My plu"]


def test_messages_taken_out_of_their_chat(tmp_path):
    chat = json.loads((HERE / "exports/telegram_result.json").read_text())

    posts = from_json(tmp_path, chat["messages"])

    assert (posts.id[0], posts.text[0]) == ("501", EXPORTS["telegram_result.json"]["text"])


def test_a_platforms_missing_author_is_said(caplog):
    caplog.set_level("INFO", "hmg")

    read_posts([HERE / "exports/feed_rss.xml"])

    assert "No author was found" in caplog.text


def test_telethon(tmp_path):
    message = {
        "_": "Message",
        "id": 7,
        "date": "2024-05-06T06:40:00+00:00",
        "message": "Ferry",
        "forwards": 3,
    }
    peers = [{"_": "PeerChannel", "channel_id": 44}, {"_": "PeerUser", "user_id": 5}]

    posts = from_json(tmp_path, [message | {"peer_id": peer} for peer in peers])

    assert posts[["id", "given_id", "author", "reposts"]].values.tolist() == [["44/7", "7", "44", 3]]


def test_a_stream_of_server_sent_events(tmp_path):
    event = json.loads((HERE / "platforms/mastodon_ws.jsonl").read_text().splitlines()[0])
    (tmp_path / "stream").write_text(f":)\nevent: update\ndata: {event['payload']}\n\n:thump\n")

    assert read_posts([tmp_path / "stream"]).text.tolist() == ["Ferry strike today"]


def test_atom(tmp_path):
    (tmp_path / "a.atom").write_text(
        '<feed xmlns="http://www.w3.org/2005/Atom"><title>News</title><entry><id>urn:1</id><title>Ferry</title>'
        '<summary type="html">&lt;p&gt;No boats&lt;/p&gt;</summary><link href="https://example.org/1"/>'
        "<updated>2024-05-06T06:40:00Z</updated><author><name>Ana</name></author></entry></feed>"
    )

    [post] = read_posts([tmp_path / "a.atom"])[["id", "text", "created_at", "author", "url"]].values.tolist()

    assert post == ["urn:1", "Ferry\nNo boats", WHEN, "Ana", "https://example.org/1"]
