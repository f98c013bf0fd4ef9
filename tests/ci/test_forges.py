import time

import pytest

from buildimpact.ci.forges import Thread, keep_comment, thread_at
from buildimpact.errors import BuildImpactError, UnavailableError
from tests.support.forge import GitHub, GitLab, Reply, StandIn

MARKER = "<!-- buildimpact engine/default -->"

pytestmark = pytest.mark.usefixtures("pauses")


@pytest.fixture(params=[GitHub, GitLab])
def forge(request):
    with request.param() as running:
        yield running


def keep(forge, text, token="writer"):
    if isinstance(forge, GitHub):
        thread = Thread("GitHub", forge.url, "acme/engine", "7", token)
    else:
        thread = Thread("GitLab", f"{forge.url}/api/v4", "acme/engine", "7", token)
    return keep_comment(thread, MARKER, f"{MARKER}\n{text}")


def test_a_comment_is_added_once_and_then_updated(forge):
    assert [keep(forge, text) for text in ("one", "two", "two")] == ["added", "updated", "unchanged"]
    assert forge.bodies == [f"{MARKER}\ntwo"]


def test_the_comment_is_found_on_a_later_page(forge):
    for number in range(500):
        forge.add(f"{MARKER}\nold", "writer") if number == 250 else forge.add("Looks good")

    assert keep(forge, "new") == "updated"
    assert forge.bodies[250] == f"{MARKER}\nnew"
    assert sum("per_page" in each.target for each in forge.requests) == 3


def test_a_quotation_and_another_variants_comment_are_left_alone(forge):
    others = [f"> {MARKER}\n> old\n\nWhy?", "<!-- buildimpact engine/default-arm -->\nold"]
    for body in others:
        forge.add(body, "writer")

    keep(forge, "new")

    assert forge.bodies == [*others, f"{MARKER}\nnew"]


@pytest.mark.parametrize(
    ("kind", "ours", "theirs"),
    [
        (GitLab, "writer", "someone"),
        (GitHub, "writer", "someone"),
        (GitHub, "job", "someone"),
        (GitHub, "job", "app"),
        (GitHub, "app", "job"),
    ],
)
def test_a_comment_that_is_someone_elses_gets_one_of_our_own_beside_it(kind, ours, theirs):
    with kind() as forge:
        forge.add(f"{MARKER}\none", theirs)

        assert [keep(forge, "one", ours), keep(forge, "two", ours)] == ["added", "updated"]
        assert forge.bodies == [f"{MARKER}\none", f"{MARKER}\ntwo"]


def test_a_token_whose_account_github_does_not_name_is_taken_for_the_jobs_own():
    with GitHub(None, None, Reply(404, b"<html>")) as forge:
        forge.add(f"{MARKER}\ncopied", "app")
        forge.add(f"{MARKER}\nold", "job")

        assert keep(forge, "new", "job") == "updated"
        assert forge.bodies == [f"{MARKER}\ncopied", f"{MARKER}\nnew"]


def test_a_read_only_token_is_told_what_it_lacks_and_is_not_retried(forge):
    with pytest.raises(BuildImpactError, match=r"answered 403.*The token needs"):
        keep(forge, "one", token="reader")

    assert forge.methods == ["GET", "POST"]


def test_a_body_past_the_limit_is_reported(forge):
    with pytest.raises(BuildImpactError, match="too long"):
        keep(forge, "x" * forge.most_characters)


@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (Reply(429, headers={"Retry-After": "7"}), 7),
        (Reply(403, headers={"Retry-After": "7"}), 7),
        (Reply(403, {"message": "You have exceeded a secondary rate limit."}), 60),
    ],
)
def test_a_rate_limit_is_waited_out(forge, pauses, reply, seconds):
    forge.scripted = [None, reply]

    assert keep(forge, "one") == "added"
    assert (pauses, len(forge.comments)) == ([seconds], 1)


def spent_until(seconds):
    reset = int(time.time()) + seconds
    return Reply(403, headers={"x-ratelimit-remaining": "0", "x-ratelimit-reset": reset})


def test_a_spent_quota_is_waited_for_until_its_reset(pauses):
    with GitHub(spent_until(30)) as forge:
        assert keep(forge, "one") == "added"

    assert pauses == [pytest.approx(30, abs=5)]


def test_a_quota_that_resets_much_later_ends_the_attempt(pauses):
    with GitHub(None, spent_until(3000)) as forge, pytest.raises(UnavailableError):
        keep(forge, "one")

    assert (forge.methods, pauses) == (["GET", "POST"], [])


@pytest.mark.parametrize("status", [502, None])
@pytest.mark.parametrize("took_effect", [True, False])
def test_a_lost_answer_leaves_exactly_one_comment(forge, status, took_effect):
    forge.scripted = [None, Reply(status, after_effect=took_effect)]

    keep(forge, "one")

    assert forge.bodies == [f"{MARKER}\none"]


def test_a_next_page_on_another_origin_is_not_fetched():
    with StandIn() as other, GitHub(Reply(200, [], {"Link": f'<{other.url}/page>; rel="next"'})) as forge:
        with pytest.raises(BuildImpactError, match="another origin"):
            keep(forge, "one")

        assert other.requests == []


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("https://github.com/acme/engine/pull/7", ("GitHub", "https://api.github.com", "acme/engine")),
        ("https://git.example/acme/engine/pull/7/", ("GitHub", "https://git.example/api/v3", "acme/engine")),
        ("https://git.example/a/b/c/-/merge_requests/7", ("GitLab", "https://git.example/api/v4", "a/b/c")),
    ],
)
def test_a_pull_requests_address_names_its_api(address, expected):
    assert thread_at(address, None) == Thread(*expected, "7", None)
