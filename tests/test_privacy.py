"""Private, deleted and removed posts."""

import json
from pathlib import Path

import pandas as pd
import pytest

from hmg.pipeline.sources import Source
from hmg.pipeline.storage.settings import Settings

PLATFORMS = Path(__file__).parent / "platforms"
TOOT = json.loads((PLATFORMS / "mastodon_edit.jsonl").read_text().splitlines()[0])
TWEET = {"id_str": "11", "text": "Ferry", "user": {"id_str": "7", "screen_name": "ana"}}
SECRET = TWEET | {"id_str": "12", "text": "secret", "user": {"screen_name": "bo", "protected": True}}
SKEET = json.loads((PLATFORMS / "bsky_short_link.jsonl").read_text())
COMMENT = {"id": "c1", "body": "Ferry", "subreddit": "vell", "created_utc": 1714977600}
MESSAGE = {"id": 1, "text": "secret", "content": "secret"}


def read(inputs, **options):
    source = Source(inputs, **options)
    return source.read(Settings(), labels=False), source


@pytest.mark.parametrize(
    "inputs",
    [
        PLATFORMS / "reddit_inbox.json",
        PLATFORMS / "bsky_labels.json",
        [TOOT | {"visibility": "private"}],
        [TOOT, TOOT | {"visibility": "direct"}],
        [SECRET],
        [TWEET | {"retweeted_status": SECRET}],
        [TWEET, {"user_protect": {"id": 7}}],
        [{"dmConversation": {"messages": [{"messageCreate": {"id": "1", "text": "secret"}}]}}],
        [{"type": "personal_chat", "id": 1, "messages": [MESSAGE]}],
        [{"guild": {"id": "0"}, "channel": {"id": "1", "type": "DirectTextChat"}, "messages": [MESSAGE]}],
        [
            {
                "type": "Create",
                "actor": "a",
                "to": ["b"],
                "object": {"id": "https://a.example/1", "content": "secret"},
            }
        ],
        [{"participants": [], "thread_path": "inbox/a", "messages": [MESSAGE]}],
        [{"text": "secret", "user": {"name": "ana", "is_private": True}}],
        pd.DataFrame({"content": ["secret"], "Visibility": ["Direct"]}),
    ],
)
def test_what_is_not_public_needs_consent(inputs, caplog):
    posts, source = read(inputs)

    assert posts.empty and source.deletions.ids <= source.deletions.passing
    assert len(read(inputs, include_private=True)[0])


def test_private_posts_are_counted_and_never_quoted(caplog):
    caplog.set_level("INFO", "hmg")

    posts, source = read([TWEET | {"quoted_status": SECRET}, SECRET])

    assert posts.text.tolist() == ["Ferry"] and source.rows.id.isna().tolist() == [False, True]
    assert "1 private" in caplog.text and "--include-private" in caplog.text and "secret" not in caplog.text


def test_a_mark_that_first_shows_late_in_a_file_counts(monkeypatch):
    monkeypatch.setattr("hmg.pipeline.readers.collecting.SAMPLE_ROWS", 2)
    records = [{"text": text, "user": {"name": "ana"}} for text in "abc"]

    assert len(read([*records, {"text": "d", "user": {"name": "bo", "protected": True}}])[0]) == 3


@pytest.mark.parametrize(
    ("post", "notice"),
    [
        (TWEET, {"delete": {"status": {"id_str": "11"}}}),
        (TWEET, {"data": {"delete": {"tweet": {"id": "11"}}}}),
        (TWEET, {"id": "11", "action": "delete", "reason": "deleted"}),
        (TWEET, {"user_delete": {"id": 7}}),
        (TWEET, {"data": {"user_suspend": {"user": {"id": "7"}}}}),
        (TWEET | {"id_str": "13", "retweeted_status": TWEET}, {"delete": {"status": {"id_str": "11"}}}),
        (TOOT, {"stream": ["public"], "event": "delete", "payload": "1"}),
        (SKEET, SKEET | {"commit": SKEET["commit"] | {"operation": "delete"}}),
        (SKEET, {"did": SKEET["did"], "time_us": 1, "account": {"active": False, "status": "deleted"}}),
        (COMMENT, COMMENT | {"body": "[removed]"}),
    ],
)
def test_a_deletion_holds_in_any_order_and_for_stored_posts(post, notice):
    stored, _ = read([post])

    assert read([notice, post])[0].empty
    assert read([notice])[1].deletions.covers(stored).tolist() == [True]


def test_an_account_that_returns_keeps_its_posts():
    assert len(read([TWEET, {"user_suspend": {"id": 7}}, {"user_unsuspend": {"id": 7}}])[0]) == 1


def test_a_row_number_deletes_no_stored_post():
    rows = {"id": [1, 1, 2], "text": ["Ferry", "[deleted]", "[removed]"], "created_at": "2024-05-06 06:40"}

    posts, source = read(pd.DataFrame(rows))

    assert posts[["id", "text"]].values.tolist() == [["2", ""]] and not source.deletions
