"""Time every feature, and rewrite the tables in docs/: python -m benchmarks.speed DATA WORK

DATA holds the corpora that docs/accuracy.md describes. Costs are kept in WORK, so the same command
resumes. Use an idle machine, and empty WORK after a change to the code.
"""

import argparse
import multiprocessing
import re
import shutil
from pathlib import Path

import pandas as pd

from benchmarks.corpora import TWEETS, Places
from benchmarks.doc_tables import put_tables
from benchmarks.timing import Cost, Stopwatch

SIZES = {"small": 1000, "large": 100_000}
EXPORT_POSTS, DAY_POSTS, MILLION = 200_000, 2000, 1_000_000
# A feature: its command, if it has one, and its Python call. They run in order, and name what they make.
FEATURES = {
    "read": (None, "read_posts([Path('{size}.csv')])"),
    "preprocess": ("preprocess {size}.csv -o {size}-corpus", "hmg.preprocess(posts, '{size}-py-corpus')"),
    "build graphs": (None, "hmg.build_graphs(posts)"),
    "train": ("train {size}.csv -o {size}-model", "hmg.train(posts, '{size}-py-model')"),
    "detect": ("detect {size}.csv -o {size}-run", "hmg.detect(posts, '{size}-py-run')"),
    "append": ("detect {size}-next.csv -o {size}-run", "hmg.detect(more, '{size}-py-run')"),
    "evaluate": ("evaluate {size}-run --labels {size}.csv", "hmg.evaluate('{size}-py-run', posts)"),
    "events": ("events {size}-run", "hmg.list_events('{size}-py-run')"),
    "report": ("report {size}-run", "hmg.report('{size}-py-run')"),
    "developments": ("events {size}-run e1", "hmg.list_developments('{size}-py-run', 'e1')"),
    "annotate": (
        "detect {size}.csv -o {size}-run --annotate {size}-annotated.csv",
        "hmg.detect(posts, '{size}-py-run', annotate='{size}-py-annotated.csv')",
    ),
    "redo": ("redo {size}-run", "hmg.redo('{size}-py-run')"),
}
BLOCKS = {
    "100,000 distinct posts": "ordinary",
    "1,000,000 distinct posts": "million",
    "100,000 copies of one post": "copies",
    "100,000 posts with one hashtag": "hashtag",
}
COLLECTIONS = ("event2012", "rumours", "health_news", "sample_stream", "telegram")
READER = "from pathlib import Path; from hmg.pipeline.reading import read_posts\n"


def write_inputs(places: Places) -> None:
    from benchmarks.sample_exports import write_exports
    from benchmarks.synthetic import synthetic_posts

    folder = places.work
    for size, count in SIZES.items():
        for name, (_, day) in zip((size, f"{size}-next"), _days(synthetic_posts(count, days=2, seed=2))):
            day.to_csv(folder / f"{name}.csv", index=False)
    ordinary = synthetic_posts(MILLION // 10, reposts=0, seed=3)
    for name, posts in {
        "ordinary": ordinary,
        "copies": ordinary.assign(text=ordinary.text[0]),
        "hashtag": ordinary.assign(text=ordinary.text + " #everywhere"),
        "million": synthetic_posts(MILLION, reposts=0, seed=3),
        "months": synthetic_posts(DAY_POSTS, days=60, seed=4),
        "English": places.posts("English")[:100],
        "French": places.posts("French")[:100],
    }.items():
        posts.to_parquet(folder / f"{name}.parquet")
    write_exports(folder, EXPORT_POSTS)
    table = pd.read_csv(folder / "table.csv", dtype=str)
    table.set_axis([f"column {at}" for at in range(table.shape[1])], axis=1).to_csv(
        folder / "unnamed.csv", index=False
    )
    (folder / "inputs written").touch()


def _days(posts: pd.DataFrame) -> pd.api.typing.DataFrameGroupBy:
    return posts.groupby(posts.created_at.dt.date)


def features(watch: Stopwatch) -> pd.DataFrame:
    cells: dict[str, dict[str, str]] = {feature: {} for feature in FEATURES}
    for size, count in SIZES.items():
        setup = READER + f"posts, more = pd.read_csv('{size}.csv'), pd.read_csv('{size}-next.csv')"
        for feature, (command, call) in FEATURES.items():
            name, row = f"{feature}, {size}", cells[feature]
            cost = watch.command(name, *command.format(size=size).split()) if command else ""
            row[f"{count:,} posts, command"] = str(cost)
            row[f"{count:,} posts, Python"] = str(
                watch.python(f"{name}, Python", call.format(size=size), setup)
            )
    return pd.DataFrame(cells).T.rename_axis("feature")


def reading(watch: Stopwatch) -> pd.DataFrame:
    files = {
        "CSV": "table.csv",
        "CSV whose columns must be found by their content": "unnamed.csv",
        "Twitter v1.1 JSON Lines": "twitter_v1.jsonl",
        "twarc2 flattened": "twitter_v2.jsonl",
    }
    rows = {}
    for name, file in files.items():
        cost = watch.python(f"read {file}", f"read_posts([Path('{file}')])", READER)
        megabytes = (watch.folder / file).stat().st_size / 1e6
        rows[name] = {
            "MB": f"{megabytes:.0f}",
            "cost": cost,
            "posts/s": f"{EXPORT_POSTS / cost.seconds:,.0f}",
        }
    return pd.DataFrame(rows).T.rename_axis(f"{EXPORT_POSTS:,} invented posts")


def rivals(watch: Stopwatch, places: Places) -> pd.DataFrame:
    file = places.file("English")
    setup = f"""
from benchmarks.baselines import ENCODERS, linkage, without_links
days = [without_links(day.text) for _, day in pd.read_parquet({str(file)!r}).groupby("block")]
"""
    warm = """
from bertopic import BERTopic
from sentence_transformers import SentenceTransformer
encoder = SentenceTransformer(ENCODERS["English"])
for day in (days[0][:500], max(days, key=len)):  # Large blocks compile code of their own.
    BERTopic(embedding_model=encoder).fit(day)
"""
    costs = {
        "`hmg detect`, whole process": watch.command("event2012", "detect", file, "-o", "event2012-run"),
        "`hmg.detect`, after imports": watch.python("English, Python", f"hmg.detect({str(file)!r})"),
        "TF-IDF with linkage, after imports": watch.python(
            "linkage", "[linkage(day, [0.02], 'en') for day in days]", setup
        ),
        "BERTopic, warm": watch.python(
            "BERTopic", "[BERTopic(embedding_model=encoder).fit(day) for day in days]", setup + warm
        ),
    }
    posts, slowest = len(places.posts("English")), costs["BERTopic, warm"].seconds
    rows = {
        name: {
            "cost": cost,
            "posts/s": f"{posts / cost.seconds:,.0f}",
            "against BERTopic": f"{slowest / cost.seconds:.1f}x",
        }
        for name, cost in costs.items()
    }
    return pd.DataFrame(rows).T.rename_axis(f"{posts:,} English tweets")


def collections(watch: Stopwatch, places: Places) -> pd.DataFrame:
    rows = {}
    for name in COLLECTIONS:
        cost = watch.command(name, "detect", places.data / f"{name}.parquet", "-o", f"{name}-run")
        found = pd.read_parquet(watch.folder / f"{name}-run/assignments.parquet", columns=["block"])
        rows[name] = {
            "posts": f"{len(found):,}",
            "blocks": str(found.block.nunique()),
            "cost": str(cost),
            "against the first": f"{cost.seconds / watch.costs[COLLECTIONS[0]]['seconds']:.2f}x",
        }
    return pd.DataFrame(rows).T.rename_axis("collection")


def changes(watch: Stopwatch) -> pd.DataFrame:
    blocks(watch)
    events = pd.read_parquet(watch.folder / "million-run/events.parquet", columns=["event", "posts"])
    first, second, third = events.nlargest(3, "posts").event
    edits = [f"rename {first} Renamed", f"merge {first} {second}", f"split {third}", f"dismiss {third}"]
    commands = ["events RUN", *(f"edit RUN {each}" for each in edits), "forget RUN --id 500000"]
    shutil.copytree(watch.folder / "million-run", watch.folder / "changed", dirs_exist_ok=True)
    costs = {
        f"`hmg {line}`": watch.command(line, *line.replace("RUN", "changed").split()) for line in commands
    }
    return pd.DataFrame({"cost": costs}).rename_axis("on that million, with its three largest events")


def blocks(watch: Stopwatch) -> dict[str, Cost]:
    return {
        name: watch.command(name, "detect", f"{name}.parquet", "-o", f"{name}-run")
        for name in BLOCKS.values()
    }


def scaling(watch: Stopwatch) -> pd.DataFrame:
    costs = blocks(watch)
    from benchmarks.scores import scores_of  # Not before: a child's peak memory starts from its parent's.

    rows, base = {}, costs["ordinary"]
    for title, name in BLOCKS.items():
        cost = costs[name]
        ratios = f"{cost.seconds / base.seconds:.2f}x, {cost.gigabytes / base.gigabytes:.1f}x"
        rows[title] = {"cost": str(cost), "against the first": ratios}
        if name != "copies":
            labelled = pd.read_parquet(watch.folder / f"{name}.parquet", columns=["id", "event"]).assign(
                block=0
            )
            scores = scores_of(labelled, pd.read_parquet(watch.folder / f"{name}-run/assignments.parquet"))
            rows[title] |= {
                column: f"{scores[measure].iloc[-1]:.3f}"
                for column, measure in [
                    ("ARI", "ari"),
                    ("event precision", "event_precision"),
                    ("event recall", "event_recall"),
                ]
            }
    return pd.DataFrame(rows).T.rename_axis("one synthetic block")


def latencies(watch: Stopwatch, places: Places) -> pd.DataFrame:
    setup = "posts = pd.read_parquet('months.parquet'); day = posts.created_at.dt.date.factorize()[0] + 1"
    append = """
import shutil, statistics
hmg.detect(posts[day < {day}], 'months')
times = []
for copy in range(5):
    run, start = shutil.copytree('months', f'months-{day}-{{copy}}'), time.perf_counter()
    hmg.detect(posts[day == {day}], run)
    times.append(time.perf_counter() - start)
seconds = statistics.median(times)
"""
    train, costs = ["train", places.file("English"), "-o"], {"`hmg --help`": watch.command("help", "--help")}
    for name in TWEETS:
        task = f"`hmg detect` on 100 {name} tweets"
        costs[task] = watch.command(task, "detect", f"{name}.parquet", "-o", f"100-{name}")
    costs["`hmg train` on the English corpus"] = watch.command("train English", *train, "model")
    paper = ["--preset", "paper", "--predictions", "paper.parquet", "--spacy-model", places.spacy_model]
    costs["The same with the paper preset and the spaCy model"] = watch.command(
        "paper", *train, "paper", *paper
    )
    for flags in ("", " --semantic"):
        task = f"`hmg detect{flags}` on `olympics`"
        costs[task] = watch.command(
            task, "detect", places.data / "olympics.parquet", "-o", f"olympics{flags}", *flags.split()
        )
    for day in (5, 60):
        task = f"Appending day {day}, of {DAY_POSTS:,} synthetic posts, in Python (median of five)"
        costs[task] = watch.python(task, append.format(day=day), setup)
    return pd.DataFrame({"cost": costs}).rename_axis("task")


def stages(watch: Stopwatch) -> pd.DataFrame:
    """What each side of a cluster does for the large input's second day, on one core."""
    setup = (
        READER
        + """
from hmg.pipeline.streaming.workers import Workers
import contextlib, hmg.pipeline.detection as detection
spent = []
def submit(function, *arguments):
    start, result = time.perf_counter(), function(*arguments)
    spent.append(time.perf_counter() - start)
    return result
detection.workers_at = lambda _: contextlib.nullcontext(Workers(submit))
"""
    )
    call = "hmg.detect(['large.csv', 'large-next.csv']); seconds = {}"
    shares = {"workers: extraction, graph, encoder, groups, chatter": "sum(spent)"}
    shares["the calling process: reading, links, names, writing"] = "time.perf_counter() - start - sum(spent)"
    scale = MILLION / (2 * SIZES["large"])
    seconds = {name: watch.python(name, call.format(share), setup).seconds for name, share in shares.items()}
    return pd.DataFrame(
        {"core seconds per million posts": {name: round(scale * each) for name, each in seconds.items()}}
    ).rename_axis("where")


def cluster(watch: Stopwatch) -> pd.DataFrame:
    """`watch` has one core, and so has each worker. They have done a small run before the clock starts."""
    setup = """
from distributed import LocalCluster
workers = LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
hmg.detect(["small.csv", "small-next.csv"], scheduler=workers.scheduler_address)
"""
    call = "hmg.detect(['large.csv', 'large-next.csv']{})"
    alone = watch.python("without a cluster", call.format(""))
    shared = watch.python("on a cluster", call.format(", scheduler=workers.scheduler_address"), setup)
    rows = {
        name: {"seconds": f"{cost.seconds:.1f}", "speed-up": f"{alone.seconds / cost.seconds:.2f}x"}
        for name, cost in (("one process on one core", alone), ("two worker processes on two cores", shared))
    }
    return pd.DataFrame(rows).T.rename_axis("the same two days")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--spacy-model", default=Places.spacy_model, help="The name or folder of that model.")
    parser.add_argument("--only", default="", help="A regular expression for the tables to measure.")
    args = parser.parse_args()
    places = Places(args.data.resolve(), args.work.resolve(), args.spacy_model)
    places.work.mkdir(parents=True, exist_ok=True)
    if not (places.work / "inputs written").exists():
        with multiprocessing.get_context("spawn").Pool(1) as pool:  # A child's peak memory starts from ours.
            pool.apply(write_inputs, [places])
    watch, one = Stopwatch(places.work), Stopwatch(places.work, threads=1)
    tables = {
        "collections": lambda: collections(watch, places),
        "rivals": lambda: rivals(watch, places),
        "changes": lambda: changes(watch),
        "latencies": lambda: latencies(one, places),
        "features": lambda: features(one),
        "reading": lambda: reading(one),
        "stages": lambda: stages(one),
        "cluster": lambda: cluster(one),
        "scaling": lambda: scaling(watch),  # Last, since scoring makes this process large.
    }
    for name, measured in tables.items():
        if re.search(args.only, name):
            put_tables({name: measured()})


if __name__ == "__main__":
    main()
