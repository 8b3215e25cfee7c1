"""Turn the experiments' scores into the tables and the plot of docs/."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import wilcoxon
from sklearn.manifold import TSNE

from benchmarks import assignment, baselines, losses, suite
from benchmarks.corpora import FILES, TUNED_ON, TWEETS, Places
from benchmarks.detectors import KPGNN, NO_SPACY, PAPER_ABLATIONS, SYSTEMS, UNTRAINED, WITH_ENCODER
from benchmarks.doc_tables import DOCS, put_tables
from benchmarks.reliability import reliability_table
from benchmarks.scores import MEAN

AGREEMENT = {"nmi": "NMI", "ami": "AMI", "ari": "ARI"}
EVENTS = {name: name.replace("_", " ") for name in ("event_recall", "event_precision", "post_precision")}
LINKS = {"link_recall": "link recall", "link_precision": "link precision", "stream_ari": "stream ARI"}
PUBLISHED = "published (quoted)"
PLOTTED_BLOCK = 9
HEADLINE_ROWS = ["olympics", "telegram", "health_news", "debate", "match", "sample_stream"]


def spread(values: pd.Series) -> str:
    """The mean, and over several seeds the standard deviation."""
    values = values.dropna()
    return (
        "" if values.empty else f"{values.mean():.3f}" + (f" ± {values.std():.3f}" if len(values) > 1 else "")
    )


def listed(scores: pd.DataFrame, rows: list[str], measures: Mapping[str, str]) -> pd.DataFrame:
    return scores.groupby(rows, sort=False)[list(measures)].agg(spread).rename(columns=measures)


def by_corpus(
    means: pd.DataFrame, systems: Sequence[str], corpora: Sequence[str], measures: Mapping[str, str]
) -> pd.DataFrame:
    columns = {
        f"{corpus} {title}".strip(): means[means.corpus == corpus].groupby("system")[measure].agg(spread)
        for corpus in corpora
        for measure, title in measures.items()
    }
    return pd.DataFrame(columns).reindex(systems).rename_axis("")


def default_table(means: pd.DataFrame, blocks: pd.DataFrame) -> pd.DataFrame:
    table = listed(means[means.system == "default"], ["corpus"], AGREEMENT | EVENTS | LINKS).T
    for corpus in TWEETS:
        own = blocks[(blocks.system == "default") & (blocks.corpus == corpus)]
        studied = own.block.isin(TUNED_ON[corpus])
        for title, part in (("ARI, studied blocks", own[studied]), ("ARI, other blocks", own[~studied])):
            table.loc[title, corpus] = spread(part.groupby("seed").ari.mean())
    return table.rename_axis("")


def per_block(blocks: pd.DataFrame, suffix: str) -> pd.DataFrame:
    blocks = blocks[blocks.corpus.isin(TWEETS)]
    parts = [
        listed(blocks[blocks.system == name + suffix], ["corpus", "block"], AGREEMENT).add_prefix(f"{name} ")
        for name in ("paper", "default")
    ]
    return pd.concat(parts, axis=1)


def published(blocks: pd.DataFrame, places: Places) -> pd.DataFrame:
    """The first paper's ARI on the blocks that are scored here."""
    table = pd.read_csv(places.data / "paper_ari.csv").rename(columns={"Proposed": "ari"})
    table["corpus"] = table.corpus.map({file: name for name, file in FILES.items()})
    scored = blocks.loc[blocks.system.isin(["default", "paper"]), ["corpus", "block"]].drop_duplicates()
    return scored.merge(table[["corpus", "block", "ari"]]).assign(system=PUBLISHED, seed=0)


def comparisons(blocks: pd.DataFrame) -> pd.DataFrame:
    ari = blocks[blocks.corpus.isin(TWEETS)].groupby(["system", "corpus", "block"]).ari.mean()
    pairs = [("default", other) for other in (baselines.LINKAGE, PUBLISHED)]
    rows = {}
    for one, other in [*pairs, ("paper", KPGNN), ("paper, true k", PUBLISHED)]:
        cells = ["", "", ""]
        if one in ari and other in ari:
            gains = (ari[one] - ari[other]).dropna()
            cells = [
                f"{gains.mean():+.3f}",
                f"{(gains > 0).sum()} of {len(gains)}",
                f"{wilcoxon(gains).pvalue:.2g}",
            ]
        rows[f"{one} against {other}"] = cells
    return pd.DataFrame(rows, ["mean ARI difference", "blocks won", "p"]).T.rename_axis("")


def plot(places: Places) -> None:
    folder = places.work / "trainings" / "paper, English, 0"
    block = pd.read_parquet(folder / "embeddings.parquet").query("block == @PLOTTED_BLOCK")
    points = TSNE(metric="cosine", random_state=0).fit_transform(np.stack(block.embedding))
    figure = Figure(figsize=(8, 4), layout="constrained")
    tables = {
        "True events": places.posts("English"),
        "Found by the paper preset": pd.read_parquet(folder / "predictions.parquet"),
    }
    for axes, (title, table) in zip(figure.subplots(1, 2), tables.items()):
        events = block.id.map(table.set_index("id").event)
        ranks = events.map(events.value_counts().rank(method="first", ascending=False)).to_numpy(float)
        axes.scatter(*points.T, s=5, c="lightgrey")
        axes.scatter(*points[ranks <= 10].T, s=5, c=ranks[ranks <= 10], cmap="tab10", vmin=0.5, vmax=10.5)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(DOCS / "tsne.png", dpi=90)


def publish(scores: pd.DataFrame, places: Places) -> None:
    """Write the tables that `scores` has experiments for."""
    if "scored" in scores:
        put_tables({"reliability": reliability_table(scores[scores.scored.notna()])})
        scores = scores[scores.scored.isna()]
    if "collection" in scores:
        table = suite.suite_table(scores[scores.collection.notna()])
        headline = table.loc[HEADLINE_ROWS, ["measure", suite.LEFT_OUT, suite.TF_IDF, baselines.BERTOPIC]]
        put_tables({"suite": table, "headline": headline.rename(columns={suite.LEFT_OUT: "hmg"})})
        scores = scores[scores.collection.isna()]
    if scores.empty:
        return
    scores = scores.astype({"block": int, "seed": int})
    means, blocks = scores[scores.block == MEAN], scores[scores.block != MEAN]
    systems = set(means.system)
    if "stream_ari" in means:
        put_tables(detector_tables(means, blocks, places))
    if set(PAPER_ABLATIONS) <= systems:
        put_tables({"paper ablations": ablations_table(means)})
    if (every_loss := [*losses.PAIR_LOSSES, *losses.CLASS_LOSSES, *losses.OWN_LOSSES])[0] in systems:
        put_tables(
            {"losses": by_corpus(means, every_loss, list(losses.GRAPHS), {"nmi": "NMI", "ari": "ARI"})}
        )
    if "accuracy" in means:
        svms = [f"{corpus}, {svm}" for corpus in (*TWEETS, "Flickr") for svm in assignment.SVMS]
        put_tables({"assignment": by_corpus(means, list(assignment.SETTINGS), svms, {"accuracy": ""})})
    if "paper" in systems:
        plot(places)


def ablations_table(means: pd.DataFrame) -> pd.DataFrame:
    table = by_corpus(means, [f"{name}, true k" for name in PAPER_ABLATIONS], ["English"], AGREEMENT)
    return table.set_axis([*PAPER_ABLATIONS]).set_axis([*AGREEMENT.values()], axis=1).rename_axis("")


def features_table(means: pd.DataFrame) -> pd.DataFrame:
    """The paper preset's ARI by its text features, with its own cut and with the true k."""
    rows = {
        "English, hashed words": (NO_SPACY, "English"),
        "English, en_core_web_lg": ("paper", "English"),
        "English, all-MiniLM-L6-v2": (WITH_ENCODER, "English"),
        "French, hashed words": ("paper", "French"),
        "English, en_core_web_lg, encoder not trained": (UNTRAINED, "English"),
        "English, en_core_web_lg, triplet-only GAT": (KPGNN, "English"),
        "French, hashed words, triplet-only GAT": (KPGNN, "French"),
    }
    cells = {}
    for title, (name, corpus) in rows.items():
        own, true_k = (
            means.ari[(means.system == name + end) & (means.corpus == corpus)] for end in ("", ", true k")
        )
        cells[title] = [str(len(own) or ""), spread(own), spread(true_k)]
    return pd.DataFrame(cells, ["seeds", "ARI", "ARI, true k"]).T.rename_axis("")


def detector_tables(means: pd.DataFrame, blocks: pd.DataFrame, places: Places) -> dict[str, pd.DataFrame]:
    quoted = published(blocks, places)
    means = pd.concat([means, quoted.groupby(["system", "corpus"], as_index=False).ari.mean()])
    unknown_k = ["default", "paper", "similarity", KPGNN, baselines.LINKAGE, baselines.FIRST_STORY]
    unknown_k += [baselines.BERTOPIC, NO_SPACY]
    true_k = [*(f"{name}, true k" for name in ("default", "paper", KPGNN)), baselines.KMEANS, PUBLISHED]
    shipped = means[means.stream_ari.notna() & ~means.system.isin([*SYSTEMS, *unknown_k, *true_k])]
    is_transfer, some = shipped.system.str.startswith("trained on"), {"ari": "ARI", "ami": "AMI"} | EVENTS
    tables = {
        "transfer": listed(shipped[is_transfer], ["system", "corpus"], some).rename_axis(["model", "corpus"]),
        "shipped": listed(shipped[~is_transfer], ["corpus", "system"], some).rename_axis(["corpus", "form"]),
        "unknown k": by_corpus(means, unknown_k, TWEETS, AGREEMENT),
        "true k": by_corpus(means, true_k, TWEETS, AGREEMENT),
        "paper features": features_table(means),
        "blocks, unknown k": per_block(blocks, ""),
        "blocks, true k": per_block(blocks, ", true k").join(
            quoted.set_index(["corpus", "block"]).ari.map("{:.2f}".format).rename("published ARI (quoted)")
        ),
        "wilcoxon": comparisons(pd.concat([blocks, quoted])),
    }
    if "default" in set(means.system):
        tables["default"] = default_table(means, blocks)
    return {name: table for name, table in tables.items() if len(table)}
