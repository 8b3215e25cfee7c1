"""Real processes are killed, interrupted and starved of disk at chosen points of a job."""

import multiprocessing
import os
import resource
import shutil
import signal
import time
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pytest
from conftest import QUICK, assert_same_run, assert_sound, events_in, files_with, read_run
from planting import match, planted

import hmg
from hmg.errors import StoreError
from hmg.pipeline.streaming import rewriting
from hmg.store import writing

# Children fork from a server that has imported everything, which saves seconds on each.
CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(
    ["hmg.pipeline.detection", "hmg.pipeline.training", "hmg.pipeline.redoing", "spacy", "pytest"]
)
FINISHED, REFUSED = 0, 3


def _child(job, arguments, options, stop_at, how):
    """Run a job, and send the process a signal at its `stop_at`-th sync or rename.

    A pair counts from a commit: (2, 1) is just before the second manifest is renamed, and (2, 2) just after.
    """
    commits, stop_at = stop_at if isinstance(stop_at, tuple) else (0, stop_at)
    calls, rewriting.BATCH_BLOCKS = 0, 2

    def counted(function):
        def call(*args, **kwargs):
            nonlocal calls, commits
            commits -= str(args[-1]).endswith("manifest.json") and commits > 0
            calls += commits == 0
            if calls == stop_at and how == "full":
                resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
            elif calls == stop_at:
                os.kill(os.getpid(), how)
            return function(*args, **kwargs)

        return call

    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.fsync, os.replace = counted(os.fsync), counted(os.replace)
    try:
        with planted() if options.pop("plant", False) else nullcontext():
            getattr(hmg, job)(*arguments, **options)
    except StoreError, KeyboardInterrupt:
        os._exit(REFUSED)


def attempt(job, *arguments, stop_at=-1, how=signal.SIGKILL, **options):
    process = CONTEXT.Process(target=_child, args=(job, arguments, options, stop_at, how))
    process.start()
    process.join()
    return process.exitcode


@pytest.fixture(scope="module")
def small(days, tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "posts.parquet"
    pd.concat([day.iloc[::3] for day in days[:3]]).to_parquet(path)
    hmg.detect(path, path.with_name("run"))
    return path


@pytest.mark.parametrize(
    ("stop_at", "how"),
    [(at, signal.SIGKILL) for at in (1, (1, 1), (1, 2), (1, 6), (2, 1), (2, 4))]
    + [(at, how) for at in (9, (1, 5)) for how in (signal.SIGINT, "full")],
)
def test_a_stopped_detection_holds_whole_blocks_and_the_same_call_finishes_it(stop_at, how, small, tmp_path):
    run, (whole, _) = tmp_path / "run", read_run(small.with_name("run"))

    assert attempt("detect", small, run, stop_at=stop_at, how=how) == (
        -how if how == signal.SIGKILL else REFUSED
    )

    if (run / "manifest.json").exists():
        kept = hmg.Run(run).assignments()
        pd.testing.assert_frame_equal(kept, whole[whole.block <= kept.block.max()])
        assert hmg.Run(run).events().set_index("event").posts.to_dict() == kept.event.value_counts().to_dict()
    if list(run.glob("assignments.parquet/*")):
        assert set(pd.read_parquet(run / "assignments.parquet").id) <= set(kept.id)
    hmg.detect(small, run)
    assert_same_run(run, small.with_name("run"))


@pytest.fixture(scope="module")
def halfway(small):
    """A run whose newest block is half there, and the same run after the rest was added."""
    half, calm = small.with_name("half"), small.with_name("calm")
    hmg.detect(pd.read_parquet(small).iloc[:-40], half)
    hmg.detect(small, shutil.copytree(half, calm))
    return half, calm


@pytest.mark.parametrize("stop_at", [2, (1, 2), (1, 5)])
def test_a_killed_reclustering_is_all_or_nothing(stop_at, small, halfway, tmp_path):
    before, after = (hmg.Run(path).assignments() for path in halfway)
    shutil.copytree(halfway[0], tmp_path / "killed")

    assert attempt("detect", small, tmp_path / "killed", stop_at=stop_at) == -signal.SIGKILL

    assert any(hmg.Run(tmp_path / "killed").assignments().equals(each) for each in (before, after))
    hmg.detect(small, tmp_path / "killed")
    assert_same_run(tmp_path / "killed", halfway[1])


@pytest.mark.parametrize("stop_at", [(1, 1), (1, 2), (1, 5), (1, 12)])
def test_a_kill_while_a_format_1_run_is_migrated_and_gains_developments(stop_at, tmp_path):
    released = Path(__file__).parent / "format_1" / "run"
    calm, killed = (shutil.copytree(released, tmp_path / name) for name in ("calm", "killed"))
    with planted():
        after = hmg.detect(match("2024-05-08"), calm).run

    assert attempt("detect", match("2024-05-08"), killed, stop_at=stop_at, plant=True) == -signal.SIGKILL

    found = hmg.Run(killed)
    assert any(
        found.assignments().equals(each.assignments()) and found.developments().equals(each.developments())
        for each in (hmg.Run(released), after)
    )
    assert len(pd.read_parquet(killed / "assignments.parquet")) >= 40
    with planted():
        hmg.detect(match("2024-05-08"), killed)
    assert_same_run(killed, calm)


@pytest.mark.parametrize("stop_at", [(1, 1), (1, 4)])
def test_a_killed_forget_or_redo_is_all_or_nothing(stop_at, news_run):
    hmg.report(news_run)
    before, done = events_in(news_run), stop_at[1] > 1
    gone = [name for name in before.index if name.startswith("flood")]

    assert attempt("forget", news_run, ids=gone, stop_at=stop_at) == -signal.SIGKILL
    assert events_in(news_run).equals(before.drop(gone) if done else before)
    hmg.forget(news_run, ids=gone)
    assert files_with(news_run, "Marrowby") == set()

    assert attempt("redo", news_run, granularity=0.95, stop_at=stop_at) == -signal.SIGKILL
    assert done or events_in(news_run).equals(before.drop(gone))
    assert_sound(news_run)
    assert hmg.Run(news_run).manifest.granularity == (0.95 if done else 0.5)


@pytest.mark.parametrize("preset", QUICK)
def test_training_killed_again_and_again_ends_with_the_same_model(preset, small, tmp_path):
    def train(name, stop_at=-1):
        options = {"preset": preset, "config": QUICK[preset], "initial_blocks": 1, "window": 1}
        return attempt(
            "train",
            small,
            tmp_path / name,
            predictions=tmp_path / f"{name}.parquet",
            stop_at=stop_at,
            **options,
        )

    assert train("calm") == FINISHED
    # Each attempt gets only a little further, so the last one finishes only if work is kept.
    codes = [train("killed", stop_at) for stop_at in ((2, 2), (1, 2), (1, 4), (3, 1))]

    assert codes == [-signal.SIGKILL] * 3 + [FINISHED]
    for file in ("{}/weights.safetensors", "{}.parquet"):
        assert (tmp_path / file.format("killed")).read_bytes() == (
            tmp_path / file.format("calm")
        ).read_bytes()


def test_a_killed_preprocessing_leaves_the_earlier_corpus(small, days, tmp_path):
    hmg.preprocess(days[4], tmp_path)

    assert attempt("preprocess", small, tmp_path, overwrite=True, stop_at=4) == -signal.SIGKILL

    assert [block.key for block in hmg.build_graphs(tmp_path)] == ["2024-05-10"]
    hmg.preprocess(small, tmp_path, overwrite=True)
    hmg.preprocess(days[4], tmp_path, overwrite=True)
    assert len(pd.read_parquet(tmp_path / "posts.parquet")) == len(days[4])


def _hold(path, held):
    with writing(path, "run"):
        held.set()
        time.sleep(120)


def test_a_second_writer_is_refused_until_the_first_is_killed(small, tmp_path):
    held = CONTEXT.Event()
    first = CONTEXT.Process(target=_hold, args=(tmp_path, held), daemon=True)
    first.start()
    assert held.wait(120)

    with pytest.raises(StoreError, match="Another hmg command"):
        hmg.detect(small, tmp_path)
    first.kill()
    first.join()

    assert hmg.detect(small, tmp_path).added == len(pd.read_parquet(small))


@pytest.mark.parametrize("job", [hmg.detect, hmg.train, hmg.preprocess])
@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_a_folder_with_other_things_is_never_touched(job, name, small, tmp_path):
    (tmp_path / name).write_text("{}")

    for output in (tmp_path, tmp_path / name):
        with pytest.raises(StoreError, match="new or empty folder"):
            job(small, output)
    assert {file.name: file.read_text() for file in Path(tmp_path).iterdir()} == {name: "{}"}
