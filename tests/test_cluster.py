import os
import signal
import socket

import pandas as pd
import pytest
from conftest import assert_same_run
from distributed import Client, LocalCluster

import hmg
from hmg.pipeline.streaming import finding, workers


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50, "memory_limit": 0}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as started:
        yield started


def test_a_cluster_writes_the_corpus_of_one_process(cluster, posts, tmp_path):
    hmg.preprocess(posts, tmp_path / "here")

    hmg.preprocess(posts, tmp_path / "there", scheduler=cluster.scheduler_address)

    for table in ("posts.parquet", "edges.parquet"):
        pd.testing.assert_frame_equal(*(pd.read_parquet(tmp_path / run / table) for run in ("here", "there")))


def test_a_cluster_extends_a_run_like_one_process_though_a_worker_is_killed(
    cluster, posts, days, tmp_path, monkeypatch
):
    for run in ("here", "there"):
        hmg.detect(days[0][:150], tmp_path / run)
    hmg.detect(posts, tmp_path / "here")
    killed, link = [], finding.step

    def kill_then_link(*arguments, **options):
        if options.get("ahead") and not killed:
            with Client(cluster, set_as_default=False) as client:
                busiest = max(client.has_what().items(), key=lambda held: len(held[1]))[0]
                killed.append(client.run(os.getpid)[busiest])
            os.kill(killed[0], signal.SIGKILL)
        return link(*arguments, **options)

    monkeypatch.setattr(finding, "step", kill_then_link)
    hmg.detect(posts, tmp_path / "there", scheduler=cluster.scheduler_address)

    assert killed
    assert_same_run(tmp_path / "here", tmp_path / "there")


def test_an_address_with_no_scheduler_is_refused_before_anything_is_written(posts, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_SECONDS", 0.3)
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))

        with pytest.raises(hmg.HmgError, match="No Dask scheduler answers"):
            hmg.detect(posts, tmp_path / "run", scheduler=f"tcp://127.0.0.1:{own.getsockname()[1]}")

    assert not (tmp_path / "run").exists()


def test_detection_says_that_the_last_worker_has_gone_and_gives_up(posts, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(workers, "IDLE_SECONDS", 0.2)
    monkeypatch.setattr(workers, "POLL_SECONDS", 0.1)
    check = workers._check_workers
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50, "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **options) as own:

        def check_then_stop(client, address):
            check(client, address)
            own.sync(own.workers[0].close)

        monkeypatch.setattr(workers, "_check_workers", check_then_stop)
        with pytest.raises(hmg.HmgError, match=r"has had no workers for 0\.2 seconds"):
            hmg.detect(posts, tmp_path / "run", scheduler=own.scheduler_address)

    assert "no workers left" in caplog.text
    assert hmg.detect(posts[:50], tmp_path / "run").added == 50
