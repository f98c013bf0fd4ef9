"""A search's result, in the terms of the report."""

import heapq
from collections.abc import Iterator, Mapping, Sequence

from buildimpact.fixes.patch import EditedFile
from buildimpact.fixes.planning.graph import mask_of
from buildimpact.fixes.planning.planner import Cut, Plan, Planner, RefusedError, Step
from buildimpact.fixes.project.files import Files
from buildimpact.fixes.project.other_users import is_template
from buildimpact.fixes.search import Search
from buildimpact.fixes.text.editing import ForwardDeclaration
from buildimpact.model.paths import is_source
from buildimpact.schemas.fix import AddedLine, Fix, FixKind, Rejection, RemovedInclude

_WEIGHED_AFTER_A_STOP = 200


def edited_files(plan: Plan, files: Files) -> list[EditedFile]:
    return [
        EditedFile(file.name, file.text.encode("latin-1"), file.editor.edited(edits).encode("latin-1"))
        for path, edits in sorted(plan.edits.items())
        for file in [files.by_path[path]]
    ]


def _named(planner: Planner, cut: Cut) -> tuple[str, str, int]:
    graph = planner.start.graph
    return graph.label(cut.node), graph.label(planner.links[cut].targets[0]), cut.line


def fix_of(planner: Planner, step: Step) -> Fix:
    graph = planner.start.graph
    first, *others = sorted(step.cuts, key=lambda cut: (-len(graph.files[cut.node].units), cut))
    added = tuple(AddedLine(graph.label(node), str(what)) for node, what in step.additions)
    also = tuple(RemovedInclude(*_named(planner, cut)) for cut in others)
    return Fix(*_named(planner, first), _kind(step, first), *step.saving, added, also)


def _kind(step: Step, cut: Cut) -> FixKind:
    own = [what for node, what in step.additions if node == cut.node]
    if any(isinstance(what, ForwardDeclaration) or what.spelling == "<iosfwd>" for what in own):
        return "declare"
    return "replace" if own else "move" if step.additions else "remove"


def rejections(
    planner: Planner, search: Search, candidates: Sequence[Cut], *, finished: bool
) -> list[Rejection]:
    """The includes that remain although they cost something, the dearest first."""
    plan, rows = search.proved, []
    made = {cut for step in plan.steps for cut in step.cuts}
    if not finished:
        # The user is waiting, so only the likeliest are weighed.
        candidates = heapq.nlargest(_WEIGHED_AFTER_A_STOP, candidates, key=lambda cut: _breadth(planner, cut))
    for cut in candidates:
        if cut not in made and (most := planner.upper_bound(plan, cut).size_bytes) > 0:
            reason = (
                search.rejected.get(cut) or planner.kept.get(cut) or _why_open(planner, plan, cut, finished)
            )
            rows.append(Rejection(*_named(planner, cut), most, f"{reason}."))
    return sorted(rows, key=lambda row: (-row.most_bytes_saved, row.includer, row.line))


def _breadth(planner: Planner, cut: Cut) -> int:
    graph = planner.start.graph
    return len(graph.files[cut.node].units) * graph.through(planner.links[cut]).bit_count()


def _why_open(planner: Planner, plan: Plan, cut: Cut, finished: bool) -> str:
    try:
        saving = planner.with_move(plan, (cut,)).steps[-1].saving
    except RefusedError as refusal:
        return str(refusal)
    if saving.size_bytes > 0 and not finished:
        return "The run ended before this was proved"
    return "The files that use it would have to include it themselves, which saves nothing"


def not_proved(planner: Planner, edits: Mapping[str, object]) -> Iterator[str]:
    graph = planner.start.graph
    edited = mask_of(graph.ids[path] for path in edits)
    for node, file in graph.files.items():
        unbuilt = not file.units and (is_source(file.path) or is_template(file.path) or file.path in edits)
        if unbuilt and graph.possible[node] & edited:
            yield file.name
