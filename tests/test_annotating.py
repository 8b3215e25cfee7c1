"""The user's own table, written back."""

import csv
import json

import openpyxl
import pandas as pd
import pytest

import hmg
from hmg.errors import HmgError
from hmg.pipeline.reading import read_posts

WORDS = ["ferry", "strike", "harbour", "crews", "Vellmouth", "sailings"]
POSTS = [
    [str(10**18 + at), " ".join(WORDS[at + 1 :] + WORDS[:at]), "public", "-1.5", "007"] for at in range(6)
]
HEADER = ["id", "text", "visibility", "development", "development"]
ROWS = [
    ["1", "=cmd()\n@bo plum", "public", "", "x"],
    *POSTS,
    POSTS[0],
    ["2", "secret", "direct", "", ""],
    ["3", "too", "many", "cells", "in", "here"],
]


def annotated(inputs, file):
    hmg.detect(inputs, annotate=file)
    if file.suffix == ".xlsx":
        return [list(row) for row in openpyxl.load_workbook(file).active.iter_rows()]
    return list(csv.reader(file.open(encoding="utf-8-sig", newline="")))


@pytest.fixture
def table(tmp_path):
    with (tmp_path / "in.csv").open("w", newline="") as file:
        csv.writer(file).writerows([HEADER, *ROWS])
    return tmp_path / "in.csv"


def test_every_row_and_column_comes_back_safe_and_in_order(table, tmp_path):
    header, *rows = annotated(table, tmp_path / "out.csv")

    assert header == [*HEADER, "hmg_event", "hmg_development", "hmg_name"]
    assert [row[5] for row in rows] == ["", *["e1"] * 7, "", ""] and rows[1][7]
    assert rows[0][1] == "'=cmd()\n'@bo plum"
    assert rows[1][:5] == [f"'{10**18}", POSTS[0][1], "public", "-1.5", "'007"]
    assert rows[8] == [""] * 8 and rows[9][4] == "in,here"
    assert read_posts([tmp_path / "out.csv"]).id[1] == str(10**18)


def test_a_workbook_needs_no_guards(table, tmp_path):
    _, first, second, *_ = annotated(table, tmp_path / "out.xlsx")

    assert (first[1].value, first[1].data_type) == ("=cmd()\n@bo plum", "s")
    assert [cell.value for cell in second[:6]] == [str(10**18), POSTS[0][1], "public", -1.5, "007", "e1"]


@pytest.mark.parametrize("kind", ["frame", "files"])
def test_frames_and_several_files(tmp_path, kind):
    inputs = pd.DataFrame({"id": range(2**60, 2**60 + 6), "text": [row[1] for row in POSTS]}, list("aabbcc"))
    if kind == "files":
        inputs[:3].to_parquet(tmp_path / "a.parquet", index=False)
        (tmp_path / "b.json").write_text(json.dumps(inputs[3:].to_dict("records")))
        inputs = [tmp_path / "a.parquet", tmp_path / "b.json"]

    header, *rows = annotated(inputs, tmp_path / "out.csv")

    assert header == ["id", "text", "event", "development", "name"]
    assert [(row[0], row[2]) for row in rows] == [(f"'{2**60 + at}", "e1") for at in range(6)]


def test_only_an_earlier_annotation_is_replaced(table, tmp_path):
    (tmp_path / "notes.csv").write_text("id,text\n1,mine\n")
    (tmp_path / "out.csv").write_text(",".join([*HEADER, "hmg_event,hmg_development,hmg_name\n"]))

    for name, message in {"in.csv": "is an input", "notes.csv": "already exists", "a.txt": "End its"}.items():
        with pytest.raises(HmgError, match=message):
            hmg.detect(table, tmp_path / "run", annotate=tmp_path / name)
    assert not (tmp_path / "run").exists() and len(annotated(table, tmp_path / "out.csv")) == len(ROWS) + 1
