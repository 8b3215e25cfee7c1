"""XML files of photos, feeds or any other records, read without expanding entities."""

from collections.abc import Iterator
from typing import IO, Any
from xml.etree.ElementTree import Element, ParseError
from xml.parsers.expat import errors

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from hmg.errors import InputError
from hmg.pipeline.readers.collecting import Batches, Table, from_records
from hmg.pipeline.readers.lines import as_text
from hmg.pipeline.readers.platforms.feeds import from_item
from hmg.pipeline.readers.platforms.flickr import from_photo
from hmg.pipeline.readers.read_log import MAX_RECORD_CHARACTERS, ReadLog

MAX_DEPTH = 100
_FEEDS = ("rss", "RDF", "feed")
_CUT = {
    errors.codes[each]
    for each in (
        errors.XML_ERROR_NO_ELEMENTS,
        errors.XML_ERROR_UNCLOSED_TOKEN,
        errors.XML_ERROR_PARTIAL_CHAR,
        errors.XML_ERROR_UNCLOSED_CDATA_SECTION,
    )
}


def read_xml(stream: IO[bytes], account: ReadLog) -> Iterator[Table]:
    account.unit = "Record"
    known = {"Flickr": Batches(), "feed": Batches()}

    def others() -> Iterator[tuple[int, Any]]:
        for number, element in enumerate(_Parser(stream, account).records(), 1):
            if element.tag == "photo":
                known["Flickr"].add(number, from_photo(element))
            elif element.get("hmg feed"):
                known["feed"].add(number, from_item(element))
            else:
                yield number, _as_value(element)
                continue
            account.posts += 1

    yield from from_records(others(), account)
    for platform, batches in known.items():
        if len(frame := batches.frame()):
            yield Table(frame, list(frame), platform)


class _Parser:
    def __init__(self, stream: IO[bytes], account: ReadLog) -> None:
        self.account, self.pending, self.count = account, 0, 0
        # Unless told otherwise, the parser follows the encoding that the file declares.
        self.file: Any = as_text(stream, account.options) if account.options.encoding else stream

    def read(self, size: int) -> Any:
        self.pending += size
        if self.pending > MAX_RECORD_CHARACTERS:
            raise self.account.too_long(self.count + 1)
        return self.file.read(size)

    def records(self) -> Iterator[Element]:
        """Photos at any depth, the items of a feed, or else the children of the root."""
        name = self.account.name
        try:
            yield from self._records()
        except DefusedXmlException:
            raise InputError(f"{name} declares XML entities, which are not expanded. Remove them.") from None
        except (ParseError, ValueError, LookupError) as error:
            if getattr(error, "code", None) not in _CUT:
                raise InputError(
                    f"{name} is not well-formed XML ({error}). Mend that line or, if the file is not in the "
                    "encoding it declares, pass --encoding."
                ) from None
            self.account.reject(self.count + 1, "the file breaks off here. Copy or download it again.")

    def _records(self) -> Iterator[Element]:
        path: list[Element] = []
        for event, element in iterparse(self, ("start", "end")):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                path.append(element)
                if len(path) > MAX_DEPTH:
                    raise InputError(
                        f"{self.account.name} nests elements over {MAX_DEPTH} deep, which posts do not."
                    )
                continue
            path.pop()
            if not path:
                return
            root = path[0].tag
            if root in _FEEDS and element.tag in ("item", "entry"):
                element.set("hmg feed", "yes")
            elif element.tag == "photo" and (len(path) == 1 or "id" in element.attrib):
                pass
            elif (
                root in _FEEDS
                or len(path) > 1
                or not (len(element) or element.attrib)
                or element.tag == "photos"
            ):
                continue
            self.count, self.pending = self.count + 1, 0
            path[-1].remove(element)
            yield element


def _as_value(element: Element) -> Any:
    """As JSON would have it: attributes and children by name, and repeated children as a list."""
    text = (element.text or "").strip()
    if not len(element) and not element.attrib:
        return text
    children: dict[str, list[Any]] = {}
    for child in element:
        children.setdefault(child.tag, []).append(_as_value(child))
    parts = {tag: values if len(values) > 1 else values[0] for tag, values in children.items()}
    return {**element.attrib, **parts, **({element.tag: text} if text else {})}
