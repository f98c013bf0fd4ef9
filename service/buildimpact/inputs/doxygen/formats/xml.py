"""Doxygen's XML: a <compounddef kind="file"> for each file, with its path and its direct includes."""

import re
from collections.abc import Collection

from buildimpact.inputs.doxygen import names
from buildimpact.inputs.doxygen.documented_files import DamageError, Findings
from buildimpact.inputs.doxygen.formats.markup import Element, parse_xml, utf8_of, words
from buildimpact.inputs.doxygen.runs import Files
from buildimpact.model.paths import base_name, is_c_family
from buildimpact.toolchain.standard_headers import is_standard

INDEX = "index.xml"

_BULK = re.compile(rb"<(?:incdepgraph|invincdepgraph|sectiondef|briefdescription|programlisting)[\s>]")
_FILE_COMPOUND = re.compile(rb"""kind=["']file["']""")


def indexed_files(files: Files, findings: Findings) -> set[str] | None:
    """The files of the latest run. Doxygen deletes nothing, so the folder may hold more."""
    if INDEX not in files:
        return None
    try:
        index = parse_xml(utf8_of(files[INDEX]))
    except DamageError as damage:
        findings.note_damage(files[INDEX], damage)
        return None
    return {_key(compound, "refid") for compound in index.iterfind("compound[@kind='file']")}


def read_compounds(files: Files, indexed: Collection[str] | None, findings: Findings) -> None:
    stems = {names.stem(name): member for name, member in files.items() if name != INDEX}
    unreadable = set()
    for stem, member in stems.items():
        if indexed is not None and stem not in indexed:
            continue
        try:
            data = utf8_of(member)
            if indexed is not None or _FILE_COMPOUND.search(data) or is_c_family(names.decode(stem)):
                compounds = parse_xml(_without_bulk(data)).findall("compounddef[@kind='file']")
                for compound in compounds:
                    _add(compound, findings)
                if compounds:
                    findings.used["XML files"] += 1
        except DamageError as damage:
            findings.note_damage(member, damage)
            unreadable.add(stem)
    for key in sorted({*findings.edges(), *(indexed or ())} - findings.paths.keys() - unreadable):
        findings.add_file(key)
        findings.note("doxygen_missing", f"{key}.xml")


def _without_bulk(data: bytes) -> bytes:
    """Includes come first and the file's own <location> last. What lies between is nearly all of the
    text, and holds users' comments, which Doxygen does not always turn into well-formed XML."""
    bulk, location = _BULK.search(data), data.rfind(b"<location ")
    if not bulk or location < bulk.start() or data.count(b"<compounddef") > 1:
        return data
    if data.find(b"</memberdef>", location) >= 0:
        return data
    return data[: bulk.start()] + data[location:]


def _key(element: Element, attribute: str) -> str:
    """Under CREATE_SUBDIRS an id starts with its hash folders."""
    return names.printable(base_name(element.get(attribute, "")))


def _add(compound: Element, findings: Findings) -> None:
    key, location = _key(compound, "id"), compound.find("location")
    path = location.get("file") if location is not None else None
    findings.add_file(key, path or compound.findtext("compoundname"))
    for element in compound.iterchildren("includes", "includedby"):
        if other := _key(element, "refid"):
            includer, included = (key, other) if element.tag == "includes" else (other, key)
            findings.add_file(includer, includes=[included])
            findings.labels.setdefault(other, base_name(words(element)))
            if element.tag == "includes" and is_standard(name := words(element)):
                findings.spellings[key, other] = f'"{name}"' if element.get("local") == "yes" else f"<{name}>"
        elif element.tag == "includes":
            findings.unresolved.add(words(element))
