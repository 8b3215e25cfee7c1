"""Invented posts, in the shapes that the platforms and corpora use."""

import json
import os
from datetime import date

import numpy as np
import pandas as pd
import pytest

from hmg.errors import InputError
from hmg.pipeline.reading import read_posts
from hmg.text.extraction import ExtractionConfig, extract

NOON, ISO, SECONDS = pd.Timestamp("2024-03-14 12:00Z"), "2024-03-14T12:00:00.000Z", 1710417600
ID = str((SECONDS * 1000 - 1288834974657) << 22 | 1)
LINK, TEXT = "https://example.org/ferry", "Crews walk out\n#Strike @cy"
RETWEET = {
    "id": ID,
    "created_at": NOON,
    "author": "ana",
    "tags": ["Strike"],
    "lat": 59.9,
    "lon": 10.7,
    "lang": "en",
    "place": "Vellmouth",
    "url": f"https://x.com/i/status/{ID}",
    "platform_mentions": ["bo", "cy"],
    "platform_links": [LINK],
}
URLS = [{"expanded_url": LINK}, {"expanded_url": "https://twitter.com/bo/status/2/photo/1"}]
V1 = {
    "id": float(ID),
    "id_str": ID,
    "text": "RT @bo: Crews wa…",
    "created_at": "Thu Mar 14 12:00:00 +0000 2024",
    "user": {"screen_name": "ana"},
    "lang": "en",
    "coordinates": {"coordinates": [10.7, 59.9]},
    "place": {"full_name": "Vellmouth"},
    "retweeted_status": {
        "text": "Crews wa…",
        "extended_tweet": {
            "full_text": TEXT,
            "entities": {
                "hashtags": [{"text": "Strike"}],
                "user_mentions": [{"screen_name": "cy"}],
                "urls": URLS,
            },
        },
        "quoted_status": {"full_text": "No boats"},
    },
}
QUOTED = {"id": "3", "text": "No boats"}
ORIGINAL = {
    "id": "2",
    "text": "Crews wa…",
    "note_tweet": {
        "text": TEXT,
        "entities": {"hashtags": [{"tag": "Strike"}], "mentions": [{"username": "cy"}]},
    },
    "entities": {"urls": URLS},
    "referenced_tweets": [{"type": "quoted", "id": "3"}],
}
V2 = {
    "id": ID,
    "text": "RT @bo: Crews wa…",
    "created_at": ISO,
    "author_id": "1",
    "lang": "en",
    "geo": {"place_id": "p", "coordinates": {"coordinates": [10.7, 59.9]}},
    "referenced_tweets": [{"type": "retweeted", "id": "2"}],
}
INCLUDES = {
    "users": [{"id": "1", "username": "ana"}],
    "tweets": [ORIGINAL, QUOTED],
    "places": [{"id": "p", "full_name": "Vellmouth"}],
}
FLAT = V2 | {
    "author": {"username": "ana"},
    "geo": V2["geo"] | {"full_name": "Vellmouth"},
    "referenced_tweets": [
        ORIGINAL | {"type": "retweeted", "referenced_tweets": [QUOTED | {"type": "quoted"}]}
    ],
}
SKEET = {
    "text": "Crews walk out",
    "createdAt": ISO,
    "langs": ["en-GB"],
    "facets": [{"features": [{"tag": "Strike"}, {"did": "did:plc:cy"}]}],
    "embed": {"external": {"uri": LINK, "title": "Ferry news"}},
}
COMMIT = {"operation": "create", "collection": "app.bsky.feed.post", "rkey": "k", "record": SKEET}
EVENT = {"did": "did:plc:ana", "time_us": (SECONDS + 2) * 10**6, "commit": COMMIT}
URI = "at://did:plc:ana/app.bsky.feed.post/k"
TOOT = {
    "id": "1",
    "uri": "https://a.example/1",
    "created_at": ISO,
    "spoiler_text": "Travel",
    "account": {"acct": "ana", "url": "https://a.example/@ana"},
    "content": f'<p>Fish &amp; <a href="/t" rel="tag">#<span>chips</span></a></p><a href="{LINK}">see</a>',
    "mentions": [{"acct": "cy@b.example"}],
    "card": {"title": "Ferry news", "url": LINK},
}
COMMENT = {
    "id": "a1",
    "subreddit": "s",
    "created_utc": str(SECONDS),
    "author": "ana",
    "body": f"u/cyd [see]({LINK})",
}


@pytest.fixture
def read(tmp_path):
    def read(*records, **options):
        (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
        return read_posts([tmp_path / "a.jsonl"], **options)

    return read


def assert_post(posts, expected):
    [post] = posts.to_dict("records")
    assert {name: post[name] for name in expected} == expected


@pytest.mark.parametrize(
    "record",
    [V1, {"statuses": [V1]}, FLAT, {"data": [V2], "includes": INCLUDES}, {"data": V2, "includes": INCLUDES}],
)
def test_every_json_of_a_retweet_gives_one_post(read, record):
    assert_post(read(record), RETWEET | {"text": f"RT @bo: {TEXT}\nNo boats"})


def test_a_tweet_with_the_default_fields_has_the_time_of_its_id(read):
    assert_post(
        read({"data": [{"id": ID, "text": "a", "edit_history_tweet_ids": [ID]}]}), {"created_at": NOON}
    )


def test_the_tables_of_twarc_and_minet(tmp_path):
    twarc = {
        "id": ID,
        "text": TEXT.replace("\n", "\\n"),
        "created_at": ISO,
        "author_id": 1,
        "author.username": "ana",
        "retweeted_username": "bo",
        "entities.mentions": '["@cy"]',
        "entities.hashtags": '["#Strike"]',
        "entities.urls": json.dumps(URLS),
        "geo.coordinates.coordinates": "[10.7, 59.9]",
        "geo.full_name": "Vellmouth",
    }
    minet = {"id": "1.77E+18", "url": f"https://twitter.com/ana/status/{ID}", "text": TEXT, "links": LINK}
    minet |= {"timestamp_utc": SECONDS, "user_screen_name": "ana", "lat": 59.9, "lng": 10.7}
    minet |= {"mentioned_names": "bo|cy", "hashtags": "Strike", "place_name": "Vellmouth"}
    for row in (twarc, minet):
        table = pd.DataFrame([row | {"lang": "en"}])
        table.rename(columns=lambda name: name.replace("_", " ").title()).to_csv(tmp_path / "a.csv")
        table.to_parquet(tmp_path / "a.parquet")
        for name in ("a.csv", "a.parquet"):
            assert_post(read_posts([tmp_path / name]), RETWEET | {"text": TEXT})


@pytest.mark.parametrize(
    "record",
    [
        EVENT,
        {
            "payload": {
                "$type": "network.bsky.jetstream.subscribeEvents#commit",
                "did": "did:plc:ana",
                "time": ISO,
            }
            | COMMIT
        },
        {
            "feed": [
                {
                    "post": {
                        "uri": URI,
                        "record": SKEET | {"createdAt": "2099-01-01T00:00:00Z"},
                        "indexedAt": ISO,
                    }
                }
            ]
        },
    ],
)
def test_bluesky(read, record):
    expected = {"id": URI, "text": "Crews walk out\nFerry news", "created_at": NOON, "author": "did:plc:ana"}
    expected |= {
        "lang": "en",
        "tags": ["Strike"],
        "platform_mentions": ["did:plc:cy"],
        "platform_links": [LINK],
    }

    assert_post(read(record), expected | {"url": "https://bsky.app/profile/did:plc:ana/post/k"})


def test_a_mastodon_boost(read):
    boost = {
        "id": "2",
        "uri": "https://b.example/2",
        "content": "",
        "account": {"acct": "bo@b.example"},
        "reblog": TOOT,
    }
    expected = {"text": "Travel\nFish & #chips\nsee\nFerry news", "platform_links": [LINK]}

    assert_post(read([TOOT]), expected | {"author": "ana@a.example", "platform_mentions": ["cy@b.example"]})
    assert_post(read(boost), expected | {"id": "https://b.example/2", "author": "bo@b.example"})


def test_reddit(read):
    submission = {"id": "a1", "subreddit": "s", "created_utc": SECONDS + 0.0, "author": "[deleted]"}
    submission |= {"title": "Strike", "selftext": "[removed]", "url": LINK, "permalink": "/r/s/comments/a1/"}

    posts = read(COMMENT, {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": submission}]}})

    assert posts.id.tolist() == ["t1_a1", "t3_a1"] and posts.created_at.eq(NOON).all()
    assert posts.platform_links.tolist() == [[LINK]] * 2 and posts.platform_mentions[0] == ["cyd"]
    assert (posts.text[1], posts.url[1]) == ("Strike", "https://www.reddit.com/r/s/comments/a1/")
    assert pd.isna(posts.author[1])


def test_platforms_mix_and_all_records_are_counted(read, caplog):
    notices = [
        {"limit": {"track": 5}},
        EVENT | {"commit": COMMIT | {"operation": "delete", "rkey": "other"}},
        {"meta": {}},
    ]
    caplog.set_level("INFO", "hmg")

    posts = read(
        V1, FLAT, EVENT, TOOT, COMMENT | {"label": 4}, {"text": "plain"}, V1 | {"entities": 7}, *notices
    )

    assert len(posts) == 5 and posts.event.dropna().tolist() == ["4"]
    assert "1 duplicate, 3 not a post, 1 rejected" in caplog.text


def test_a_column_of_a_platform_can_be_chosen(read):
    assert_post(read(V2 | {"my": {"story": 3}}, columns={"event": "my.story"}), {"event": "3"})


def test_links_are_entities_and_a_hashtag_counts_once(read):
    shared = COMMENT | {"body": "http://www.example.org/ferry/?utm_source=x&fbclid=1#top"}

    terms = extract(read(V1, shared))

    assert all("example.org/ferry" in entities for entities in terms.entities)
    assert (terms.hashtags[0], terms.words[0].count("strike"), terms.mentions[0]) == (
        ["strike"],
        1,
        ["bo", "cy"],
    )


PHOTO = """<photo id="{}" dateTaken="{}" dateUploaded="2024-03-14 12:00:00.0" username="ana">
<title>Quay &amp; crowd</title><description>Late</description><location latitude="59.9" longitude="10.7"/>
<tags><tag>new quay</tag><tag>upcoming:event=7</tag></tags></photo>"""


def test_photos_even_from_a_cut_file(tmp_path, caplog):
    photos = PHOTO.format(1, "2024-03-14 12:00:00") + PHOTO.format(2, "0000-00-00 00:00:00")
    (tmp_path / "a.xml").write_text(f"<photos>{photos}{PHOTO[:90]}")

    posts = read_posts([tmp_path / "a.xml"])

    expected = {"text": "Quay & crowd\nLate", "created_at": NOON, "tags": ["new quay"], "lat": 59.9}
    assert_post(posts[:1], expected | {"id": "1"})
    assert_post(posts[1:], expected | {"id": "2"})
    assert "breaks off" in caplog.text


def save_array(path, row):
    array = np.empty((1, len(row)), object)
    for at, cell in enumerate(row):
        array[0, at] = cell
    np.save(path, array)
    return path


WHEN, WORDS, NAMES = pd.Timestamp("2024-03-14 20:00"), ["crew", "walk"], [("New Quay", "LOC")]
EVENT2012 = [np.int64(5), np.int64(ID), TEXT, 7, WHEN, "", "", "", "", [], [8], [], NAMES, [], WORDS, []]
EVENT2018 = [int(ID), "7", TEXT, "下午8:00", 5, ["@8"], [], [], [], WHEN, WORDS, ["New Quay"], []]
SOCIALED = [ID, TEXT, 5, [], WORDS, NAMES, 7, WHEN, [], [], [8]]


@pytest.mark.parametrize(
    "row", [EVENT2012, EVENT2018, SOCIALED, [0, *EVENT2012, date.min], [0, *EVENT2018, date.min]], ids=len
)
def test_the_research_corpora(tmp_path, row):
    posts = read_posts([save_array(tmp_path / "a.npy", row)])

    assert_post(posts, {"id": ID, "text": TEXT, "created_at": NOON, "author": "7", "event": "5"})
    assert_post(
        extract(posts, ExtractionConfig(terms="distributed")),
        {"words": WORDS, "entities": ["new quay"], "mentions": ["8"], "hashtags": []},
    )
    assert_post(extract(posts), {"mentions": ["cy"], "hashtags": ["strike"]})


def test_a_corpus_without_tweet_ids_keeps_its_own_times(tmp_path):
    path = save_array(tmp_path / "a.npy", [1, *SOCIALED[1:]])

    assert_post(read_posts([path]), {"created_at": WHEN.tz_localize("UTC")})


def test_pickled_code_is_not_run(tmp_path):
    class Maker:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(InputError, match="never runs pickled code"):
        read_posts([save_array(tmp_path / "a.npy", [Maker(), *SOCIALED[1:]])])
    assert not (tmp_path / "made").exists()


def test_a_cut_array_is_a_clear_error(tmp_path):
    whole = save_array(tmp_path / "a.npy", EVENT2012).read_bytes()
    for cut in range(1, len(whole), 13):
        (tmp_path / "a.npy").write_bytes(whole[:cut])
        with pytest.raises(InputError, match="Cannot read"):
            read_posts([tmp_path / "a.npy"])
