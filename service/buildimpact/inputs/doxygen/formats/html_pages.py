"""A file's HTML page: its path, its list of direct includes, and the graphs that it shows."""

import re
from dataclasses import dataclass, field

from buildimpact.inputs.doxygen import names
from buildimpact.inputs.doxygen.documented_files import DamageError
from buildimpact.inputs.doxygen.formats.image_maps import MapParser
from buildimpact.inputs.doxygen.formats.markup import Element, parse_html, utf8_of, words
from buildimpact.inputs.doxygen.graphs.drawing import Direction, Drawing
from buildimpact.model.paths import base_name, is_c_family
from buildimpact.sources.source import Member

_PAGE_END = re.compile(rb"</html>|</body>|<!-- contents -->|<!-- start footer part -->", re.IGNORECASE)
_DIRECTIVE = re.compile(r'#? ?(?:include|import) ?[<"](.+)[>"];?')
_ENGLISH = re.compile(r"(?: \(.*\))? (?:File Reference|Source File)$")
_FILE_NAME = re.compile(r"[^\s/]{1,255}\.[A-Za-z+]{1,4}(?![A-Za-z])")

# By key: a file's name, and whether it has a page beside its source listing.
FileList = dict[str, tuple[str, bool]]


@dataclass
class Page:
    path: str
    # What the breadcrumbs make of it, and whether the title proves that FULL_PATH_NAMES was set.
    trail: str
    full_title: bool
    # Keys, with the name that each is included by.
    includes: dict[str, str] = field(default_factory=dict)
    unresolved: list[str] = field(default_factory=list)
    # Each has its stem and direction. It has links only if the page holds its map, as it does for no SVG.
    graphs: list[Drawing] = field(default_factory=list)


def parse_document(member: Member) -> Element:
    data = utf8_of(member)
    if not _PAGE_END.search(data):
        raise DamageError("cut off" if data else "empty")
    return parse_html(data)


def parse_file_list(member: Member) -> FileList:
    """Read `files.html`, which every run rewrites."""
    listed: FileList = {}
    for row in parse_document(member).iter("tr"):
        # The second cell is the description, which may link anywhere.
        cell = row.find("td")
        if cell is None or cell.get("class") not in ("entry", "indexkey"):
            continue
        label = next((words(each) for each in cell.iter("a", "b") if words(each) not in ("", "[code]")), "")
        for link in cell.iterfind(".//a[@href]"):
            href = link.get("href", "")
            key = names.link_key(href)
            if not key.startswith(names.EXTERNAL) and not re.fullmatch(r"dir_[0-9a-f]+", key):
                documented = not names.is_listing(href) or listed.get(key, ("", False))[1]
                listed[key] = (base_name(label or words(cell).removesuffix(" [code]")), documented)
    return listed


def parse_page(member: Member, key: str, name: str | None, maps: MapParser) -> Page | None:
    """`name` is the file's, where the file list gave it. None for the page of anything but a file."""
    document = parse_document(member)
    page = _identify(document, key, name)
    if page is None:
        return None
    for line in _include_lines(document):
        if directive := _DIRECTIVE.fullmatch(words(line)):
            link = line.find(".//a[@href]")
            if link is None:
                page.unresolved.append(directive[1])
            else:
                target = names.link_key(link.get("href", ""))
                if link.get("class") == "elRef":
                    target = names.EXTERNAL + target.lstrip(names.EXTERNAL)
                page.includes[target] = base_name(directive[1])
    page.graphs = _graphs(document, member.label, key, page, maps)
    return page


def _include_lines(document: Element) -> list[Element]:
    """Doxygen's own list, and no #include that a comment quotes: that lies deeper, or further down."""
    blocks = document.findall(".//div[@class='textblock']")
    lines = [line for block in blocks for line in block if line.tag == "code" or line.get("class") == "tt"]
    if not blocks:
        for element in document.iter("code", "h2"):
            if element.tag == "h2":
                break
            lines.append(element)
    return [line for line in lines if (after := line.getnext()) is not None and after.tag == "br"]


def _graphs(document: Element, label: str, key: str, page: Page, maps: MapParser) -> list[Drawing]:
    inline = {element.get("name"): element for element in document.iter("map")}
    number = names.counter(key)
    stems = {names.shorten(key + way.value): way for way in Direction}
    graphs = []
    for picture in document.iter("img", "iframe", "object", "embed"):
        stem = names.stem((picture.get("src") or picture.get("data") or "").rpartition("/")[2])
        used = picture.get("usemap", "").removeprefix("#")
        direction = stems.get(stem)
        if number is not None and (other := names.counter(stem)) is not None:
            backwards = used.endswith(("dep", "dep_map")) if used else other == number + 2
            direction = Direction.INCLUDED_BY if backwards else Direction.INCLUDES
        elif names.is_hashed(key) and names.is_hashed(stem) and stem[:-32] == key[:-32]:
            hashed = (
                names.shorten(each + Direction.INCLUDED_BY.value) for each in names.spellings(page.path)
            )
            backwards = used.endswith("dep") or stem in hashed
            direction = Direction.INCLUDED_BY if backwards else Direction.INCLUDES
        if direction:
            graph = Drawing(label, stem, "maps in pages", page.path, root=key, direction=direction)
            if used and used in inline:
                maps.fill(graph, inline[used])
                if graph.size:
                    graph.size = len(inline[used].findall("area[@shape='rect']"))
            graphs.append(graph)
    return graphs


def _identify(document: Element, key: str, name: str | None) -> Page | None:
    """The title holds the path inside translated wording; the heading holds the same wording around the
    name alone. Under FULL_PATH_NAMES=NO only the breadcrumbs hold the folders."""
    headings = document.findall(".//div[@class='title']") or document.findall(".//h1")
    heading = words(headings[-1]) if headings else ""
    title = " ".join((document.findtext(".//title") or "").split())
    if not (heading or title) and is_c_family(name or names.decode(key)):
        raise DamageError("its start is cut off")
    name = name or _name_in(heading or title, key)
    if not name:
        return None
    crumbs = [
        words(link)
        for bar in document.iter("div")
        if bar.get("class") in ("navpath", "nav")
        for link in bar.iter("a")
        if base_name(link.get("href", "")).startswith("dir_")
    ]
    path = name
    for text in (title, heading):
        # The project's name comes first, and the wording may itself hold a short name such as `File`.
        before, found, after = text.rpartition(f"/{name}" if f"/{name}" in text else name)
        start = before.rpartition(": ")[2]
        if found and "/" in start + found:
            path = _without_wording(start, after, heading, name, crumbs) + found
            break
    return Page(path, "/".join([*crumbs, base_name(path)]), "/" in path and path not in heading)


def _without_wording(folders: str, after: str, heading: str, name: str, crumbs: list[str]) -> str:
    if _ENGLISH.search(after):
        return folders
    before, found, rest = heading.partition(name)
    if found and "/" not in before and (before or rest) and rest == after and folders.startswith(before):
        return folders.removeprefix(before)
    first, slash, deeper = folders.partition("/")
    known = [crumb for crumb in crumbs if first.endswith(crumb)]
    return (max(known, key=len) if known else first.rpartition(" ")[2]) + slash + deeper


def _name_in(heading: str, key: str) -> str | None:
    spelled = base_name(names.spelled_name(key) or "")
    if "." in spelled and (start := heading.lower().rfind(spelled.lower())) >= 0:
        return heading[start : start + len(spelled)]
    if english := _ENGLISH.search(heading):
        return base_name(heading[: english.start()].rpartition(": ")[2])
    if names.spelled_name(key) is None:
        return next(filter(is_c_family, _FILE_NAME.findall(heading)), None)
    return None
