import csv
import gzip
import io
import json

import pandas as pd
import pytest
from backports import zstd
from hypothesis import given, settings
from hypothesis import strategies as st

from hmg.errors import InputError
from hmg.pipeline.readers.read_log import ReadOptions, save_rejects
from hmg.pipeline.reading import Reader, read_table

TEXTS = st.lists(st.text(' a,"\n\\{}[]é😀', min_size=1, max_size=8), min_size=3, max_size=6)


def read(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    reader = Reader(ReadOptions())
    return reader.posts([path], timezone="UTC", labels=True), reader.rejects


def as_csv(records):
    content = io.StringIO()
    csv.writer(content).writerows([records[0], *(record.values() for record in records)])
    return content.getvalue()


WRITERS = {
    "a.jsonl": lambda records: "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records),
    "a.json": lambda records: json.dumps(records, ensure_ascii=False),
    "indented.json": lambda records: json.dumps(records, indent=2),
    "a.csv": as_csv,
}


@pytest.mark.parametrize("name", WRITERS)
@settings(max_examples=15)
@given(TEXTS, st.floats(0, 1))
def test_a_file_cut_anywhere_keeps_its_whole_records(tmp_path_factory, name, texts, share):
    records = [
        {"id": str(at), "text": text, "lang": "en", "end": "x"} for at, text in enumerate(["a"] * 9 + texts)
    ]
    path, whole = tmp_path_factory.getbasetemp() / name, WRITERS[name](records).encode()
    ends = [
        len(WRITERS[name](records[:count]).encode().rstrip(b"]\r\n")) for count in range(1, len(records) + 1)
    ]
    cut = ends[8] + int(share * (len(whole) - ends[8]))
    kept = sum(end <= cut for end in ends)

    posts, rejects = read(path, whole[:cut])

    assert read(path, whole)[0].text.tolist() == [record["text"] for record in records]
    assert posts.text.tolist()[:kept] == [record["text"] for record in records[:kept]]
    # A CSV row that lacks only the end of its last cell cannot be told from a whole one.
    assert len(posts) <= kept + (name == "a.csv")
    assert rejects or len(posts) > kept or not whole[ends[kept - 1] : cut].strip(b"]\r\n")


@settings(max_examples=20)
@given(
    st.integers(0, 4),
    st.text('ab {}[]":,', min_size=1) | st.integers(1, 22).map(lambda n: '{"id": "x", "text": "b"}'[:n]),
)
def test_a_broken_json_line_costs_only_itself(tmp_path_factory, at, broken):
    lines = [json.dumps({"id": number, "text": "a"}) for number in range(5)]
    lines.insert(at, broken)

    posts, _ = read(tmp_path_factory.getbasetemp() / "a.jsonl", "\n".join(lines))

    assert posts.id.tolist() == list("01234")


def test_a_broken_item_of_an_indented_array_costs_only_itself(tmp_path):
    text = json.dumps([{"text": word, "more": [{"a": 1}]} for word in "abc"], indent=2)

    posts, rejects = read(tmp_path / "a.json", text.replace('"b"', '"b'))

    assert (posts.text.tolist(), [reject.line for reject in rejects]) == (["a", "c"], [10])


def test_an_array_on_one_line_is_read_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr("hmg.pipeline.readers.json_values._PIECE", 7)
    monkeypatch.setattr("hmg.pipeline.readers.json_values.MAX_RECORD_CHARACTERS", 200)
    records = [{"id": 10**17 + at, "text": "é" * (at % 9), "seen": False} for at in range(50)]

    assert read(tmp_path / "a.json", json.dumps(records))[0].text.tolist() == [r["text"] for r in records]
    with pytest.raises(InputError, match="starts a record of over"):
        read(tmp_path / "a.json", json.dumps({"text": "a" * 500}))


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress])
def test_a_cut_archive_keeps_its_start_and_says_so(tmp_path, pack):
    lines = "".join(f"{at},post number {at * at}\n" for at in range(20_000))
    packed = pack(f"id,text\n{lines}".encode())

    posts, rejects = read(tmp_path / "a.csv.gz", packed[:-2000])

    assert len(posts) > 10_000 and posts.text.tolist() == [
        f"post number {at * at}" for at in range(len(posts))
    ]
    assert [(each.line, "breaks off" in each.reason) for each in rejects] == [(len(posts) + 2, True)]


def test_every_row_is_accounted_for(tmp_path, caplog):
    rows = [
        "My title",
        "id,text,date",
        '1,"a\nb",',
        '2,"open,',
        "3,c,",
        "3,c,",
        "4,d,soon",
        "5,e,f,g",
        '6,"h",',
    ]
    caplog.set_level("INFO", "hmg")

    posts, rejects = read(tmp_path / "a.csv", "\n".join(rows))

    assert posts.id.tolist() == ["1", "3", "6"]
    assert sorted(reject.line for reject in rejects) == [5, 8, 9]
    assert "Read 3 post(s)" in caplog.text and "1 duplicate, 1 not a post, 3 rejected" in caplog.text
    with pytest.raises(InputError, match="Line 5"):
        read_table(tmp_path / "a.csv")


def test_saved_rejects_stay_text(tmp_path):
    _, rejects = read(tmp_path / "a.csv", "id,text\n1,a\n2,b\n=cmd();@x \x1b[2J\n")

    for _ in range(2):
        save_rejects(rejects, tmp_path / "run")

    [file] = (tmp_path / "run").iterdir()
    [row] = pd.read_csv(file).itertuples()
    assert (row.file, row.line, row.record) == (str(tmp_path / "a.csv"), 4, "'=cmd();'@x  [2J")
