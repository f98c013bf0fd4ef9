"""Doxygen output written by hand in the syntax of other versions, and a way to read it."""

from buildimpact.inputs import doxygen
from buildimpact.inputs.doxygen.names import encode
from buildimpact.inputs.options import ReadOptions
from buildimpact.sources.source import bytes_member


def source_of(files):
    return {
        name: bytes_member(name, data if isinstance(data, bytes) else data.encode())
        for name, data in files.items()
    }


def read(files, **options):
    return doxygen.read(source_of(files), ReadOptions(**options)).snapshot


def codes(snapshot):
    return [notice.code for notice in snapshot.warnings]


def key(name):
    return encode(name, fold_case=False)


def image_map(root, *links, nameless=0):
    """A map of versions 1.8.15 to 1.9.6. A link is a file's name, or an href if it holds a `$`."""
    hrefs = [link if "$" in link else f"${key(link)}.html" for link in links]
    attributes = ["", *(f'href="{href}" ' for href in hrefs), *[""] * nameless]
    areas = [
        f'<area shape="rect" id="node{n}" {href}title=" " alt="" coords="5,{n * 75},90,{n * 75 + 27}"/>\n'
        for n, href in enumerate(attributes, 1)
    ]
    return f'<map id="{root}" name="{root}">\n{"".join(areas)}</map>\n'


def compound(path, *includes, prolog=""):
    """The XML of a file. An include in angle brackets is unresolved."""
    lines = [
        f"<includes>{name[1:-1]}</includes>"
        if name[0] == "<"
        else f'<includes refid="{key(name)}">{name}</includes>'
        for name in includes
    ]
    name = path.rpartition("/")[2]
    return (
        f'<?xml version="1.0"?>{prolog}<doxygen version="1.9.8"><compounddef id="{key(name)}" kind="file">'
        f"<compoundname>{name}</compoundname>{''.join(lines)}<briefdescription></briefdescription>"
        f'<location file="{path}"/></compounddef></doxygen>'
    )
