"""Doxygen's output: its XML, its HTML pages, and its include graphs as maps, SVG or dot."""

from collections.abc import Sequence

from buildimpact.inputs.compile_database import Compilation
from buildimpact.inputs.doxygen.runs import find_runs
from buildimpact.inputs.options import ReadOptions, ReadResult
from buildimpact.sources.source import Source


def recognises(source: Source, *, by_content: bool) -> bool:
    """Go by file names or, as a last resort for files whose names are lost, by what they hold."""
    return bool(find_runs(source, by_content=by_content))


def read(source: Source, options: ReadOptions, listed: Sequence[Compilation] | None = None) -> ReadResult:
    """Read the best form that each Doxygen run in `source` left."""
    # Imported here because they load lxml, which `recognises` must not.
    from buildimpact.inputs.doxygen.assembly import assemble
    from buildimpact.inputs.doxygen.format_choice import read_run

    runs = find_runs(source, by_content=False) or find_runs(source, by_content=True)
    return assemble([read_run(run) for run in runs], options, listed or ())
