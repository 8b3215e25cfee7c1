"""Put tables into the docs, each between `<!-- table: NAME -->` and `<!-- end -->`."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"


def markdown(table: pd.DataFrame) -> str:
    table = table.reset_index().fillna("")
    rows = [list(table.columns), *table.to_numpy().tolist()]
    lines = ["| " + " | ".join(map(str, row)) + " |" for row in rows]
    return "\n".join([lines[0], "|---" * table.shape[1] + "|", *lines[1:]])


def put_tables(tables: Mapping[str, pd.DataFrame]) -> None:
    pages = {page: page.read_text() for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]}
    for name, table in tables.items():
        place = re.compile(rf"(<!-- table: {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
        if not any(place.search(text) for text in pages.values()):
            raise SystemExit(f"No page has a place for the table {name!r}.")
        pages = {page: place.sub(rf"\g<1>{markdown(table)}\n\g<2>", text) for page, text in pages.items()}
    for page, text in pages.items():
        page.write_text(text)
