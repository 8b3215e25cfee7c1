"""Spread work that releases the interpreter's lock, as NumPy and SciPy do, over the cores."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

MAX_THREADS = 8
_NAME = "hmg-core"


def threads() -> int:
    """How many cores to use. NumPy and torch obey the same variable, and Dask sets it."""
    if (allowed := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(allowed), 1)
    return min(os.process_cpu_count() or 1, MAX_THREADS)


def in_threads[Part, Result](
    work: Callable[[Part], Result], parts: Sequence[Part], *, worth: bool = True
) -> list[Result]:
    if not worth or len(parts) < 2 or threads() == 1 or threading.current_thread().name.startswith(_NAME):
        return [work(part) for part in parts]
    with ThreadPoolExecutor(threads(), _NAME) as pool:
        return list(pool.map(work, parts))
