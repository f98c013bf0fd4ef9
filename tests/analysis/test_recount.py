"""The oracle of these tests must itself be right."""

from hypothesis import given, settings

from tests.analysis.recount import HEADERS, SOURCES, edges_of, reads, snapshots
from tests.support.preprocessor import gcc_reads
from tests.support.tools import write_files


@settings(max_examples=15)
@given(snapshots(recorded=True))
def test_recounting_reads_what_gcc_reads(tmp_path_factory, snapshot):
    macros = {edge: f"HIDE_{number}" for number, edge in enumerate(edges_of(snapshot))}
    names = {path: path.rpartition("/")[2] for path in HEADERS + SOURCES}
    texts = {
        names[path]: f"#ifndef GUARD_{number}\n#define GUARD_{number}\n"
        + "".join(f'#ifndef {macros[path, each]}\n#include "{names[each]}"\n#endif\n' for each in targets)
        + "#endif\n"
        for number, (path, targets) in enumerate(snapshot.includes.items())
    }
    folder = write_files(tmp_path_factory.mktemp("project"), texts)

    for position, unit in enumerate(snapshot.units):
        flags = [f"-D{macros[path, target]}" for n, path, target in snapshot.hidden if n == position]
        flags += [f"-include{path}" for path in unit.forced]
        recounted = {names[path] for n, path in reads(snapshot) if n == position}
        assert gcc_reads(folder, unit.source, *flags) == recounted
