"""Make a block's memory follow its posts when they are removed or moved, without running the detector."""

from dataclasses import replace

import numpy as np
import pandas as pd

from hmg.arrays.lists import flatten
from hmg.arrays.matrices import membership, row_numbers, scale_rows, values_at
from hmg.blocks import hours_of
from hmg.models.detectors.default.background import WATCHED_AUTHORS
from hmg.models.detectors.default.block_terms import distinct_counts, word_stems
from hmg.models.detectors.memory import Developments, Memory, Pending
from hmg.models.groups import Groups
from hmg.models.members import NONE
from hmg.pipeline.events.levels import event_of
from hmg.pipeline.streaming.assigned import Assigned
from hmg.relations import relation_terms
from hmg.terms import TermCounts, Terms, hash_strings

RECOUNTED_POSTS = 10_000  # In a larger block, the counts of the removed posts are subtracted.


def without_posts(memory: Memory, posts: pd.DataFrame, found: Assigned, gone: np.ndarray) -> Memory:
    """The memory of the extracted `posts`, with no term, time or place that only the `gone` ones had."""
    if gone.all():
        return Memory({}, None, memory.events[:0], memory.labels[:0], np.nan)
    removed = posts[gone].reset_index(drop=True)
    if (~gone).sum() <= RECOUNTED_POSTS or removed.author.nunique() > WATCHED_AUTHORS:
        counts = distinct_counts(posts[~gone].reset_index(drop=True))
    else:
        counts = {
            name: _less(memory.counts[name], own)
            for name, own in distinct_counts(removed).items()
            if name in memory.counts
        }
    return replace(
        regrouped(memory, posts, found, found.take(np.where(gone, NONE, np.arange(len(gone))))),
        counts={name: counts[name] for name in memory.counts if name in counts},
        end_hours=np.minimum(memory.end_hours, hours_of(posts)[~gone].max()),
        pending=_pending_without(memory.pending, removed[found.events[gone] == NONE].reset_index(drop=True)),
    )


def _less(counts: TermCounts, removed: TermCounts) -> TermCounts:
    left = counts.counts - removed.lookup(counts.hashes)
    return TermCounts(counts.hashes[left > 0], left[left > 0], max(counts.posts - removed.posts, 1))


def _pending_without(pending: Pending | None, chatter: pd.DataFrame) -> Pending | None:
    """Pending groups do not say which posts are theirs, so all go that share a term with the `chatter`."""
    if pending is None or chatter.empty:
        return pending
    hashes = np.concatenate([terms.hashes for terms in relation_terms(chatter).values()])
    groups = pending.groups
    shared = sum(abs(groups.sums[view]) @ np.isin(own, hashes) for view, own in groups.hashes.items())
    rows = np.flatnonzero(shared == 0)
    return (
        Pending(_tidied(groups.take(rows)), pending.scores[rows], pending.accounts[rows])
        if len(rows)
        else None
    )


def regrouped(memory: Memory, posts: pd.DataFrame, before: Assigned, after: Assigned) -> Memory:
    """Where posts have left an event or a development, its group is shared out as they were."""
    if memory.groups:
        groups, numbers, rows = _shared_out(memory.groups, memory.events, posts, before.events, after.events)
        memory = replace(memory, groups=groups, events=numbers, labels=memory.labels[rows])
    if inner := memory.developments:
        groups, numbers, _ = _shared_out(
            inner.groups, inner.numbers, posts, before.developments, after.developments
        )
        memory = replace(
            memory, developments=Developments(groups, numbers, event_of(numbers)) if groups else None
        )
    return memory


def _shared_out(
    groups: Groups, numbers: np.ndarray, posts: pd.DataFrame, before: np.ndarray, after: np.ndarray
) -> tuple[Groups | None, np.ndarray, np.ndarray]:
    """The new groups, their numbers, and the row of `groups` that each comes from."""
    changed = np.intersect1d(before[before != after], numbers)
    if not len(changed):
        return groups, numbers, np.arange(len(numbers))
    inside = np.flatnonzero(np.isin(before, changed))
    moves = pd.DataFrame({"old": before[inside], "new": after[inside]})
    moves["whole"], moves["piece"] = pd.factorize(moves.old)[0], moves.groupby(["old", "new"]).ngroup()
    pieces = (
        pd.DataFrame({"old": numbers})
        .reset_index(names="row")
        .merge(moves[moves.new != NONE].drop_duplicates())
    )
    same = np.flatnonzero(~np.isin(numbers, changed))
    parts = [groups.take(same)] if len(same) else []
    if len(pieces):
        own = posts.iloc[inside].reset_index(drop=True)
        parts.append(_pieces(groups.take(pieces.row.to_numpy()), pieces, own, moves))
    together = _tidied(Groups.concat(parts)) if parts else None
    return together, np.append(numbers[same], pieces.new), np.append(same, pieces.row)


def _pieces(wholes: Groups, pieces: pd.DataFrame, posts: pd.DataFrame, moves: pd.DataFrame) -> Groups:
    """Of each term, a piece gets the share that it has of the posts with that term. Of the rest, of all."""
    piece, whole = pieces.piece.to_numpy(), pieces.whole.to_numpy()
    shares = (np.bincount(moves.piece)[piece] / np.bincount(moves.whole)[whole]).astype(np.float32)
    sums = {view: scale_rows(rows, shares) for view, rows in wholes.sums.items()}
    counts = {view: np.ceil(count * shares) for view, count in wholes.counts.items()}
    if "meaning" in sums:  # It comes from a few posts, which may be the ones that left.
        sums["meaning"], counts["meaning"] = 0 * sums["meaning"], 0 * counts["meaning"]
    terms = relation_terms(posts)
    terms["stem"] = _stems(posts, terms["word"])
    for view, hashes in wholes.hashes.items():
        if own := terms.get(view.partition("_")[0]):
            sums[view] = matrix = wholes.sums[view].copy()
            rows, columns = row_numbers(matrix), pd.Index(own.hashes).get_indexer(hashes)[matrix.indices]
            here, anywhere = (
                values_at(membership(members.to_numpy()) @ own.matrix.sign(), homes[rows], columns)
                for members, homes in ((moves.piece, piece), (moves.whole, whole))
            )
            matrix.data *= here / anywhere.clip(min=1)
            matrix.eliminate_zeros()
    exact = Groups.of_posts(posts, {}).merge(moves.piece.to_numpy()).take(piece).only(*sums)
    return Groups(np.ceil(wholes.sizes * shares), sums | exact.sums, counts | exact.counts, wholes.hashes)


def _stems(posts: pd.DataFrame, words: Terms) -> Terms:
    spelled = flatten(posts.words)[1].unique()
    stems = word_stems(pd.Series(spelled.take(np.argsort(hash_strings(spelled))), dtype="str"))
    return Terms(words.matrix @ stems.matrix, stems.hashes)


def _tidied(groups: Groups) -> Groups:
    """Without the hashes of terms that no group has any more."""
    return groups.trimmed(np.iinfo(np.int32).max)
