"""Today's client, and a stand-in that refuses what the first release's service refuses, in its words."""

import email
import email.policy
import tomllib
from dataclasses import replace

import pytest

from buildimpact.ci.service.client import Service
from buildimpact.errors import InputError
from buildimpact.model.codec.whole_snapshot import MAGIC, decode_snapshot
from buildimpact.model.history.commit import Commit
from buildimpact.schemas.report import Notice
from buildimpact.settings import Limits
from tests.ci.test_push import codes, push
from tests.ci.test_service import DONE
from tests.support.forge import Reply, StandIn
from tests.support.graphs import snapshot_of
from tests.support.pipelines import github_push
from tests.support.tools import buildimpact

FIELDS = {"file", "parent", "base", "ancestors", "changed", "renames", "branch", "pull_request", "subject"}
FIELDS |= {"committed_at", "config", "override"}


class FirstRelease(StandIn):
    """`uploads` holds the fields of those that it accepted."""

    def __init__(self):
        super().__init__()
        self.uploads = []

    def answer(self, request):
        if "/snapshot" not in request.target:
            return Reply(404, {"detail": "there is nothing at this address"})
        head = f"Content-Type: {request.headers['Content-Type']}\r\n\r\n".encode()
        parts = email.message_from_bytes(head + request.body, policy=email.policy.HTTP).iter_parts()
        fields = {
            each.get_param("name", header="Content-Disposition"): each.get_payload(decode=True)
            for each in parts
        }
        if unknown := fields.keys() - FIELDS:
            return Reply(422, {"detail": f"an upload has no field {min(unknown)!r}"})
        if unknown := tomllib.loads(fields.get("config", b"").decode()).keys() - {"budget", "paths"}:
            return Reply(422, {"detail": f"config: Object contains unknown field `{min(unknown)}`"})
        if (version := fields["file"][len(MAGIC)]) != 1:
            return Reply(
                422, {"detail": f"snapshot: it has format version {version}, and this release reads 1"}
            )
        self.uploads.append(fields | {"file": decode_snapshot(fields["file"], Limits(), "snapshot")})
        return DONE


@pytest.fixture
def older():
    with FirstRelease() as running:
        running.env = {"BUILDIMPACT_URL": running.url, "BUILDIMPACT_PROJECT": "engine"}
        yield running


def test_a_push_falls_back_with_its_whole_budget_and_says_to_upgrade(older, engine, tmp_path):
    budget = '[budget]\nmax_pairs_added = 2\n[[budget.forbid]]\nfrom = "include/**"\nto = "src/**"\n'
    commit = engine.commit({".buildimpact.toml": f'{budget}[affected]\nignore = ["*.md"]\n'})

    report = push(engine, older.env | github_push(tmp_path, commit))

    assert "service_outdated" in codes(report)
    assert tomllib.loads(older.uploads[0]["config"].decode()) == tomllib.loads(budget)


def test_a_budget_that_it_cannot_judge_is_not_weakened(older, engine):
    engine.commit({".buildimpact.toml": "[budget]\nrequire_verdict = true\n"})

    done = buildimpact("push", ".", cwd=engine.folder, env=older.env)

    assert (done.returncode, older.uploads) == (2, [])
    assert "require_verdict" in done.stderr and "Upgrade buildimpact on the service" in done.stderr


def test_a_backfill_sends_scans_that_follow_every_branch_as_its_own_do(older, engine):
    engine.commit({"src/gpu.c": '#ifdef _WIN32\n#include "mesh.h"\n#endif\n#include "gpu.h"\n'})

    done = buildimpact("backfill", ".", cwd=engine.folder, env=older.env)

    assert (done.returncode, done.stderr.count("[service_outdated]")) == (0, 1), done.stderr
    before, after = (each["file"] for each in older.uploads)
    assert (after.total_pairs - before.total_pairs, after.lines_of("src/gpu.c", "include/gpu.h")) == (1, (4,))


def upload(older, snapshot):
    Service(older.url, "engine", "default", None).upload_snapshot(Commit(id="a" * 40), snapshot, {})


def test_a_stale_build_is_sent_as_incomplete_so_that_it_cannot_pass(older):
    snapshot = snapshot_of({"a.c": ["a.h"]}, "compiler")

    upload(older, replace(snapshot, warnings=(Notice("build_outdated", "Build again."),)))

    assert not older.uploads[0]["file"].complete


def test_a_scan_that_it_would_take_for_a_saving_is_refused(older):
    snapshot = replace(snapshot_of({"a.c": []}, "scan"), scan_method="commands", inactive={"a.c": ("a.h",)})

    with pytest.raises(InputError, match="do not evaluate #if"):
        upload(older, snapshot)
