"""A team's work on a real repository, chosen at random, and the CI jobs that it sets off."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime

from tests.support.git import Checkout
from tests.support.pipelines import trial_merge

HEADERS = [f"h{number}.h" for number in range(5)]
ZEROS = "0" * 40
START = 1_700_000_000


@dataclass(frozen=True)
class Event:
    """A push to a branch or, with `target`, a pull request from that branch."""

    commit: str
    branch: str
    at: int
    before: str = ZEROS
    forced: bool = False
    # The trunk's tip, and the author's newest commit, which `commit` may be a trial merge of.
    target: str | None = None
    head: str | None = None


class Team:
    def __init__(self, folder, chance, trunk, monkeypatch):
        self.origin, self.trunk, self.events = Checkout.create(folder), trunk, []
        self._chance, self._monkeypatch, self._now = chance, monkeypatch, START
        self._git = self.origin.git
        self._tips = {}
        self._git("checkout", "-q", "-b", trunk)
        units = {f"u{number}.c": f'#include "{header}"\n' for number, header in enumerate(HEADERS)}
        self._tick()
        self.origin.commit(units | dict.fromkeys(HEADERS, ""))
        self._push(trunk)

    def work(self, steps):
        actions = [self._commit_to_trunk, self._work_on_topic, self._merge_topic, self._force_push]
        for action in self._chance.choices(actions, weights=(2, 3, 3, 2), k=steps):
            action()
        self._git("checkout", "-q", self.trunk)

    def take_back_a_push(self):
        """The hardest ending: no newer commit shows where the trunk's head is."""
        self._commit_to_trunk()
        self._git("reset", "-q", "--hard", self.events[-1].before)
        self._push(self.trunk)

    def _tick(self):
        """Time passes, but an author's clock may be wrong."""
        self._now += 60
        skew = self._chance.choice((0, 0, 0, -5000, 5000))
        for role in ("AUTHOR", "COMMITTER"):
            self._monkeypatch.setenv(f"GIT_{role}_DATE", f"{self._now + skew} +0000")

    def _edit(self, least=1):
        for _ in range(self._chance.randint(least, 2)):
            self._tick()
            header, *included = self._chance.sample(HEADERS, self._chance.randint(1, 3))
            lines = [f'#include "{each}"\n' for each in included]
            self.origin.commit({header: "".join(lines) + f"// {self._now}\n"})

    def _push(self, branch):
        commit, before = self._git("rev-parse", "HEAD"), self._tips.get(branch, ZEROS)
        if commit != before:
            self._tick()
            forced = before != ZEROS and self._git("merge-base", before, commit) != before
            self.events.append(Event(commit, branch, self._now, before, forced))
            self._tips[branch] = commit

    def _commit_to_trunk(self):
        self._git("checkout", "-q", self.trunk)
        self._edit()
        self._push(self.trunk)

    def _work_on_topic(self):
        topic, target = f"topic{self._chance.randint(1, 2)}", self._tips[self.trunk]
        start = self._tips.get(topic, target) if self._chance.random() < 0.8 else target
        self._git("checkout", "-q", "-B", topic, start)
        self._edit()
        self._push(topic)
        head = commit = self._tips[topic]
        if self._git("merge-base", head, target) == target and self._chance.random() < 0.4:
            commit = trial_merge(self.origin, target, head)
        self.events.append(Event(commit, topic, self._now, target=target, head=head))

    def _merge_topic(self):
        if not (topics := sorted(self._tips.keys() - {self.trunk})):
            return self._work_on_topic()
        topic, way = self._chance.choice(topics), self._chance.choice(("--ff", "--no-ff", "--squash", "back"))
        self._tick()
        if way == "back":
            # The trunk is merged into the topic and fast-forwarded, so its old tip becomes a second parent.
            self._git("checkout", "-q", topic)
            self._git("merge", "-q", "-X", "ours", "--no-edit", self.trunk)
            self._push(topic)
        self._git("checkout", "-q", self.trunk)
        self._git("merge", "-q", "-X", "theirs", "--no-edit", way.replace("back", "--ff"), topic)
        if way == "--squash":
            self.origin.commit({}, "Squashed")
        return self._push(self.trunk)

    def _force_push(self):
        """Back to an ancestor or to an earlier tip, perhaps with new commits on top."""
        self._git("checkout", "-q", self.trunk)
        ancestors = self._git("rev-list", "--first-parent", "-4", "HEAD").split()
        earlier_tips = [each.commit for each in self.events if each.branch == self.trunk]
        self._git(
            "reset", "-q", "--hard", self._chance.choice(self._chance.choice((ancestors, earlier_tips)))
        )
        if self._chance.random() < 0.5:
            self._edit()
        self._push(self.trunk)


def github(event, trunk, folder):
    payload = {"repository": {"default_branch": trunk, "pushed_at": event.at}}
    ref = f"refs/heads/{event.branch}"
    if event.target:
        sides = {
            "head": {"sha": event.head, "ref": event.branch},
            "base": {"sha": event.target, "ref": trunk},
        }
        payload["pull_request"], ref = {"number": int(event.branch[-1]), **sides}, "refs/pull/7/merge"
    else:
        payload |= {"before": event.before, "forced": event.forced}
    (folder / "event.json").write_text(json.dumps(payload))
    return {"GITHUB_SHA": event.commit, "GITHUB_REF": ref, "GITHUB_EVENT_PATH": folder / "event.json"}


def gitlab(event, trunk, _folder):
    job = {"CI_COMMIT_SHA": event.commit, "CI_COMMIT_REF_NAME": event.branch, "CI_DEFAULT_BRANCH": trunk}
    if event.target:
        request = {"IID": event.branch[-1], "TARGET_BRANCH_NAME": trunk}
        if event.commit != event.head:
            request |= {"SOURCE_BRANCH_SHA": event.head, "TARGET_BRANCH_SHA": event.target}
        return job | {f"CI_MERGE_REQUEST_{name}": value for name, value in request.items()}
    created = datetime.fromtimestamp(event.at, UTC).isoformat()
    push = {"CI_PIPELINE_SOURCE": "push", "CI_COMMIT_BEFORE_SHA": event.before}
    return job | push | {"CI_PIPELINE_CREATED_AT": created}
