"""Read chosen elements out of XML of any size. Entities are refused, and nothing outside is opened."""

from collections.abc import Container, Iterable, Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from vitrail.errors import InputError, TooLargeError
from vitrail.lists.source import MAX_RECORD_LENGTH, broken, too_long, unreadable
from vitrail.tables import MAX_NESTING


def elements(chunks: Iterable[bytes | str], tags: Container[str]) -> Iterator[Element]:
    """The outermost elements named in `tags`. Tags lose their namespace prefixes; attributes keep theirs."""
    collector = _Collector(tags)
    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = collector.start
    parser.EndElementHandler = collector.end
    parser.CharacterDataHandler = collector.text
    parser.EntityDeclHandler = parser.AttlistDeclHandler = _refuse_declaration

    def feed(chunk: bytes | str, *, last: bool = False) -> Iterator[Element]:
        failure = None
        try:
            parser.Parse(chunk, last)
        except expat.ExpatError as error:
            reason = "it ends too early" if last else expat.ErrorString(error.code)
            failure = broken(f"the XML is not valid at line {error.lineno:,}: {reason}")
        except InputError as error:
            failure = error
        except (ValueError, LookupError):
            failure = unreadable("the XML is in an encoding that cannot be read; save it as UTF-8")
        yield from collector.finished
        collector.finished.clear()
        if failure:
            raise failure

    started = False
    for chunk in chunks:
        collector.unfinished_size += len(chunk)
        # Many sites print blank lines before the declaration, which XML forbids.
        yield from feed(chunk if started else chunk.lstrip())
        started = True
        if collector.unfinished_size > MAX_RECORD_LENGTH:
            raise too_long("an XML element")
    yield from feed(b"", last=True)


def _refuse_declaration(*_: object) -> None:
    raise unreadable("the XML declares entities or default attributes, which are not read")


class _Collector:
    def __init__(self, tags: Container[str]) -> None:
        self.finished: list[Element] = []
        self.unfinished_size = 0
        self._tags = tags
        self._builder: TreeBuilder | None = None
        self._depth = 0
        self._record_depth = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise TooLargeError("too_deep", f"the XML is nested more than {MAX_NESTING} levels deep")
        tag = name.rpartition(":")[2]
        if self._builder is None:
            self.unfinished_size = 0
            if tag not in self._tags:
                return
            self._builder, self._record_depth = TreeBuilder(), self._depth
        self._builder.start(tag, attributes)

    def end(self, name: str) -> None:
        if self._builder is not None:
            element = self._builder.end(name.rpartition(":")[2])
            if self._depth == self._record_depth:
                self.finished.append(element)
                self._builder = None
        self._depth -= 1

    def text(self, text: str) -> None:
        if self._builder is not None:
            self._builder.data(text)
