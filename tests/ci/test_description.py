"""The base, branch and changed files, in the clones that CI services make.

    m0 - m1 - m2 - m3   main
          \\
           f1 - f2      feature
"""

import shutil
from types import SimpleNamespace

import pytest

from buildimpact.ci.built_commit import Given, describe
from buildimpact.ci.environment.ci_services import detect_job
from buildimpact.errors import InputError
from buildimpact.sources.git.repository import Repository
from tests.support.git import Checkout
from tests.support.pipelines import fetched, github_job, github_pull, github_push, trial_merge

OWN_FILES = ("f1.h", "f2.h")


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    origin = Checkout.create(tmp_path_factory.mktemp("history"))
    ids = {}
    for name in ("m0", "m1", "m2", "m3", "f1", "f2"):
        if name == "f1":
            origin.git("checkout", "-q", "-b", "feature", ids["m1"])
        trailer = "\n\nBuildimpact-Override: landed long ago" if name == "m1" else ""
        ids[name] = origin.commit({f"{name}.h": f"int {name};\n"}, f"Add {name}{trailer}")
    return origin.folder, ids


@pytest.fixture
def repo(history, tmp_path):
    folder, ids = history
    return SimpleNamespace(origin=Checkout(shutil.copytree(folder, tmp_path / "origin")), **ids)


@pytest.fixture
def clone(repo, tmp_path):
    """Fetch a commit; with `branches`, the remote's branches too."""

    def make(commit, depth=None, branches=False):
        made = fetched(repo.origin, tmp_path / "clone", commit, depth)
        if branches:
            made.git("fetch", "-q", "origin")
        return made

    return make


def described(checkout, environ=None, recognised=True, **flags):
    repository = Repository(checkout.folder) if checkout else None
    found = describe(repository, detect_job(environ or {}), Given(**flags), recognised=recognised)
    return found.commit, {each.code: each.message for each in found.warnings}


@pytest.mark.parametrize("depth", [None, 2])
def test_a_trial_merge_is_compared_with_its_first_parent_not_the_events_stale_base(
    repo, clone, tmp_path, depth
):
    merge = trial_merge(repo.origin, repo.m3, repo.f2)

    commit, warnings = described(clone(merge, depth), github_pull(tmp_path, merge, repo.f2, repo.m1))

    assert (commit.id, commit.compared_with, commit.changed) == (merge, repo.m3, OWN_FILES)
    assert (commit.subject, commit.branch, commit.pull_request) == ("Add f2", "feature", "7")
    assert commit.ancestors == ((repo.m2,) if depth else (repo.m2, repo.m1, repo.m0))
    assert warnings == {}


def test_at_depth_one_the_base_is_known_and_the_changed_files_are_not(repo, clone, tmp_path):
    merge = trial_merge(repo.origin, repo.m3, repo.f2)

    commit, warnings = described(clone(merge, 1), github_pull(tmp_path, merge, repo.f2, repo.m1))

    assert (commit.compared_with, commit.changed, commit.subject) == (repo.m3, None, "The title")
    assert "git fetch --deepen" in warnings["shallow_clone"]


def test_a_shallow_branch_tip_never_seems_to_add_every_file(repo, clone):
    commit, warnings = described(clone(repo.m3, 1))

    assert (commit.parent, commit.changed, list(warnings)) == (repo.m2, None, ["shallow_clone"])


def test_a_true_root_adds_its_files(repo, clone):
    commit, warnings = described(clone(repo.m0))

    assert (commit.compared_with, commit.changed, warnings) == (None, ("m0.h",), {})


@pytest.mark.parametrize("service", ["GitLab", "Azure", "Buildkite"])
def test_other_services_trial_merges_are_recognised(repo, clone, service):
    merge = trial_merge(repo.origin, repo.m3, repo.f2, "Merge the request")
    environ = {
        "GitLab": {
            "GITLAB_CI": "true",
            "CI_COMMIT_SHA": merge,
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_TARGET_BRANCH_SHA": repo.m3,
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": repo.m1,
        },
        "Azure": {"TF_BUILD": "True", "BUILD_SOURCEVERSION": merge, "SYSTEM_PULLREQUEST_PULLREQUESTID": "7"},
        "Buildkite": {"BUILDKITE": "true", "BUILDKITE_COMMIT": repo.f2, "BUILDKITE_PULL_REQUEST": "7"},
    }[service]

    commit, _ = described(clone(merge, 2), environ)

    assert (commit.id, commit.compared_with, commit.changed) == (merge, repo.m3, OWN_FILES)


def test_jenkins_merges_the_other_way_round_so_the_base_is_the_second_parent(repo, clone):
    merge = trial_merge(repo.origin, repo.f2, repo.m3, f"Merge commit '{repo.m3}' into HEAD")
    environ = {"JENKINS_URL": "x", "GIT_COMMIT": merge, "CHANGE_ID": "7", "CHANGE_TARGET": "main"}

    commit, _ = described(clone(merge, 2), environ)

    assert (commit.parent, commit.base, commit.changed, commit.subject) == (
        repo.f2,
        repo.m3,
        OWN_FILES,
        "Add f2",
    )


def test_a_merge_train_that_rebases_is_compared_with_the_entry_before_it(repo, clone):
    repo.origin.git("rebase", "-q", "main")
    train = repo.origin.git("rev-parse", "HEAD")
    request = {
        "IID": "7",
        "TARGET_BRANCH_SHA": repo.m3,
        "SOURCE_BRANCH_SHA": repo.f2,
        "DIFF_BASE_SHA": repo.m1,
    }
    environ = {f"CI_MERGE_REQUEST_{name}": value for name, value in request.items()}

    commit, _ = described(clone(train), {"GITLAB_CI": "true", "CI_COMMIT_SHA": train, **environ})

    assert (commit.base, commit.changed) == (repo.m3, OWN_FILES)


@pytest.mark.parametrize("service", ["GitHub", "GitLab", "Jenkins", "Buildkite", "CircleCI"])
def test_the_authors_head_is_compared_with_the_merge_base(repo, clone, tmp_path, service):
    environ = {
        "GitHub": github_pull(tmp_path, "e" * 40, repo.f2, repo.m3),
        "GitLab": {
            "GITLAB_CI": "true",
            "CI_MERGE_REQUEST_IID": "7",
            "CI_MERGE_REQUEST_DIFF_BASE_SHA": repo.m1,
        },
        "Jenkins": {"JENKINS_URL": "x", "CHANGE_ID": "7", "CHANGE_TARGET": "main"},
        "Buildkite": {
            "BUILDKITE": "true",
            "BUILDKITE_PULL_REQUEST": "7",
            "BUILDKITE_PULL_REQUEST_BASE_BRANCH": "main",
        },
        "CircleCI": {"CIRCLECI": "true", "CIRCLE_SHA1": repo.f2, "CIRCLE_PULL_REQUEST": "x/7"},
    }[service]

    commit, warnings = described(clone(repo.f2, branches=service != "GitLab"), environ)

    assert (commit.id, commit.parent, commit.base, commit.changed) == (repo.f2, repo.f1, repo.m1, OWN_FILES)
    assert (commit.ancestors, commit.override, warnings) == ((repo.m0,), None, {})


def test_an_authors_own_merge_of_main_is_no_trial_merge(repo, clone, tmp_path):
    repo.origin.git("merge", "-q", "-m", "Catch up", repo.m2)
    head = repo.origin.git("rev-parse", "HEAD")

    commit, _ = described(clone(head, branches=True), github_pull(tmp_path, "e" * 40, head, repo.m3))

    assert (commit.base, commit.changed, commit.subject) == (repo.m2, OWN_FILES, "Catch up")


def test_the_count_of_the_authors_commits_finds_the_merge_base_without_the_target(repo, clone, tmp_path):
    commit, _ = described(clone(repo.f2, 3), github_pull(tmp_path, "e" * 40, repo.f2, repo.m3, commits=2))

    assert (commit.base, commit.changed) == (repo.m1, OWN_FILES)


def test_without_a_merge_base_a_pull_request_is_not_judged_by_its_last_commit(repo, clone, tmp_path):
    commit, warnings = described(
        clone(repo.f2, 2), github_pull(tmp_path, "e" * 40, repo.f2, repo.m3, commits=3)
    )

    assert (commit.compared_with, commit.changed) == (None, None)
    assert "fetch-depth" in warnings["base_unknown"]


def test_a_forks_main_checked_out_as_main_is_not_its_own_base(repo, clone, tmp_path):
    checkout = clone(repo.f2, branches=True)
    checkout.git("checkout", "-q", "-B", "main")

    commit, _ = described(
        checkout, github_pull(tmp_path, "e" * 40, repo.f2, repo.m3, "main", "someone/engine")
    )

    assert (commit.base, commit.branch) == (repo.m1, "pull/7/main")


@pytest.mark.parametrize(("branch", "source"), [("release", "someone/engine"), ("master", "acme/engine")])
def test_a_pull_request_is_never_recorded_as_one_of_the_projects_lines(repo, clone, tmp_path, branch, source):
    merge = trial_merge(repo.origin, repo.m3, repo.f2)

    commit, _ = described(clone(merge, 2), github_pull(tmp_path, merge, repo.f2, repo.m3, branch, source))

    assert commit.branch == f"pull/7/{branch}"


def on_target(tmp_path, repo):
    changed = {"GITHUB_EVENT_NAME": "pull_request_target", "GITHUB_REF": "refs/heads/main"}
    return github_pull(tmp_path, repo.m3, repo.f2, repo.m2) | changed


def test_pull_request_target_with_its_default_checkout_is_refused(repo, clone, tmp_path):
    with pytest.raises(InputError, match="holds nothing of pull request 7"):
        described(clone(repo.m3, 2), on_target(tmp_path, repo))


def test_pull_request_target_with_the_merge_checked_out_is_that_merge(repo, clone, tmp_path):
    merge = trial_merge(repo.origin, repo.m3, repo.f2)

    commit, _ = described(clone(merge, 2), on_target(tmp_path, repo))

    assert (commit.id, commit.compared_with, commit.branch) == (merge, repo.m3, "feature")


def test_a_merge_queues_entry_is_compared_with_the_one_before_it(repo, clone, tmp_path):
    ref = "refs/heads/gh-readonly-queue/main/pr-7-abc"
    environ = github_job(tmp_path, "merge_group", repo.m3, ref, {"merge_group": {"base_sha": repo.m1}})

    commit, _ = described(clone(repo.m3), environ)

    assert (commit.base, commit.changed, commit.pull_request) == (repo.m1, ("m2.h", "m3.h"), "7")
    assert commit.branch == ref.removeprefix("refs/heads/")


def test_a_merge_on_main_changes_what_it_brings_in_and_keeps_its_authors_override(repo, tmp_path):
    repo.origin.commit({}, "Explain\n\nBuildimpact-Override: needed for now")
    repo.origin.git("checkout", "-q", "main")
    repo.origin.git("merge", "-q", "-m", "Merge feature", "feature")
    merge = repo.origin.git("rev-parse", "HEAD")

    commit, _ = described(repo.origin, github_push(tmp_path, merge, before=repo.m3))

    assert (commit.parent, commit.base, commit.changed, commit.branch) == (repo.m3, None, OWN_FILES, "main")
    assert commit.override == "needed for now"


@pytest.mark.parametrize(("depth", "changed"), [(None, ("m1.h", "m2.h", "m3.h")), (2, None)])
def test_a_push_of_several_commits_is_compared_with_the_previous_tip(repo, clone, tmp_path, depth, changed):
    commit, _ = described(clone(repo.m3, depth), github_push(tmp_path, repo.m3, before=repo.m0))

    assert (commit.parent, commit.base, commit.changed) == (repo.m2, repo.m0, changed)


@pytest.mark.parametrize("service", ["GitHub", "GitLab"])
def test_a_force_push_is_not_compared_with_the_tip_that_it_discarded(repo, clone, tmp_path, service):
    environ = github_push(tmp_path, repo.m3, before=repo.f2, forced=True)
    if service == "GitLab":
        environ = {
            "GITLAB_CI": "true",
            "CI_COMMIT_SHA": repo.m3,
            "CI_COMMIT_BEFORE_SHA": repo.f2,
            "CI_COMMIT_REF_NAME": "main",
        }

    commit, _ = described(clone(repo.m3, branches=True), environ)

    assert (commit.compared_with, commit.changed) == (repo.m2, ("m3.h",))


def test_an_override_in_any_of_the_authors_commits_counts(repo, clone, tmp_path):
    repo.origin.commit({}, "Explain\n\nBuildimpact-Override: needed for now")
    head = repo.origin.commit({"f3.h": ""})
    merge = trial_merge(repo.origin, repo.m3, head)

    commit, _ = described(clone(merge), github_pull(tmp_path, merge, head, repo.m3))

    assert commit.override == "needed for now"


def test_an_override_that_landed_long_ago_does_not_excuse_a_shallow_pull_request(repo, clone, tmp_path):
    repo.origin.git("checkout", "-q", "main")
    tip = [repo.origin.commit({}) for _ in range(3)][-1]
    merge = trial_merge(repo.origin, tip, repo.f2)

    commit, _ = described(clone(merge, 4), github_pull(tmp_path, merge, repo.f2, tip, commits=2))

    assert commit.override is None


def test_another_commit_checked_out_by_the_job_is_not_put_on_the_jobs_branch(repo, clone, tmp_path):
    commit, _ = described(clone(repo.f2, 2), github_push(tmp_path, repo.m3, before=repo.m1))

    assert (commit.id, commit.compared_with, commit.branch) == (repo.f2, repo.f1, None)


def test_an_unrelated_checkout_does_not_name_the_commit(repo, tmp_path):
    commit, warnings = described(repo.origin, github_push(tmp_path, "e" * 40), recognised=False)

    assert (commit.id, commit.parent, commit.subject, list(warnings)) == (
        "e" * 40,
        None,
        None,
        ["no_checkout"],
    )


def test_a_commit_that_is_not_checked_out_is_described_with_a_warning(repo):
    commit, warnings = described(repo.origin, commit=repo.m3[:10])

    assert (commit.id, commit.changed, commit.branch) == (repo.m3, ("m3.h",), None)
    assert list(warnings) == ["commit_not_checked_out"]


def test_a_dirty_tree_is_named(repo):
    (repo.origin.folder / "m0.h").write_text("edited")

    commit, warnings = described(repo.origin)

    assert (commit.changed, commit.branch) == (("f2.h",), "feature")
    assert "m0.h" in warnings["dirty_tree"]


def test_a_rename_lists_both_paths(repo):
    repo.origin.commit({"m0.h": None, "größe.h": "int m0;\n"})

    commit, _ = described(repo.origin)

    assert (commit.changed, commit.renames) == (("m0.h", "größe.h"), {"m0.h": "größe.h"})


def test_a_base_is_exact_as_an_id_and_the_merge_base_as_a_branch(repo):
    assert described(repo.origin, base=repo.m3)[0].base == repo.m3
    assert described(repo.origin, base="main")[0].base == repo.m1


@pytest.mark.parametrize("base", ["main", "HEAD", "0" * 40])
def test_a_base_that_is_the_commit_itself_or_zeros_gives_way_to_the_parent(repo, base):
    repo.origin.git("checkout", "-q", "main")

    commit, warnings = described(repo.origin, base=base)

    assert (commit.compared_with, commit.changed, warnings) == (repo.m2, ("m3.h",), {})


def test_a_base_on_another_line_is_warned_of(repo):
    assert list(described(repo.origin, base=repo.m3)[1]) == ["base_not_ancestor"]
    assert described(repo.origin, base=repo.m0)[1] == {}


def test_a_commit_is_not_its_own_parent(repo):
    with pytest.raises(InputError, match="--parent"):
        described(repo.origin, parent="HEAD")


@pytest.mark.parametrize("stale", ["remote", "event"])
def test_the_newer_of_the_remotes_and_the_events_merge_base_is_taken(repo, clone, tmp_path, stale):
    checkout = clone(repo.f2, branches=True)
    remote, event = (repo.m0, repo.m3) if stale == "remote" else (repo.m3, repo.m0)
    checkout.git("update-ref", "refs/remotes/origin/main", remote)

    commit, _ = described(checkout, github_pull(tmp_path, "e" * 40, repo.f2, event))

    assert (commit.base, commit.changed) == (repo.m1, OWN_FILES)


def test_a_target_that_is_the_authors_parent_is_the_base_even_at_depth_one(repo, clone, tmp_path):
    commit, warnings = described(clone(repo.f1, 1), github_pull(tmp_path, "e" * 40, repo.f1, repo.m1))

    assert (commit.compared_with, commit.changed, list(warnings)) == (repo.m1, None, ["shallow_clone"])


def test_without_git_a_merged_result_is_compared_with_the_target_not_the_merge_base():
    request = {"IID": "7", "TARGET_BRANCH_SHA": "b" * 40, "DIFF_BASE_SHA": "c" * 40}
    environ = {f"CI_MERGE_REQUEST_{name}": value for name, value in request.items()}

    assert described(None, {"CI_COMMIT_SHA": "a" * 40, **environ})[0].base == "b" * 40


def test_flags_need_no_git_and_override_ci(tmp_path):
    environ = github_push(tmp_path, "e" * 40, before="d" * 40)

    commit, warnings = described(None, environ, commit="A" * 40, parent="b" * 40, branch="x", changed=[])

    assert (commit.id, commit.compared_with, commit.branch) == ("a" * 40, "b" * 40, "x")
    assert (commit.changed, warnings) == ((), {})


def test_with_no_git_ci_or_flag_the_commit_is_asked_for():
    with pytest.raises(InputError, match="--commit"):
        described(None)
