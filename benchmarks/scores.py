"""The measures that docs/accuracy.md defines."""

import pandas as pd

from hmg.pipeline.evaluation import agreement
from hmg.posts import NO_EVENT

MEAN = -1  # In the block column, marks the row for the whole stream.
REPORTED_POSTS, TRUE_POSTS = 5, 10


def scores_of(labelled: pd.DataFrame, assignments: pd.DataFrame) -> pd.DataFrame:
    """A row of agreement per block of `labelled`, and the row MEAN with every measure."""
    found = labelled.id.map(assignments.set_index("id").event.astype("str"))
    posts = labelled[["block", "event"]].assign(found=found.fillna("post " + labelled.id))
    on_topic = posts[posts.event != NO_EVENT]
    table = pd.DataFrame(
        {block: agreement(part.event, part.found) for block, part in on_topic.groupby("block")}
    ).T

    reported, true = _summaries(posts, "found", "event"), _summaries(on_topic, "event", "found")
    real = reported[(reported.share > 0.5) & (reported.leader != NO_EVENT)]
    hits = pd.MultiIndex.from_frame(real[["block", "leader"]]).unique()
    large = true[true.posts >= TRUE_POSTS]
    whole = table.mean().to_dict() | {
        "stream_ari": agreement(on_topic.event, on_topic.found, ["ari"])["ari"],
        "event_precision": len(hits) / max(len(reported), 1),
        "event_recall": pd.MultiIndex.from_frame(large[["block", "key"]]).isin(hits).mean(),
        "post_precision": 1 - reported.chatter.sum() / max(reported.posts.sum(), 1),
        "link_recall": _carried_over(true),
        "link_precision": _carried_over(reported),
    }
    return pd.concat([table, pd.DataFrame(whole, index=[MEAN])]).reset_index(names="block")


def _summaries(posts: pd.DataFrame, key: str, other: str) -> pd.DataFrame:
    """Each `key` with enough posts in a block, and the commonest `other` among them: its `leader`."""
    rows = []
    large = posts[posts.groupby(["block", key])[other].transform("size") >= REPORTED_POSTS]
    for (block, name), values in large.groupby(["block", key])[other]:
        leader = values.mode().iloc[0]
        rows.append((block, name, leader, len(values), (values == leader).mean(), (values == NO_EVENT).sum()))
    return pd.DataFrame(rows, columns=["block", "key", "leader", "posts", "share", "chatter"])


def _carried_over(summaries: pd.DataFrame) -> float:
    leaders = summaries.set_index(["key", "block"]).leader
    kept = [
        leader == leaders[key, block + 1] != NO_EVENT
        for (key, block), leader in leaders.items()
        if (key, block + 1) in leaders.index
    ]
    return pd.Series(kept, dtype=float).mean()
