"""Measure accuracy, and rewrite the tables and the plot in docs/: python -m benchmarks.evidence DATA WORK

DATA holds the corpora that docs/accuracy.md describes. Each finished experiment is kept in WORK, so the
same command resumes. Empty WORK after a change to the code. A figure whose experiments are not in WORK stays
as it is in the docs.
"""

import argparse
import multiprocessing
import os
import re
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import pandas as pd

from benchmarks import assignment, baselines, detectors, losses, suite
from benchmarks.corpora import TWEETS, Places
from benchmarks.measures import MEASURES
from benchmarks.reliability import reliability

SEEDS, PAPER_SEEDS = range(3), range(5)
Job = tuple[Any, ...]  # A function from Places and the other items to tables of scores.


def jobs() -> Iterator[Job]:
    yield from [(suite.suite_shipped,), (reliability,), (suite.suite_no_encoder,)]
    yield from ((suite.suite_left_out, name) for name in suite.TRAINED)
    yield from ((rival, name) for rival in (suite.suite_tf_idf, suite.suite_bertopic) for name in MEASURES)
    yield from ((detectors.training, "default", corpus, 0) for corpus in (*TWEETS, "chatter"))
    for seed in PAPER_SEEDS:
        yield from ((detectors.training, "paper", corpus, seed) for corpus in TWEETS)
        yield detectors.training, detectors.NO_SPACY, "English", seed
        yield from ((assignment.accuracies, corpus, seed) for corpus in (*TWEETS, "Flickr"))
    yield from [(detectors.shipped,), (detectors.unseen_chatter,)]
    for corpus in TWEETS:
        yield from ((baselines.by_words, name, corpus) for name in (baselines.LINKAGE, baselines.FIRST_STORY))
        yield baselines.by_embeddings, corpus
        yield detectors.training, "similarity", corpus, 0
    yield from (
        (detectors.training, name, "English", 0) for name in (detectors.WITH_ENCODER, detectors.UNTRAINED)
    )
    for seed in SEEDS:
        yield from ((detectors.training, detectors.KPGNN, corpus, seed) for corpus in TWEETS)
        yield from ((detectors.training, name, "English", seed) for name in detectors.PAPER_ABLATIONS)
        yield from ((losses.compare, graph, seed) for graph in losses.GRAPHS)


def name_of(job: Job) -> str:
    return ", ".join(map(str, [job[0].__name__, *job[1:]]))


def kind_of(job: Job) -> Job:
    return job[:2] if job[0] in (detectors.training, baselines.by_words, suite.suite_left_out) else job[:1]


def file_of(job: Job, places: Places) -> Path:
    return places.work / "results" / f"{name_of(job)}.parquet"


def run(job: Job, places: Places) -> None:
    start, file = time.perf_counter(), file_of(job, places)
    pd.concat(job[0](places, *job[1:]), ignore_index=True).to_parquet(file.with_suffix(".part"))
    file.with_suffix(".part").replace(file)
    print(f"{name_of(job)}: {time.perf_counter() - start:.0f} s", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--spacy-model", default=Places.spacy_model, help="The name or folder of that model.")
    parser.add_argument("--processes", type=int, default=os.cpu_count())
    parser.add_argument("--only", default="", help="A regular expression for the experiments to run.")
    args = parser.parse_args()
    places = Places(args.data, args.work, args.spacy_model)
    (places.work / "results").mkdir(parents=True, exist_ok=True)

    missing = [job for job in jobs() if not file_of(job, places).exists()]
    chosen = [job for job in missing if re.search(args.only, name_of(job))]
    for job in chosen:
        if job[0] is detectors.training:  # Shared corpora are made first, so that no two processes write one.
            detectors.source_of(places, *job[1:3])
    os.environ |= {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"}
    with ProcessPoolExecutor(args.processes, multiprocessing.get_context("spawn")) as pool:
        list(pool.map(run, chosen, [places] * len(chosen)))
    from benchmarks.tables import publish

    # Kinds of experiment count only when all of theirs are done, so that no mean is over a part.
    waiting = {kind_of(job) for job in jobs() if not file_of(job, places).exists()}
    done = [file_of(job, places) for job in jobs() if kind_of(job) not in waiting]
    if done:
        publish(pd.concat(map(pd.read_parquet, done), ignore_index=True), places)


if __name__ == "__main__":
    main()
