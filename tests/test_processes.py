import os
import subprocess
import sys
import time

import pytest
from conftest import assert_same_run

import hmg
from hmg.errors import HmgError
from hmg.pipeline.streaming import workers
from hmg.pipeline.streaming.processes import forked
from hmg.store import writing

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux forks.")


def test_two_processes_write_the_run_of_one(posts, tmp_path, monkeypatch):
    pools = []
    monkeypatch.setattr(workers, "FORK_COST_POSTS", 0)
    monkeypatch.setattr(workers, "forked", lambda *arguments: pools.append(1) or forked(*arguments))

    for cores in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", cores)
        hmg.detect(posts, tmp_path / cores)

    assert pools == [1]
    assert_same_run(tmp_path / "1", tmp_path / "2")


def test_a_worker_that_dies_is_an_error():
    with pytest.raises(HmgError, match="worker process died"), forked({"die": os._exit}, 1) as submit:
        submit("die", 1).result()


def test_the_workers_of_a_killed_process_let_go_of_its_run(tmp_path):
    program = """
import os, pathlib
from hmg.pipeline.streaming.processes import forked
from hmg.store import writing
with writing(pathlib.Path("run"), "run"), forked({"length": len}, 1) as submit:
    os._exit(submit("length", "abc").result())
"""
    variables = os.environ | {"OMP_NUM_THREADS": "2"}

    # Reading the output to its end waits for the workers too.
    ended = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=variables, capture_output=True, timeout=60
    )
    time.sleep(0.2)

    assert ended.returncode == 3
    with writing(tmp_path / "run", "run") as writer:
        assert not writer.manifest
