from buildimpact.analysis.cost.unit_seconds import price_units
from buildimpact.analysis.paging import Page
from buildimpact.demo.builds import built
from buildimpact.demo.commits import sample_commits
from buildimpact.repo_config import parse_config
from buildimpact.schemas.report import Base
from buildimpact.workflows.assessment import Assessment, Baseline


def test_the_demos_server_variant_builds_a_part_of_the_sources():
    _, files = next(sample_commits())
    whole, server = (set(built(files, variant).positions) for variant in ("default", "server"))

    assert "src/net/session.cpp" in server
    assert server < whole


def test_one_commit_of_the_demo_adds_no_pair_and_fails_its_budget_in_seconds():
    commits = {commit.id: (commit, files) for commit, files in sample_commits()}
    commit, files = next(each for each in commits.values() if "pattern" in each[0].subject)
    head, base = built(files, "default"), built(commits[commit.parent][1], "default")

    report = Assessment(
        head=head,
        prices=price_units(head),
        baseline=Baseline(base, Base(commit.parent, commit.parent, 0)),
        budget=parse_config(commit.config).budget,
    ).report(Page())

    assert [(each.included, each.pairs_added) for each in report.regressions] == [("<regex>", 0)]
    assert [each.rule for each in report.budget.violations] == ["max_seconds_added"]
