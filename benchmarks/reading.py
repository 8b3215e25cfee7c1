"""Posts read per second, from invented files: python benchmarks/reading.py [POSTS]"""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from hmg.pipeline.demo_corpus import invented_posts
from hmg.pipeline.reading import read_posts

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


def main(count: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("table.csv", "twitter_v1.jsonl", "twitter_v2.jsonl")]
        table = pd.DataFrame(rows(count))
        table.assign(created_at=pd.to_datetime(table.pop("second"), unit="s")).to_csv(paths[0], index=False)
        del table
        for path, shape in zip(paths[1:], (tweet_v1, tweet_v2)):
            with path.open("w") as file:
                file.writelines(json.dumps(shape(row)) + "\n" for row in rows(count))
        for path in paths:
            wall, cpu = time.perf_counter(), time.process_time()
            assert len(read_posts([path])) == count
            wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
            print(
                f"{path.name:17} {path.stat().st_size / 1e6:6,.0f} MB {count / wall:9,.0f} posts/s "
                f"{count / cpu:9,.0f} posts per CPU second"
            )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3:,.0f} MB")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 200_000)
