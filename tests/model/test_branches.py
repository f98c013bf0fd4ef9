from datetime import UTC, datetime, timedelta

import pytest

from buildimpact.model.history.branches import Branches, Link
from buildimpact.model.history.commit import BranchPush, Commit
from buildimpact.model.history.repeated_upload import combined


def at(minute):
    return datetime(2024, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)


def branches(*commits, default=None):
    """Each commit is its name, its parent, its branch and optionally more fields. They come oldest first."""
    stored = {name for name, *_ in commits}
    links = [
        Link(name, parent, parent if parent in stored else None, None, branch, None, at(minute), ())._replace(
            **(more[0] if more else {})
        )
        for minute, (name, parent, branch, *more) in enumerate(commits)
    ]
    return Branches(links, default)


def pushed(*pushes):
    """Each push to main is its minute and the commits that it discards."""
    return {
        "pushes": [
            BranchPush(branch="main", pushed_at=at(minute), discarded=tuple(lost)) for minute, lost in pushes
        ]
    }


PULL = {"pull_request": "7"}
BUSY_TOPIC = [("b", "a", "topic"), ("c", "b", "topic"), ("d", "c", "topic")]


@pytest.mark.parametrize(
    ("commits", "default", "trunk", "head", "guessed"),
    [
        ([("a", None, "trunk"), *BUSY_TOPIC], "trunk", "trunk", "a", False),
        ([("a", None, "master"), *BUSY_TOPIC], None, "master", "a", False),
        ([("a", None, "master"), ("b", "a", "master"), ("c", "b", "main")], None, "main", "c", False),
        ([("a", None, "trunk"), *BUSY_TOPIC], None, "trunk", "a", True),
        ([("a", None, "trunk"), ("b", "a", "main", PULL)], None, "trunk", "a", True),
        ([("a", None, None), ("b", "a", "topic", PULL)], "main", "main", "a", False),
        ([("a", None, None), ("b", "a", None, PULL)], None, None, "a", True),
        ([("a", None, None), *BUSY_TOPIC], None, None, "a", True),
        ([("a", None, "topic", PULL)], "main", "main", None, False),
    ],
)
def test_the_trunk_is_never_just_the_busiest_branch(commits, default, trunk, head, guessed):
    known = branches(*commits, default=default)

    assert (known.trunk, known.head(), known.trunk_is_guessed) == (trunk, head, guessed)


def test_uploads_without_a_branch_that_follow_a_named_trunk_are_counted_apart():
    known = branches(("a", None, "main"), ("b", "a", None), ("c", "b", None))

    assert (known.head(), known.unnamed_after_trunk()) == ("a", 2)


def test_a_force_push_back_discards_commits_and_a_later_push_brings_them_back():
    start = ("a", None, "main", pushed((1, ""), (3, "c"))), ("b", "a", "main")

    moved_back = branches(*start, ("c", "b", "main", pushed((2, ""))))
    restored = branches(*start, ("c", "b", "main", pushed((2, ""), (4, ""))))

    assert (moved_back.head(), moved_back.commits_of("main")) == ("a", {"a"})
    assert (restored.head(), restored.commits_of("main")) == ("c", {"a", "b", "c"})


def test_a_force_push_discards_the_line_of_a_tip_that_was_never_uploaded():
    known = branches(("a", None, "main", pushed((1, ""), (3, "x"))), ("b", "a", "main", pushed((2, ""))))

    assert known.head() == "a"


def test_a_line_goes_on_past_a_gap_but_not_into_a_rewritten_commit():
    known = branches(("a", None, "main"), ("lost", "a", "main"), ("b", "a", "main"), ("c", "gap", "main"))

    assert known.line(known.head()) == ["c", "b", "a"]
    assert known.commits_of("main") == {"a", "b", "c"}


def test_only_commits_with_none_of_the_trunks_between_are_one_change():
    known = branches(("a", None, "main"), *BUSY_TOPIC, ("m", "a", "main"), ("n", "m", "main"))

    assert [known.is_one_change(*pair) for pair in ("ad", "am", "an", "ma")] == [True, True, False, False]


@pytest.mark.parametrize("pull_request_first", [True, False])
def test_a_commit_keeps_its_pull_requests_change_and_the_trunks_branch(pull_request_first):
    own = {"id": "c", "parent": "b"}
    proposed = Commit(
        **own, base="a", changed=("x.h", "y.h"), branch="topic", pull_request="7", override="needed"
    )
    landed = Commit(**own, changed=("y.h",), branch="main")

    kept = combined(*((proposed, landed) if pull_request_first else (landed, proposed)), trunks=["main"])

    assert (kept.branch, kept.pull_request, kept.override) == ("main", "7", "needed")
    assert (kept.base, kept.changed, kept.parent_changed) == ("a", ("x.h", "y.h"), ("y.h",))
    assert combined(kept, proposed, ["main"]) == combined(kept, landed, ["main"]) == kept
