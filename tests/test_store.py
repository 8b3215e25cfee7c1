"""A reader sees one commit, and damage is noticed."""

import shutil
import threading

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import hmg
from hmg.errors import StoreError
from hmg.store import Store, writing
from hmg.terms import hash_strings, term_vectors


@pytest.fixture(scope="module")
def stored(days, tmp_path_factory):
    return hmg.detect(pd.concat([days[0], days[1][:100]]), tmp_path_factory.mktemp("stored")).run.path


@pytest.fixture
def run(stored, tmp_path):
    return shutil.copytree(stored, tmp_path / "run")


def test_a_run_that_is_held_across_an_append_stays_as_it_was(run, stored, days):
    held = hmg.Run(run)

    hmg.detect(pd.concat(days[:3]), run)

    pd.testing.assert_frame_equal(held.assignments(), hmg.Run(stored).assignments())
    pd.testing.assert_frame_equal(hmg.list_events(held), hmg.list_events(stored))
    assert len(hmg.Run(run).assignments()) == sum(map(len, days[:3]))


def test_readers_see_whole_commits_while_a_writer_is_busy(tmp_path):
    names = [f"numbers/part-{at}" for at in range(5)]

    def commit(numbers):
        for number in numbers:
            for name in names:
                writer.put(name, {"number": np.array([number])})
            writer.commit({"number": number})

    with writing(tmp_path, "run") as writer:
        commit([0])
        busy, stores = threading.Thread(target=commit, args=(range(1, 60),)), []
        busy.start()
        while busy.is_alive():
            stores.append(Store(tmp_path, "run", held=("numbers",)))

    assert len({store.commits for store in stores}) > 1
    for store in stores:
        assert {int(store.arrays(name)["number"][0]) for name in names} == {store.manifest["number"]}


def test_any_flipped_bit_in_any_file_is_noticed(run):
    store, rng = Store(run, "run"), np.random.default_rng(0)
    assert {run / name for name in store.files} == set(run.glob("*/*"))
    for name in store.files:
        read, whole = store.table if name.endswith("parquet") else store.arrays, (run / name).read_bytes()
        for place in [*rng.integers(len(whole), size=3), len(whole) - 30]:
            flipped = bytes([whole[place] ^ 1 << rng.integers(8)])
            (run / name).write_bytes(whole[:place] + flipped + whole[place + 1 :])

            with pytest.raises(StoreError, match="is damaged"):
                read(name)


@pytest.mark.parametrize("table", ["posts.parquet", "assignments.parquet", "events.parquet"])
@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_bytes(b"PAR1")])
def test_a_run_that_lacks_a_part_is_neither_read_nor_extended(table, damage, run, days):
    damage(run / table / "part-000000.parquet")

    with pytest.raises(StoreError, match=f"{table}/part-000000.parquet is damaged"):
        hmg.detect(days[3], run)
    with pytest.raises(StoreError, match="is damaged"):
        hmg.event_posts(run, "e1")


def test_a_file_that_is_cut_short_under_a_reader_is_an_error_and_no_crash(run):
    held = hmg.Run(run)
    (run / "assignments.parquet" / "part-000000.parquet").write_bytes(b"")

    with pytest.raises(StoreError, match="cut short"):
        held.assignments()


def test_stored_hashes_keep_their_values():
    """Runs hold these. If pandas changes them, earlier blocks stop matching new ones without any error."""
    hashes = hash_strings(pa.array(["ferry", "забастовка", ""]))

    assert hashes.tolist() == [9934706347467077386, 11828630214829085521, 1760245841805064774]
    assert "".join("+" if value > 0 else "-" for value in term_vectors(hashes, 16)[0]) == "-+++-++++--++--+"
