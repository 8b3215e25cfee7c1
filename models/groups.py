"""Groups of posts, held as sums so that merging is addition. A post is a group of one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.arrays.matrices import Matrix, membership, squared_norms, top_per_row
from hmg.arrays.threads import in_threads
from hmg.blocks import hours_of
from hmg.models.state import Arrays, under
from hmg.terms import Terms

THREAD_ROWS = 10_000


@dataclass(frozen=True)
class Groups:
    """Per view, each group's sum over its posts and the number of its posts that have that view."""

    sizes: np.ndarray
    sums: dict[str, Matrix]
    counts: Arrays
    hashes: Arrays  # The terms behind the columns of each sparse view.

    @classmethod
    def of_posts(cls, posts: pd.DataFrame, views: Mapping[str, Terms | np.ndarray]) -> Groups:
        """One group per post, with `views` (a row of zeros is missing) and the views `time` and `place`."""
        hours = hours_of(posts).to_numpy()
        lat, lon = np.radians(posts.lat.to_numpy()), np.radians(posts.lon.to_numpy())
        sums = {name: view.matrix if isinstance(view, Terms) else view for name, view in views.items()}
        sums["time"] = np.nan_to_num(np.stack([hours, hours**2], axis=1))
        place = np.stack(
            [np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat) + 0 * lon], axis=1
        )
        sums["place"] = np.nan_to_num(place)
        counts = {name: (squared_norms(rows) > 0).astype(np.float32) for name, rows in sums.items()}
        hashes = {name: view.hashes for name, view in views.items() if isinstance(view, Terms)}
        return cls(np.ones(len(posts), np.float32), sums, counts, hashes)

    def __len__(self) -> int:
        return len(self.sizes)

    def merge(self, labels: np.ndarray) -> Groups:
        """Add up the groups that share a label, from 0 on. Those labelled -1 are dropped."""
        return self.add_up(membership(labels))

    def add_up(self, members: sparse.csr_array) -> Groups:
        """A new group for each row of `members`, which holds a 1 for each of its parts."""

        def add(name: str) -> Matrix:
            summed = members @ self.sums[name]
            if name in self.hashes:
                summed.sort_indices()
            return summed

        sums = dict(zip(self.sums, in_threads(add, list(self.sums), worth=members.nnz > THREAD_ROWS)))
        counts = {name: members @ count for name, count in self.counts.items()}
        return Groups(members @ self.sizes, sums, counts, self.hashes)

    def take(self, rows: np.ndarray) -> Groups:
        sums = {name: matrix[rows] for name, matrix in self.sums.items()}
        return Groups(self.sizes[rows], sums, {name: c[rows] for name, c in self.counts.items()}, self.hashes)

    def only(self, *views: str) -> Groups:
        """The same groups, with those of `views` that they have."""
        sums, counts, hashes = (
            {name: each for name, each in table.items() if name in views}
            for table in (self.sums, self.counts, self.hashes)
        )
        return Groups(self.sizes, sums, counts, hashes)

    def trimmed(self, terms: int) -> Groups:
        """Keep only each group's strongest terms, and only the columns still in use."""
        sums, hashes = dict(self.sums), {}
        for name in self.hashes:
            kept = top_per_row(self.sums[name], terms)
            used = np.unique(kept.indices)
            sums[name], hashes[name] = kept[:, used], self.hashes[name][used]
        return Groups(self.sizes, sums, self.counts, hashes)

    def mean_hours(self) -> np.ndarray:
        """Mean time of each group, in hours since 1970; NaN where no post has one."""
        return self.sums["time"][:, 0] / np.where(self.counts["time"], self.counts["time"], np.nan)

    def spread_hours(self) -> np.ndarray:
        """Standard deviation of each group's times."""
        squares = self.sums["time"][:, 1] / self.counts["time"].clip(min=1)
        return np.sqrt((squares - self.mean_hours() ** 2).clip(min=0))

    @classmethod
    def concat(cls, parts: Sequence[Groups]) -> Groups:
        """Stack groups from different blocks. A view that a part lacks is missing for its groups."""
        last = parts[-1]
        sums, counts, hashes = {}, {}, {}
        for name, model in last.sums.items():
            if name in last.hashes:
                fits = [name in part.sums for part in parts]
                stacked = Terms.stack([part.terms(name) for part in parts])
                sums[name], hashes[name] = stacked.matrix, stacked.hashes
            else:
                fits = [name in part.sums and part.sums[name].shape[1] == model.shape[1] for part in parts]
                blanks = [np.zeros((len(part), model.shape[1]), model.dtype) for part in parts]
                sums[name] = np.vstack([p.sums[name] if ok else z for p, ok, z in zip(parts, fits, blanks)])
            counts[name] = np.concatenate(
                [p.counts[name] if ok else 0 * p.sizes for p, ok in zip(parts, fits)]
            )
        return cls(np.concatenate([part.sizes for part in parts]), sums, counts, hashes)

    def terms(self, view: str) -> Terms:
        """A sparse view, with no columns if these groups lack it."""
        if view in self.sums:
            return Terms(self.sums[view], self.hashes[view])
        return Terms(sparse.csr_array((len(self), 0), dtype=np.float32), np.zeros(0, np.uint64))

    def to_arrays(self) -> Arrays:
        arrays = {"sizes": self.sizes}
        for name, rows in self.sums.items():
            arrays[f"{name}.counts"] = self.counts[name]
            if name in self.hashes:
                arrays |= {f"{name}.{part}": getattr(rows, part) for part in ("data", "indices", "indptr")}
                arrays[f"{name}.hashes"] = self.hashes[name]
            else:
                arrays[f"{name}.data"] = rows
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Groups:
        sums, counts, hashes = {}, {}, {}
        for name in sorted(key.removesuffix(".counts") for key in arrays if key.endswith(".counts")):
            view = under(arrays, name)
            sums[name], counts[name] = view["data"], view["counts"]
            if "hashes" in view:
                hashes[name] = view["hashes"]
                shape = (len(counts[name]), len(hashes[name]))
                matrix = sparse.csr_array((view["data"], view["indices"], view["indptr"]), shape)
                matrix.check_format(full_check=True)
                sums[name] = matrix
        return cls(arrays["sizes"], sums, counts, hashes)
