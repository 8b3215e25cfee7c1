"""Measure accuracy: python benchmarks/accuracy.py DATA SCORER WORK [--seeds 5] [--only NAME ...]

DATA holds the labelled corpora that docs/accuracy.md describes, and SCORER is the independent score.py.
Results are kept in the folder WORK, so a second call only adds what is missing.
"""

import argparse
import runpy
from pathlib import Path

import numpy as np
import pandas as pd

import hmg

FILES = {
    "en": "event2012",
    "fr": "event2018",
    "chatter": "event2012_chatter",
    "headlines": "headlines_untimed",
}
SKIP = {"en": 3, "fr": 3, "chatter": 2, "headlines": 0}
TUNED_ON = {"en": [*range(2, 10), 18], "fr": [*range(2, 9)]}
NO_ENCODER = {"config": {"use_encoder": False}}
# name: the corpus to train along, the options, and the corpora that the final model then meets unseen.
TRAININGS = {
    "en": ("en", {}, ["fr", "headlines"]),
    "fr": ("fr", {}, ["en"]),
    "chatter": ("chatter", {}, ["fr", "headlines"]),
    "en-no-encoder": ("en", NO_ENCODER, []),
    "fr-no-encoder": ("fr", NO_ENCODER, []),
}
SHOWN = ["ari", "ari_tuned", "ari_other", "ami", "event_recall", "event_precision", "post_precision"]
SHOWN += ["link_recall", "link_precision", "stream_ari"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("data", "scorer", "work"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=[*TRAININGS, "shipped"], default=[*TRAININGS, "shipped"])
    args = parser.parse_args()
    scorer = runpy.run_path(str(args.scorer))
    tables = {name: pd.read_parquet(args.data / f"{file}.parquet") for name, file in FILES.items()}

    def score(corpus: str, found: pd.DataFrame, labelled: pd.DataFrame | None = None) -> pd.Series:
        posts = scorer["join"](tables[corpus] if labelled is None else labelled, found, SKIP[corpus])
        ari, scores = scorer["per_block"](posts).ari, scorer["summary"](posts)
        if corpus in TUNED_ON:
            tuned = ari.index.isin(TUNED_ON[corpus])
            scores["ari_tuned"], scores["ari_other"] = ari[tuned].mean(), ari[~tuned].mean()
        return scores

    rows = []
    for name in (name for name in args.only if name in TRAININGS):
        corpus, options, others = TRAININGS[name]
        for seed in range(args.seeds):
            model, file = args.work / f"{name}-{seed}", args.work / f"{name}-{seed}.parquet"
            if not (model / "manifest.json").exists():
                hmg.train(
                    tables[corpus], model, initial_blocks=SKIP[corpus], predictions=file, seed=seed, **options
                )
            rows.append(score(corpus, pd.read_parquet(file)).rename(name))
            for other in others:
                found = hmg.detect(
                    tables[other], args.work / f"{name}-{seed}-{other}", model=model
                ).assignments
                rows.append(score(other, found).rename(f"{name} model on {other}"))
    if "shipped" in args.only:
        rows += [scores.rename(f"shipped: {name}") for name, scores in robustness(tables, score, args.work)]
    table = pd.DataFrame(rows).reindex(columns=SHOWN).groupby(level=0, sort=False)
    print(table.mean().assign(ari_sd=table.ari.std()).round(3).to_string())


def robustness(tables, score, work):
    """The shipped model on each corpus as it is, and in forms that should make no difference."""
    for name, table in tables.items():
        yield name, score(name, hmg.detect(table).assignments)
    for name in ("en", "chatter"):
        table = tables[name]
        marked = table.assign(text=table.text + " #Zorbix Quenthia @vornadesk")
        yield f"{name} with a keyword", score(name, hmg.detect(marked).assignments)
        for _, day in table.sort_values("created_at").groupby("block"):
            for rows in np.array_split(np.arange(len(day)), 4):
                result = hmg.detect(day.iloc[rows], work / f"parts-{name}")
        yield f"{name} in four parts", score(name, result.assignments)

    # French is moved onto the English days, block for block.
    english, french = tables["en"][tables["en"].block <= 11], tables["fr"]
    shift = english.created_at.min().floor("D") - french.created_at.min().floor("h")
    both = pd.concat(
        [english, french.assign(created_at=french.created_at + shift, event="fr" + french.event)]
    )
    found = hmg.detect(both).assignments
    yield "en to block 11", score("en", hmg.detect(english).assignments, english)
    yield "en mixed with fr", score("en", found, english)
    yield "fr mixed with en", score("fr", found)


if __name__ == "__main__":
    main()
