"""Keep adding posts to a run as its inputs grow."""

import logging
import math
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from hmg.errors import InputError
from hmg.pipeline.adding import Request, add_posts
from hmg.pipeline.presentation.result import Detection
from hmg.pipeline.readers.opening import shown
from hmg.pipeline.sources import Inputs, Source
from hmg.pipeline.storage.run import Run
from hmg.pipeline.storage.settings import Settings
from hmg.pipeline.tails import Files, Piece, StandardInput
from hmg.store import kind_of

PAUSE_SECONDS = 0.25  # Between two looks at the inputs. Other commands can then take the run's lock.
_log = logging.getLogger("hmg")


def follow_inputs(
    paths: list[Path], source_of: Callable[[Inputs], Source], request: Request, stop: threading.Event
) -> Detection:
    """Until `stop` is set, by Ctrl-C too, or standard input ends. Open blocks are then clustered whole."""
    if Path("-") in paths and len(paths) > 1:
        raise InputError("Follow standard input, or else files and folders.")
    inputs = StandardInput() if Path("-") in paths else Files(paths)
    reader, totals, is_last = (
        _PieceReader(source_of, request),
        pd.Series(0, ["added", "skipped", "undated", "textless"]),
        False,
    )
    with _stopping_on_signals(stop):
        while not is_last and not inputs.has_ended:
            is_last = stop.wait(PAUSE_SECONDS)
            for source, posts in reader.read(inputs.pieces(is_last=is_last)):
                if len(posts) or (source.deletions and kind_of(request.path) == "run"):
                    result = add_posts(source, request, posts=posts, wait_seconds=math.inf)
                    totals += [getattr(result, name) for name in totals.index]
                    request = replace(request, model=None)  # The run has it now.
                    if result.added:
                        _log.info(f"{time.strftime('%H:%M:%S')} Added {result.added:,} post(s).")
                if kind_of(request.path) == "run":
                    source.save_rejects(request.path)
    if kind_of(request.path) != "run":
        raise InputError(f"No posts came from {', '.join(map(shown, paths))}.")
    run = add_posts(source_of(pd.DataFrame({"text": []})), request, wait_seconds=math.inf).run
    return Detection(run, *totals.tolist())


@contextmanager
def _stopping_on_signals(stop: threading.Event) -> Iterator[None]:
    """The first signal lets the work at hand finish. A second one ends it at once, which is safe too."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    earlier = {number: signal.getsignal(number) for number in numbers}

    def restore() -> None:
        for number, handler in earlier.items():
            signal.signal(number, handler)

    def handle(*_: object) -> None:
        restore()
        threading.Thread(target=stop.set).start()  # This thread may hold the event's lock.

    for number in numbers:
        signal.signal(number, handle)
    try:
        yield
    finally:
        restore()


class _PieceReader:
    """Reads each piece behind the opening of its input, and leaves out what that opening holds."""

    def __init__(self, source_of: Callable[[Inputs], Source], request: Request) -> None:
        self.source_of, self.is_first = source_of, True
        stored = Run(request.path).settings if kind_of(request.path) == "run" else {}
        self.settings = Settings(**stored | request.settings)
        self.openings: dict[Path, tuple[bytes, pd.Series]] = {}

    def read(self, pieces: list[Piece]) -> Iterator[tuple[Source, pd.DataFrame]]:
        if not pieces:
            return
        try:
            source, posts = self._posts(pieces)
        except InputError as error:
            if len(pieces) > 1:
                yield from (found for piece in pieces for found in self.read([piece]))
            elif pieces[0].records is None:  # It may be on its way still, and is tried again when it changes.
                _log.warning(f"Left out for now: {error}")
            else:
                raise
            return
        self.is_first = False
        if source.reader.rejects:
            _log.warning(f"{len(source.reader.rejects):,} record(s) were rejected.")
        seen = [self._opening(piece) for piece in pieces if piece.opening]
        yield source, posts[~_versions(posts).isin(pd.concat(seen))] if seen else posts

    def _opening(self, piece: Piece) -> pd.Series:
        if self.openings.get(piece.path, (b"",))[0] != piece.opening:
            self.openings[piece.path] = piece.opening, pd.Series(dtype="str")
            with suppress(InputError):
                self.openings[piece.path] = (
                    piece.opening,
                    _versions(self._posts([Piece(piece.path, piece.opening)])[1]),
                )
        return self.openings[piece.path][1]

    def _posts(self, pieces: list[Piece]) -> tuple[Source, pd.DataFrame]:
        with tempfile.TemporaryDirectory() as folder:
            copies = {
                Path(folder, f"{at}-{each.path.name}"): each for at, each in enumerate(pieces) if each.records
            }
            for copy, piece in copies.items():
                copy.write_bytes(piece.opening + (piece.records or b""))
            source = self.source_of([*copies, *(piece.path for piece in pieces if piece.records is None)])

            def renamed(text: str) -> str:
                for copy, piece in copies.items():
                    text = text.replace(str(copy), shown(piece.path))
                return text

            def is_news(record: logging.LogRecord) -> bool:
                record.msg, record.args = renamed(record.getMessage()), ()
                return self.is_first

            _log.addFilter(is_news)
            try:
                posts = source.read(self.settings, labels=False)
            except InputError as error:
                raise InputError(renamed(str(error))) from None
            finally:
                _log.removeFilter(is_news)
        by_name = {copy.name: piece for copy, piece in copies.items()}
        rejects, source.reader.rejects = source.reader.rejects, []
        for reject in rejects:
            piece = by_name.get(Path(reject.file).name, Piece(Path(reject.file)))
            if (line := reject.line - piece.opening.count(b"\n")) > 0:
                source.reader.rejects.append(
                    reject._replace(file=shown(piece.path.name), line=piece.lines_before + line)
                )
        return source, posts


def _versions(posts: pd.DataFrame) -> pd.Series:
    return posts.id + "\x1e" + posts.text
