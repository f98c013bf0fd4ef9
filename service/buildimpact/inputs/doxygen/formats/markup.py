"""The two lxml parsers. Neither resolves an entity, loads a DTD, or opens a file or an address."""

from lxml import etree

from buildimpact.inputs.doxygen.documented_files import DamageError
from buildimpact.sources.source import Member

Element = etree._Element


def utf8_of(member: Member) -> bytes:
    """A file as valid UTF-8. Doxygen itself writes invalid bytes under ALLOW_UNICODE_NAMES."""
    data = member.read()
    if b"\0" in data:
        raise DamageError("not UTF-8 text")
    return (data if data.isascii() else data.decode("utf-8-sig", errors="replace").encode()).strip()


def parse_html(data: bytes) -> Element:
    root: Element | None = etree.fromstring(
        data, etree.HTMLParser(encoding="utf-8", no_network=True, remove_blank_text=True, collect_ids=False)
    )
    if root is None:
        raise DamageError("holds no markup")
    return root


def parse_xml(data: bytes) -> Element:
    parser = etree.XMLParser(encoding="utf-8", resolve_entities=False, load_dtd=False, no_network=True)
    try:
        return etree.fromstring(data, parser)
    except etree.XMLSyntaxError as error:
        raise DamageError("cut off, or not well-formed XML" if data else "empty") from error


def words(element: Element) -> str:
    return " ".join("".join(map(str, element.itertext())).split())
