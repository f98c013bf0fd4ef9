"""Choose among the forms that one run left: XML, else pages, and graphs for what pages do not say."""

from collections.abc import Collection, Iterator
from dataclasses import replace

from buildimpact.inputs.doxygen import names
from buildimpact.inputs.doxygen.documented_files import DamageError, Findings
from buildimpact.inputs.doxygen.formats.html_pages import FileList, Page, parse_file_list, parse_page
from buildimpact.inputs.doxygen.formats.image_maps import MapParser
from buildimpact.inputs.doxygen.formats.xml import indexed_files, read_compounds
from buildimpact.inputs.doxygen.graphs.drawing import Direction, Drawing
from buildimpact.inputs.doxygen.graphs.subjects import place
from buildimpact.inputs.doxygen.graphs.union import graph_stem, join_graphs, parse_graphs
from buildimpact.inputs.doxygen.runs import Files, Run, is_opaque
from buildimpact.model.paths import base_name, is_c_family
from buildimpact.sources.source import Member


def read_run(run: Run) -> Findings:
    from_xml = Findings()
    indexed = indexed_files(run.xml, from_xml)
    read_compounds(run.xml, indexed, from_xml)
    if not (run.pages or run.graphs) or (from_xml.used and not from_xml.troubles):
        _compare_lists(run, from_xml)
        return from_xml
    findings = _read_site(run, indexed)
    # Damaged or partial XML gives way only to a form that is whole.
    whole = findings.used and not findings.troubles.keys() & {"doxygen_damaged", "doxygen_missing"}
    if from_xml.used and not (whole and len(findings.paths) >= len(from_xml.paths)):
        return from_xml
    return findings


def _compare_lists(run: Run, from_xml: Findings) -> None:
    """Once GENERATE_XML is turned off, the old XML stays beside the new pages. The list leaves out
    undocumented files that have no listing, so only what the XML lacks is evidence."""
    files = {names.stem(name): member for name, member in run.pages.items()}
    for key, (name, _) in (_file_list(files, Findings()) or {}).items():
        if key not in from_xml.direct and is_c_family(name):
            from_xml.note("doxygen_forms_differ", name)


def _read_site(run: Run, indexed: Collection[str] | None) -> Findings:
    findings = Findings()
    files = {names.stem(name): member for name, member in run.pages.items()}
    listed = _file_list(files, findings)
    pages = _read_pages(files, listed, findings)
    findings.may_lack_folders = not pages
    existing = indexed if listed is None else listed.keys()
    for key, (name, documented) in (listed or {}).items():
        findings.add_file(key)
        findings.labels[key] = name
        if not documented and is_c_family(name):
            findings.note("doxygen_undocumented", name)
    pageless = {key for key, name in findings.labels.items() if key not in pages and _may_include(key, name)}
    shown = {graph.stem: graph for page in pages.values() for graph in page.graphs}
    # SHOW_INCLUDE_FILES=NO leaves the graphs and takes away the lists.
    unlisted = any(
        graph.direction is Direction.INCLUDES and not (page.includes or page.unresolved)
        for page in pages.values()
        for graph in page.graphs
    )
    strays = existing is None and any(graph_stem(name) not in shown for name, _ in run.graphs)
    graphs = []
    if pageless or unlisted or strays or not pages:
        graphs = _current_graphs(run.graphs, shown, pages, existing, findings)
        join_graphs(graphs, findings)
    if unlisted and not graphs:
        findings.note("doxygen_missing", "the pages' #include lists and their graphs")
    _note_gaps(pageless, graphs, listed or {}, findings)
    return findings


def _may_include(key: str, name: str) -> bool:
    """A file list also names Markdown and scripts, whose pages nobody needs."""
    return not key.startswith(names.EXTERNAL) and (is_c_family(name) or "." not in name)


def _note_gaps(pageless: set[str], graphs: list[Drawing], listed: FileList, findings: Findings) -> None:
    """Graphs stand in for absent pages if the site came without any, or the file never had one."""
    roots = {graph.root for graph in graphs}
    for key in sorted(pageless - roots):
        undocumented = key in findings.paths or not listed.get(key, ("", True))[1]
        if not graphs or (findings.used.get("pages") and not undocumented):
            findings.note("doxygen_missing", f"the page of {findings.paths.get(key) or findings.labels[key]}")


def _file_list(files: Files, findings: Findings) -> FileList | None:
    if "files" not in files:
        return None
    try:
        return parse_file_list(files["files"]) or None
    except DamageError as damage:
        findings.note_damage(files["files"], damage)
        return None


def _read_pages(files: Files, listed: FileList | None, findings: Findings) -> dict[str, Page]:
    """Add every file's page, or for its path alone its source listing. Return the pages by key."""
    maps, pages, parsed = MapParser(), {}, {}
    for key, name, member, is_page in _wanted(files, listed):
        try:
            page = parse_page(member, key, name, maps)
        except DamageError as damage:
            findings.note_damage(member, damage)
            continue
        if page:
            parsed[key] = page
            if is_page:
                pages[key] = page
                findings.used["pages"] += 1
    full_titles = any(page.full_title for page in parsed.values())
    for key, page in parsed.items():
        if not full_titles and page.trail.endswith(f"/{page.path}"):
            page.path, findings.root_guessed = page.trail, True
        findings.add_file(key, page.path, page.includes)
        findings.labels |= {key: base_name(page.path)} | page.includes
        findings.unresolved.update(page.unresolved)
    return pages


def _wanted(files: Files, listed: FileList | None) -> Iterator[tuple[str, str | None, Member, bool]]:
    """Each possible file's key, its name if listed, its page or else its listing, and which that is."""
    for stem, member in files.items():
        key = names.page_key(stem)
        if listed is not None and key in listed:
            name, documented = listed[key]
        elif listed is None and (
            "_8" in key or is_opaque(key) or not key.isascii() or f"{key}_source" in files
        ):
            name, documented = None, key in files
        else:
            continue
        # The page of a file that is no longer documented is left from an earlier run.
        has_page = documented and key in files
        if has_page == (stem == key):
            yield key, name, member, has_page


def _current_graphs(
    files: list[tuple[str, Member]],
    shown: dict[str, Drawing],
    pages: dict[str, Page],
    existing: Collection[str] | None,
    findings: Findings,
) -> list[Drawing]:
    """Reruns delete nothing: drop a graph if its file is gone, or if that file's page no longer shows it."""
    drawings = parse_graphs(files, findings)
    for position, drawing in enumerate(drawings):
        if inline := shown.get(drawing.stem):
            drawings[position] = replace(drawing, root=inline.root, direction=inline.direction)
    stems = {drawing.stem for drawing in drawings}
    placed = place(drawings + [graph for stem, graph in shown.items() if stem not in stems and graph.links])
    if not placed:
        for drawing in drawings:
            findings.note("not_include_graphs", drawing.label)
    return [
        graph
        for graph in placed
        if graph.stem in shown
        or graph.root is None
        or (graph.root not in pages and (existing is None or graph.root in existing))
    ]
