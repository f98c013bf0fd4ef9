"""Checkouts and variables as CI services hand them to a job."""

import json

from tests.support.git import Checkout


def fetched(origin, folder, commit, depth=None):
    """One commit, detached, with no branch fetched: what actions/checkout makes of a pull request."""
    clone = Checkout.create(folder)
    clone.git("remote", "add", "origin", origin.folder.as_uri())
    clone.git("fetch", "-q", *([f"--depth={depth}"] if depth else []), "origin", commit)
    clone.git("checkout", "-q", "--detach", commit)
    return clone


def trial_merge(origin, target, head, subject=None):
    """Merge `head` into `target` on no branch, as GitHub does."""
    tree = origin.git("merge-tree", "--write-tree", target, head)
    merge = origin.git(
        "commit-tree", tree, "-p", target, "-p", head, "-m", subject or f"Merge {head} into {target}"
    )
    origin.git("update-ref", "refs/pull/7/merge", merge)
    return merge


def github_job(folder, name, commit, ref, event):
    path = folder / "event.json"
    path.write_text(json.dumps({"repository": {"default_branch": "main"}, **event}))
    return {
        "GITHUB_ACTIONS": "true",
        "GITHUB_REPOSITORY": "acme/engine",
        "GITHUB_EVENT_NAME": name,
        "GITHUB_EVENT_PATH": str(path),
        "GITHUB_SHA": commit,
        "GITHUB_REF": ref,
    }


def github_push(folder, commit, ref="refs/heads/main", before="0" * 40, forced=False):
    return github_job(folder, "push", commit, ref, {"before": before, "forced": forced})


def github_pull(folder, commit, head, base, branch="feature", source="acme/engine", **fields):
    pull = {
        "number": 7,
        "title": "The title",
        "head": {"sha": head, "ref": branch, "repo": source and {"full_name": source}},
        "base": {"sha": base, "ref": "main"},
        **fields,
    }
    variables = github_job(folder, "pull_request", commit, "refs/pull/7/merge", {"pull_request": pull})
    return {**variables, "GITHUB_HEAD_REF": branch, "GITHUB_BASE_REF": "main"}
