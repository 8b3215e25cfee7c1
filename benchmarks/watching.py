"""How soon `--follow` answers. Usage:

python -m benchmarks.watching replay DATA [SECONDS]   The delays and the number of alerts on `match`
python -m benchmarks.watching pace FOLDER             50 posts a second into a block of 100,000
"""

import math
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd

import hmg
from benchmarks.synthetic import synthetic_posts
from hmg.pipeline.adding import Request, add_posts
from hmg.pipeline.sources import Source
from hmg.pipeline.storage.settings import Settings
from hmg.pipeline.streaming.finding import Engine
from hmg.pipeline.streaming.workers import Workers

BLOCK_POSTS, POSTS_PER_SECOND, ROUNDS = 100_000, 50, 6
ONSET_POSTS, ONSET_WIDTH = 3, "30s"


def _live(posts: pd.DataFrame, request: Request) -> float:
    """One round of `--follow`. Returns its seconds of CPU."""
    start, source = time.process_time(), Source(posts)
    add_posts(source, request, posts=source.read(Settings(), labels=False), wait_seconds=math.inf)
    return time.process_time() - start


def replay(data: str, seconds: str = "15") -> None:
    """An alert announces a happening if most of its posts so far are about that."""
    posts, alerts, announced = pd.read_parquet(Path(data) / "match.parquet"), [], {}
    happenings = (
        pd.read_csv(Path(data) / "happenings.csv")
        .query("collection == 'match'")
        .fillna({"from": "2019", "until": "2020"})
    )
    about = {
        each.happening: posts[
            posts.text.str.contains(each.pattern, case=False)
            & posts.created_at.between(*pd.to_datetime([each[3], each.until], utc=True))
        ]
        for each in happenings.itertuples()
    }
    with tempfile.TemporaryDirectory() as folder:
        request = Request(Path(folder), Engine(Workers()), None, None, {}, alerts.append)
        for now, piece in posts.groupby(posts.created_at.dt.ceil(f"{seconds}s")):
            known, spent = len(alerts), _live(piece, request)
            found = hmg.Run(folder).assignments()
            for alert in alerts[known:]:
                ids = found.id[found[alert["kind"]] == alert["id"]]
                print(f"{now:%H:%M:%S} {alert['id']:7} {len(ids):4} {alert['name']}", file=sys.stderr)
                for name in (name for name, own in about.items() if ids.isin(own.id).mean() > 0.5):
                    announced.setdefault(name, now + pd.Timedelta(seconds=spent))
    for name, own in about.items():
        counts = own.sort_values("created_at").rolling(ONSET_WIDTH, on="created_at").id.count()
        onset = own.created_at[counts.index[counts >= ONSET_POSTS]].min()
        print(f"{name}: begins {onset}, announced after {announced.get(name, pd.NaT) - onset}")
    print(pd.DataFrame(alerts).kind.value_counts().to_string())


def pace(folder: str) -> None:
    """A post that comes as a round starts waits for that round and the next."""
    posts, run = synthetic_posts(BLOCK_POSTS + 3000), Path(folder)
    if not run.exists():
        hmg.detect(posts[:BLOCK_POSTS], run)
    request, done, spent = (
        Request(run, Engine(Workers()), None, None, {}, None),
        len(hmg.Run(run).assignments()),
        [3.0],
    )
    for _ in range(ROUNDS):
        piece = posts[done : done + round(spent[-1] * POSTS_PER_SECOND)]
        spent, done = [*spent, _live(piece, request)], done + len(piece)
        print(f"{len(piece)} posts: {spent[-1]:.1f} s")
    print(f"Longest wait after the first round: {pd.Series(spent[2:]).rolling(2).sum().max():.1f} s")


if __name__ == "__main__":
    {"replay": replay, "pace": pace}[sys.argv[1]](*sys.argv[2:])
