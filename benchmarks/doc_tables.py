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


def filled(table: pd.DataFrame, published: str) -> pd.DataFrame:
    """`table`, with the cells of the Markdown table `published` in place of its empty ones."""
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in published.splitlines()] or [[]]
    keys = table.index.nlevels
    known = {(*row[:keys], name): cell for row in rows[2:] for name, cell in zip(rows[0][keys:], row[keys:])}
    labels = table.index.to_frame().astype(str).to_numpy()
    columns = {
        name: [cell or known.get((*label, name), "") for label, cell in zip(labels, table[name].fillna(""))]
        for name in table
    }
    return pd.DataFrame(columns, table.index)


def put_tables(tables: Mapping[str, pd.DataFrame]) -> None:
    pages = {page: page.read_text() for page in [*DOCS.glob("*.md"), DOCS.parent / "README.md"]}
    for name, table in tables.items():
        place = re.compile(rf"(<!-- table: {re.escape(name)} -->\n)(.*?)(<!-- end -->)", re.DOTALL)
        if not (found := place.search("".join(pages.values()))):
            raise SystemExit(f"No page has a place for the table {name!r}.")
        cells = markdown(filled(table, found[2]))
        pages = {page: place.sub(rf"\g<1>{cells}\n\g<3>", text) for page, text in pages.items()}
    for page, text in pages.items():
        page.write_text(text)
