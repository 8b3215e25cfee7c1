"""Do the work of each block ahead of time, on the cores of this machine or on a Dask cluster."""

import logging
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from operator import call
from typing import Any

import pandas as pd

from hmg.arrays.threads import threads
from hmg.blocks import Block
from hmg.errors import HmgError, InputError
from hmg.pipeline.storage.settings import Settings
from hmg.pipeline.streaming.processes import can_fork, forked, result_of
from hmg.terms import HISTORY_BLOCKS, History, TermCounts
from hmg.text.extraction import extracted
from hmg.text.languages import UNKNOWN, blank_pipeline

CONNECT_SECONDS = 30
IDLE_SECONDS = 120  # To wait for a worker when the last one has gone.
POLL_SECONDS = 2
BLOCKS_AHEAD = 2  # Per core.
LARGE_POSTS = 40_000
BLOCK_COST_POSTS, FORK_COST_POSTS = 150, 4000  # As many posts take as long as an empty block, and as forking.
_log = logging.getLogger("hmg")


@dataclass(frozen=True)
class Work:
    """What to do with a block's extracted posts, which needs nothing of earlier blocks but their counts."""

    count: Callable[[pd.DataFrame], dict[str, TermCounts]]
    find: Callable[[pd.DataFrame, History], Any]
    loads_model: bool = False  # A pretrained one, which keeps all cores busy and is too large to load twice.


@dataclass(frozen=True)
class Workers:
    """By default, this machine. What `submit` returns may be passed to later calls, or to `gather`."""

    submit: Callable[..., Any] = call
    gather: Callable[[Any], Any] = tuple
    blocks_ahead: int = 0

    def along(
        self, blocks: Sequence[Block], settings: Settings, work: Work | None, history: History = ()
    ) -> Iterator[tuple[Block, Any]]:
        """Each block in order, extracted, with the result of `work`."""
        tasks: dict[str, Callable[..., Any]] = {"extract": partial(extracted, config=settings)}
        if work:
            tasks |= {"count": partial(_count, work.count), "find": partial(_find, work.find)}
        if self.submit is call and not (work and work.loads_model) and _worth_processes(blocks, settings):
            blank_pipeline(UNKNOWN)  # Imports spaCy once for all.
            ahead = BLOCKS_AHEAD * threads()
            with forked(tasks, len(tasks) * (ahead + 1)) as submit:
                yield from Workers(submit, result_of, ahead)._run(
                    blocks, {name: name for name in tasks}, history
                )
        else:
            yield from self._run(blocks, tasks, history)

    def _run(
        self, blocks: Sequence[Block], tasks: Mapping[str, Any], history: History
    ) -> Iterator[tuple[Block, Any]]:
        pending: deque[tuple[Any, Any]] = deque()
        for at, block in enumerate(blocks, 1):
            block = self.submit(tasks["extract"], block)
            pending.append(
                (block, self.submit(tasks["find"], block, list(history)) if "find" in tasks else None)
            )
            if "count" in tasks and at < len(blocks):
                history = [*history, self.submit(tasks["count"], block)][-HISTORY_BLOCKS:]
            while len(pending) > (self.blocks_ahead if at < len(blocks) else 0):
                yield self.gather(pending.popleft())


def _worth_processes(blocks: Sequence[Block], settings: Settings) -> bool:
    """A large block keeps threads busy by itself, and each process would need its memory, or a model's."""
    sizes = [len(block.posts) for block in blocks]
    if len(sizes) < 2 or max(sizes) > LARGE_POSTS or settings.spacy_model or settings.text_encoder:
        return False
    return sum(sizes) + BLOCK_COST_POSTS * len(sizes) >= FORK_COST_POSTS and can_fork()


def _count(count: Callable[[pd.DataFrame], Any], block: Block) -> Any:
    return count(block.posts.drop(columns="event"))


def _find(find: Callable[[pd.DataFrame, History], Any], block: Block, history: History) -> Any:
    return find(block.posts.drop(columns="event"), history)


@contextmanager
def workers_at(scheduler: str | None) -> Iterator[Workers]:
    """The workers of the Dask scheduler at this address, or else this process."""
    if scheduler is None:
        yield Workers()
        return
    try:
        from distributed import Client, KilledWorker
        from distributed.client import FutureCancelledError
    except ImportError as error:
        raise InputError('--scheduler needs Dask. In the hmg folder, run `pip install ".[dask]"`.') from error
    try:
        client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r}. Give the address that `dask scheduler` prints."
        ) from error

    def submit(*task: Any) -> Any:
        # The posts travel inside their task, since data that is scattered is lost with its worker.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(*task, pure=False)

    def gather(futures: Any) -> Any:
        try:
            _wait(client, scheduler, futures)
            return client.gather(futures)
        except (KilledWorker, FutureCancelledError, OSError) as error:
            raise HmgError(
                f"The cluster at {scheduler} gave up on a block ({type(error).__name__}). Check that it is "
                "up and that a worker has the memory for a block, then run the same command again."
            ) from error

    with client:
        _check_workers(client, scheduler)
        yield Workers(submit, gather, blocks_ahead=BLOCKS_AHEAD * sum(client.nthreads().values()))


def _wait(client: Any, scheduler: str, futures: Sequence[Any]) -> None:
    """Return when the `futures` are done. Dask itself would wait for ever for a worker to come."""
    for future in filter(None, futures):
        while not future.done():
            with suppress(TimeoutError):
                future.exception(timeout=POLL_SECONDS)
            if not future.done() and not client.nthreads():
                _log.warning(f"The cluster has no workers left. Waiting {IDLE_SECONDS} seconds for one.")
                try:
                    client.wait_for_workers(1, timeout=IDLE_SECONDS)
                except TimeoutError as error:
                    raise HmgError(
                        f"The cluster at {scheduler} has had no workers for {IDLE_SECONDS} seconds. What was "
                        f"finished is kept. Run `dask worker {scheduler}`, and then the same command again."
                    ) from error


def _check_workers(client: Any, scheduler: str) -> None:
    try:
        client.wait_for_workers(1, timeout=CONNECT_SECONDS)
    except TimeoutError as error:
        raise InputError(f"The scheduler has no workers. Start some: `dask worker {scheduler}`.") from error
    for worker, found in client.run(version, "hmg", on_error="return").items():
        if found != version("hmg"):
            raise InputError(f"The worker {worker} lacks hmg {version('hmg')}. Install it on every worker.")
