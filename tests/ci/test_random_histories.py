"""Whatever a team does, and in whatever order its jobs end, the trunk's trend is that of a fresh backfill.

BUILDIMPACT_TEST_HISTORIES=200 plays more of them.
"""

import os
import random

import pytest

from buildimpact.workflows.stored import history
from buildimpact.workflows.stored.catalog import Catalog
from tests.ci.random_history import Team, github, gitlab
from tests.support.pipelines import fetched
from tests.support.tools import buildimpact

SEEDS = range(int(os.environ.get("BUILDIMPACT_TEST_HISTORIES", 4)))


def succeed(*arguments, **options):
    done = buildimpact(*arguments, **options)
    assert done.returncode == 0, done.stderr


def run_job(team, event, service, env, folder):
    """In a clone of its own, which lacks whatever a force-push has discarded."""
    clone = fetched(team.origin, folder / "clone", event.commit)
    if event.target:
        clone.git("fetch", "-q", "origin", f"{event.target}:refs/remotes/origin/{team.trunk}")
    succeed("push", ".", "--no-comment", cwd=clone.folder, env=env | service(event, team.trunk, folder))


def trend(catalog, project, variant):
    return history.trend(catalog, history.branch_tip(catalog, project, variant, None), 1000)


def figures(rows):
    return [(row.commit, row.total_pairs, row.pairs_delta, row.rebuild_units) for row in rows]


@pytest.mark.parametrize("seed", SEEDS)
def test_the_trunks_trend_equals_a_fresh_backfills(seed, server, project, tmp_path, monkeypatch):
    chance, name, catalog = random.Random(seed), project.env["BUILDIMPACT_PROJECT"], Catalog(server.store)
    team = Team(tmp_path / "origin", chance, chance.choice(("main", "develop")), monkeypatch)
    team.work(steps=9)
    if seed % 4 >= 2:
        team.take_back_a_push()
    jobs = team.events + chance.sample(team.events, 3)
    chance.shuffle(jobs)

    for number, event in enumerate(jobs):
        run_job(team, event, (github, gitlab)[seed % 2], project.env, tmp_path / f"job{number}")
        # Reading stores figures, which a later upload must then drop.
        project.get("commits")
    succeed("backfill", team.origin.folder, "--variant", "fresh", env=project.env)

    # CI builds only the last commit of a push, so the trend first has gaps.
    fresh, built = trend(catalog, name, "fresh"), {event.commit for event in team.events}
    rows = {row.commit: row for row in trend(catalog, name, "default")}
    assert list(rows) == [row.commit for row in fresh if row.commit in built]
    assert sum(row.pairs_delta or 0 for row in rows.values()) == sum(row.pairs_delta or 0 for row in fresh)
    adjacent = [row for row in fresh if row.commit in rows and row.parent in rows]
    assert figures(rows[row.commit] for row in adjacent) == figures(adjacent)
    listed = project.get(f"commits?branch={team.trunk}")["commits"]
    assert {row["commit"] for row in listed} == set(rows)

    succeed("backfill", team.origin.folder, "--variant", "default", env=project.env)

    assert figures(trend(catalog, name, "default")) == figures(fresh)
    assert project.get("hotspots")["headers"] == project.get("hotspots?variant=fresh")["headers"]
