"""XML files of photos, read without expanding entities."""

from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import TreeBuilder
from xml.parsers import expat

from hmg.errors import InputError
from hmg.pipeline.readers.collecting import Batches, Table
from hmg.pipeline.readers.lines import lines_of
from hmg.pipeline.readers.platforms.flickr import from_photo
from hmg.pipeline.readers.read_log import MAX_RECORD_CHARACTERS, ReadLog

MAX_DEPTH = 100
_PIECE = 2**20


def read_photos(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    reader = _Reader(account)
    # Unless told otherwise, expat follows the encoding that the file declares.
    pieces = (
        lines_of(stream, account, _PIECE)
        if account.options.encoding
        else iter(lambda: stream.read(_PIECE), b"")
    )
    try:
        for piece in pieces:
            reader.feed(piece)
    except (expat.ExpatError, ValueError, LookupError) as error:
        raise InputError(
            f"{account.name} is not well-formed XML ({error}). Mend that line or, if the file is not in the "
            "encoding it declares, pass --encoding."
        ) from None
    try:
        reader.parser.Parse(b"", True)
    except expat.ExpatError as error:
        account.reject(error.lineno, "the file breaks off here. Copy or download it again.")
    if not account.posts and not account.rejects and reader.root != "photos":
        raise InputError(f"{account.name} has no <photo> elements. Of XML, only MediaEval's files are read.")
    frame = reader.batches.frame()
    yield Table(frame, list(frame), "Flickr")


class _Reader:
    def __init__(self, account: ReadLog) -> None:
        self.account, self.batches = account, Batches()
        self.photo: TreeBuilder | None = None
        self.root, self.depth, self.photo_depth, self.line, self.pending = "", 0, 0, 1, 0
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler, self.parser.EntityDeclHandler = self._text, self._entity

    def feed(self, piece: Any) -> None:
        self.pending += len(piece)
        if self.pending > MAX_RECORD_CHARACTERS:
            raise self.account.too_long(self.line)
        self.parser.Parse(piece, False)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self.root, self.depth = self.root or tag, self.depth + 1
        if self.depth > MAX_DEPTH:
            raise InputError(
                f"{self.account.name} nests elements over {MAX_DEPTH} deep, which photos do not."
            )
        if tag == "photo" and not self.photo:
            self.photo, self.photo_depth, self.line = TreeBuilder(), self.depth, self.parser.CurrentLineNumber
        if self.photo:
            self.photo.start(tag, attributes)

    def _text(self, text: str) -> None:
        if self.photo:
            self.photo.data(text)

    def _end(self, tag: str) -> None:
        if self.photo:
            element = self.photo.end(tag)
            if self.depth == self.photo_depth:
                self.batches.add(self.line, from_photo(element))
                self.account.posts += 1
                self.photo, self.pending = None, 0
        self.depth -= 1

    def _entity(self, *_: object) -> None:
        raise InputError(f"{self.account.name} declares XML entities, which are not expanded. Remove them.")
