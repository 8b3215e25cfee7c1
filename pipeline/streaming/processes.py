"""A pool of forked copies of this process, which start at once since they need not import anything."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from typing import Any

from threadpoolctl import threadpool_limits

from hmg.arrays.threads import threads
from hmg.errors import HmgError

_inherited: dict[str, Callable[..., Any]] = {}


def can_fork() -> bool:
    """On macOS the system's libraries do not survive a fork. A pool's own workers cannot have children."""
    return sys.platform == "linux" and threads() > 1 and not multiprocessing.current_process().daemon


@contextmanager
def forked(functions: Mapping[str, Callable[..., Any]], tasks: int) -> Iterator[Callable[..., Future]]:
    """Gives `submit(name, *arguments)`, for up to `tasks` at a time. An argument may be an earlier result.

    The workers inherit the `functions`, so those are never pickled.
    """
    pool = ProcessPoolExecutor(threads(), multiprocessing.get_context("fork"), _start, (functions,))
    waiting = ThreadPoolExecutor(tasks)

    def run(name: str, *arguments: Any) -> Any:
        return pool.submit(_call, name, *map(result_of, arguments)).result()

    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            pool.submit(int)  # Forks now, while no thread of ours can hold a lock.
        yield lambda *task: waiting.submit(run, *task)
    except BrokenProcessPool as error:
        raise HmgError(
            "A worker process died, perhaps for want of memory. What was finished is kept. "
            "Run the same command again with OMP_NUM_THREADS=1, which takes one block at a time."
        ) from error
    finally:
        pool.shutdown(cancel_futures=True)
        waiting.shutdown(cancel_futures=True)


def result_of(value: Any) -> Any:
    """`value`, with its result in place of each future."""
    if isinstance(value, list | tuple):
        return [result_of(each) for each in value]
    return value.result() if isinstance(value, Future) else value


def _start(functions: Mapping[str, Callable[..., Any]]) -> None:
    _inherited.update(functions)
    os.environ["OMP_NUM_THREADS"] = "1"
    threadpool_limits(1)  # The parent's OpenMP threads do not exist here, and to wait for them would hang.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker holds a copy of the run's lock, which must be free once its parent has been killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
    os._exit(1)


def _call(name: str, *arguments: Any) -> Any:
    return _inherited[name](*arguments)
