"""All cuts of scanned checkouts, beside per-unit dominators from networkx.

    python benchmarks/cuts.py ARMNN_CHECKOUT LINUX_TREE

A large tree's baseline is measured on evenly spaced units and scaled up. Both ways must agree on those.
"""

import argparse
import resource
import time
from collections import Counter
from pathlib import Path

import networkx as nx
from measure import show
from pyroaring import FrozenBitMap

from buildimpact.analysis.cuts.table import CutTable, all_cuts, cut_report
from buildimpact.inputs.pipeline import InputRequest, open_input
from buildimpact.model.paths import is_system
from buildimpact.model.snapshot import Snapshot

LARGE_UNITS = 5_000
SAMPLED_UNITS = 200


def saved_by_networkx(graph: nx.DiGraph, source: str, parents: dict[str, str]) -> Counter[tuple[str, str]]:
    """One unit's pairs saved by each include, from its immediate dominators."""
    above = {source: {source}}
    below: Counter[str] = Counter()
    for path in nx.dfs_preorder_nodes(graph, source):
        if path != source:
            above[path] = above[parents[path]] | {path}
        below.update(() if is_system(path) else above[path])
    ways_in = Counter(target for path in above for target in graph[path] if target not in above[path])
    return Counter({(parents[path], path): below[path] for path, ways in ways_in.items() if ways == 1})


def baselines(snapshot: Snapshot, table: CutTable, sample: range) -> tuple[float, float]:
    """Seconds for the sample's dominators alone: in the whole graph, and in a copy of each unit's part."""
    graph = nx.from_dict_of_lists(snapshot.includes, nx.DiGraph)
    graph.add_nodes_from(snapshot.entries)
    whole = trimmed = 0.0
    expected: Counter[tuple[str, str]] = Counter()
    for source in (snapshot.units[position].source for position in sample):
        started = time.process_time()
        parents = nx.immediate_dominators(graph, source)
        halfway = time.process_time()
        nx.immediate_dominators(nx.DiGraph(list(nx.edge_bfs(graph, source)) or [(source, source)]), source)
        whole += halfway - started
        trimmed += time.process_time() - halfway
        expected.update(saved_by_networkx(graph, source, parents))
    pairs = table.savings.alone(FrozenBitMap(sample))[1]["pairs_saved"]
    if {table.savings.edge(each): pairs[each] for each in pairs.nonzero()[0]} != +expected:
        raise SystemExit("the savings differ from those that networkx gives")
    return whole, trimmed


def measure(checkout: Path) -> None:
    snapshot = open_input(InputRequest(inputs=[checkout], basis="scan")).snapshot
    if any(unit.forced for unit in snapshot.units):
        raise SystemExit(f"{checkout}: the baseline starts at sources alone; remove compile_commands.json")
    units, large = len(snapshot.units), len(snapshot.units) > LARGE_UNITS
    print(f"{checkout.name}: {units:,} units, {snapshot.total_pairs:,} pairs; CPU seconds")
    started = time.process_time()
    table = all_cuts(snapshot, seconds=None, recent=None)
    seconds = time.process_time() - started
    cut_report(snapshot, table, limit=50, offset=0)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    sample = range(0, units, units // SAMPLED_UNITS if large else 1)
    whole, trimmed = (each * units / len(sample) for each in baselines(snapshot, table, sample))
    how = f"scaled from {len(sample)} sampled units" if large else "every unit"
    note = f"{seconds:.2f} s against {whole:,.1f} s ({how})"
    show("all cuts, against networkx", whole / seconds, "x", at_least=100 if large else 10, note=note)
    print(f"       against networkx on a copy of each unit's own files: {trimmed / seconds:.1f}x")
    show("peak memory, with the scan and a page of cuts", peak_mb, " MB", at_most=1000)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "checkouts", nargs="+", type=Path, help="smallest first, since peak memory only rises"
    )
    for folder in parser.parse_args().checkouts:
        measure(folder)
