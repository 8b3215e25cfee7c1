"""Files of invented posts, in the shapes whose reading is timed."""

import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from hmg.pipeline.demo_corpus import invented_posts

PROFILE = {f"field_{number}": "what else the API says about it" for number in range(30)}


def rows(count: int) -> Iterator[dict[str, Any]]:
    demo = invented_posts()[["text", "author"]].to_dict("records")
    for number in range(count):
        yield {"id": str(10**18 + number), **demo[number % len(demo)], "second": 1_714_953_600 + number}


def tweet_v1(row: dict[str, Any]) -> dict[str, Any]:
    """Every other tweet is a retweet, which holds a whole second tweet."""
    tweet = {
        "id_str": row["id"],
        "created_at": time.strftime("%a %b %d %H:%M:%S +0000 %Y", time.gmtime(row["second"])),
        "full_text": row["text"],
        "lang": "en",
        "user": {"screen_name": row["author"], **PROFILE},
        "entities": {
            "hashtags": [{"text": "ferry", "indices": [0, 6]}],
            "user_mentions": [{"screen_name": "ana", "id_str": "1", "indices": [7, 11]}],
            "urls": [{"url": "https://t.co/a", "expanded_url": f"https://example.org/{row['id']}"}],
        },
    }
    return tweet | ({"retweeted_status": tweet} if row["second"] % 2 else {})


def tweet_v2(row: dict[str, Any]) -> dict[str, Any]:
    tweet = {
        "id": row["id"],
        "created_at": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", time.gmtime(row["second"])),
        "text": row["text"],
        "lang": "en",
        "author_id": "1",
        "author": {"username": row["author"], **PROFILE},
        "entities": {
            "hashtags": [{"tag": "ferry", "start": 0, "end": 6}],
            "mentions": [{"username": "ana", "start": 7, "end": 11}],
            "urls": [{"url": "https://t.co/a", "expanded_url": f"https://example.org/{row['id']}"}],
        },
    }
    return tweet | ({"referenced_tweets": [tweet | {"type": "retweeted"}]} if row["second"] % 2 else {})


def write_exports(folder: Path, count: int) -> None:
    table = pd.DataFrame(rows(count))
    table["created_at"] = pd.to_datetime(table.pop("second"), unit="s")
    table.to_csv(folder / "table.csv", index=False)
    for name, shape in (("twitter_v1.jsonl", tweet_v1), ("twitter_v2.jsonl", tweet_v2)):
        with (folder / name).open("w") as file:
            file.writelines(json.dumps(shape(row)) + "\n" for row in rows(count))
