"""A corpus folder: the extracted posts and the edges of each block, as Parquet."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from hmg.arrays.matrices import row_numbers
from hmg.blocks import Block
from hmg.relations import TERM_RELATIONS, GraphConfig
from hmg.store import Store, Writer, part_name, reading

POSTS, EDGES = "posts.parquet", "edges.parquet"


class Corpus:
    def __init__(self, path: Path) -> None:
        self.store = Store(path, "corpus")
        with reading(path):
            manifest = self.store.manifest
            self.keys = list(manifest["blocks"])
            self.settings: dict[str, Any] = dict(manifest["settings"])
            self.graph = GraphConfig(**manifest["graph"])
            self.has_block_column = bool(manifest["has_block_column"])

    def blocks(self) -> Iterator[Block]:
        for number, key in enumerate(self.keys):
            yield Block(key, self.store.table(part_name(POSTS, number)))

    def edges(self, number: int, posts: int) -> dict[str, sparse.csr_array]:
        """Per relation, the (target, source) weights of block `number`."""
        table, edges = self.store.table(part_name(EDGES, number)), {}
        for name in TERM_RELATIONS:
            part = table[table.relation == name]
            with reading(self.store.path):
                edges[name] = sparse.csr_array((part.weight, (part.target, part.source)), (posts, posts))
        return edges


def put_block(writer: Writer, number: int, block: Block, edges: Mapping[str, sparse.csr_array]) -> None:
    matrices = list(edges.values())
    table = pd.DataFrame(
        {
            "block": block.key,
            "relation": pd.Series(list(edges)).repeat([matrix.nnz for matrix in matrices]).array,
            "source": np.concatenate([matrix.indices for matrix in matrices]).astype(np.int32),
            "target": np.concatenate([row_numbers(matrix) for matrix in matrices]).astype(np.int32),
            "weight": np.concatenate([matrix.data for matrix in matrices]),
        }
    )
    writer.put(part_name(POSTS, number), block.posts)
    writer.put(part_name(EDGES, number), table)


def commit_corpus(writer: Writer, keys: list[Any], graph: GraphConfig, **contents: Any) -> None:
    before = len(writer.manifest.get("blocks", []))
    stale = [part_name(table, number) for number in range(len(keys), before) for table in (POSTS, EDGES)]
    writer.commit({"blocks": keys, "graph": asdict(graph), **contents}, stale)
