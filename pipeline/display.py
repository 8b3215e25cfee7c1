"""Results as text for a terminal."""

import unicodedata
from typing import TYPE_CHECKING

import pandas as pd

if TYPE_CHECKING:
    from hmg.pipeline.evaluation import Evaluation


def plain(text: object, width: int = 10_000) -> str:
    """One line in which nothing can act on the terminal or reorder its text."""
    safe = "".join(
        " " if unicodedata.category(char) in ("Cc", "Cf", "Zl", "Zp") else char for char in str(text)
    )
    safe = " ".join(safe.split())
    return safe if len(safe) <= width else safe[: width - 3] + "..."


def events_text(events: pd.DataFrame, limit: int) -> str:
    """The first `limit` events that have posts, or all for 0, each with an example under it."""
    events = events[events.posts > 0]
    if events.empty:
        return "No events. An event needs similar posts from more than one account."
    shown = events.head(limit or len(events))
    spans = [
        plain(first if first == last else f"{first} to {last}", 40)
        for first, last in zip(shown.first_block, shown.last_block)
    ]
    width = max(map(len, ["blocks", *spans]))
    lines = [f"{'event':<7} {'posts':>7}  score  {'blocks':<{width}}  name"]
    for event, span in zip(shown.fillna({"name": ""}).to_dict("records"), spans):
        figures = f"{event['event']:<7} {event['posts']:>7,}  {event['score']:5.2f}"
        lines.append(f"{figures}  {span:<{width}}  {plain(event['name'], 60)}")
        if event["example"]:
            lines.append(f"{'':17}{plain(event['example'], 90)}")
    if len(shown) < len(events):
        lines.append(f"... and {len(events) - len(shown):,} more; `hmg events RUN --limit 0` lists all.")
    return "\n".join(lines)


def evaluation_text(evaluation: "Evaluation") -> str:
    blocks, mean = evaluation.blocks, evaluation.mean
    keys = [plain(key, 30) for key in blocks.index]
    width = max(map(len, ["block", *keys]))
    lines = ["Oracle: k-means was told each block's true number of events."] if evaluation.oracle else []
    lines.append(f"{'block':<{width}} {'posts':>8}    nmi    ami    ari")
    for key, row in zip(keys, blocks.itertuples()):
        mark = "  trained on: not in the mean" if row.trained_on else ""
        lines.append(f"{key:<{width}} {row.posts:>8,} {row.nmi:6.3f} {row.ami:6.3f} {row.ari:6.3f}{mark}")
    if blocks.trained_on.all():
        lines.append("No mean: the model was trained on every one of these blocks.")
    else:
        lines.append(f"{'mean':<{width}} {'':8} {mean.nmi:6.3f} {mean.ami:6.3f} {mean.ari:6.3f}")
    if evaluation.unmatched:
        lines.append(f"{evaluation.unmatched:,} labelled posts have no prediction and are not scored.")
    return "\n".join(lines)
