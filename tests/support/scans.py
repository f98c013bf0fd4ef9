"""Scans from scratch, to hold against those that follow a history."""

from pathlib import Path

from buildimpact.inputs import scan
from buildimpact.sources.git.repository import Repository


def folder_snapshot(folder, options, compilations):
    return scan.Scanner(Path(folder), options, compilations).reading.snapshot


def commit_snapshot(folder, commit, options, compilations):
    [(_, snapshot)] = scan.walk_history(Repository(folder), options, compilations, ref=commit, max_commits=1)
    return snapshot
