import csv
import gzip
import io
import json
from compression import zstd

import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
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


def test_a_broken_item_of_an_indented_array_is_named(tmp_path):
    text = json.dumps([{"text": word, "more": [{"a": 1}]} for word in "abc"], indent=2)

    with pytest.raises(InputError, match=r"Record 2 of .* not valid JSON"):
        read(tmp_path / "a.json", text.replace('"b"', '"b'))


@pytest.fixture
def small_limits(monkeypatch):
    for name, value in {"_CHUNK": 50, "_HEAD_CHUNKS": 3, "MAX_RECORD_CHARACTERS": 400}.items():
        monkeypatch.setattr(f"hmg.pipeline.readers.json_documents.{name}", value)


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(' ,"\\[]{}é😀', max_size=9), min_size=5, max_size=9), st.booleans())
def test_a_document_is_read_in_pieces(tmp_path, small_limits, texts, is_wrapped):
    records = [{"id": at, "text": text} for at, text in enumerate(texts * 4)]

    posts, _ = read(
        tmp_path / "a.json", json.dumps({"a": {"b": records}} if is_wrapped else records, indent=1)
    )

    assert posts.text.tolist() == texts * 4


def test_a_long_chat_keeps_its_heading_and_a_long_record_is_refused(tmp_path, small_limits):
    messages = [{"id": at, "text": "half \ud83d"} for at in range(40)]
    chat = {"type": "public_channel", "id": 7, "messages": messages}

    posts, _ = read(tmp_path / "a.json", json.dumps(chat, indent=1))

    assert posts.id.tolist() == [f"7/{at}" for at in range(40)] and set(posts.text) == {"half \ufffd"}
    with pytest.raises(InputError, match="starts a record of over"):
        read(tmp_path / "a.json", json.dumps({"text": "a" * 900}, indent=1))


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


def test_saved_rejects_hold_only_what_finds_the_record(tmp_path):
    rows = "text,date,mail\na,2024-03-14,\nb,2024-03-14,\nc,2024-03-14,\nd,ana@example.org,\nbo@example.org\n"
    _, rejects = read(tmp_path / "=a.csv", rows)

    for _ in range(2):
        save_rejects(rejects, tmp_path / "run")

    [file] = (tmp_path / "run").iterdir()
    assert pd.read_csv(file)[["file", "line"]].values.tolist() == [["'=a.csv", 5], ["'=a.csv", 6]]
    assert "example.org" not in file.read_text() and tmp_path.name not in file.read_text()
