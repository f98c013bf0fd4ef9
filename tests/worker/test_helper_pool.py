"""Which call gets a helper next. The helpers are stand-ins that run a call in its own thread."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from buildimpact.jobs import helper_pool
from buildimpact.jobs.helper_pool import HelperPool, Lane
from buildimpact.settings import Settings
from tests.support.server import wait_for


class StandIn:
    def __init__(self, _settings):
        self.alive = True

    def call(self, function):
        return function(self)

    def stop(self):
        self.alive = False


@pytest.fixture
def pool(monkeypatch):
    monkeypatch.setattr(helper_pool, "HelperProcess", StandIn)
    pool = HelperPool(Settings(helper_processes=4))
    yield pool
    pool.stop_idle()


def started_at_once(pool, *calls):
    """Make calls that do not end, in order, and say which of them run. Each is a project and a kind."""
    started, release = [], threading.Event()
    with ThreadPoolExecutor(len(calls)) as threads:
        try:
            for number, call in enumerate(calls, 1):
                project, kind = call.split()
                lane = Lane(project, "default", kind)
                threads.submit(pool.call, lane, lambda _, call=call: started.append(call) or release.wait())
                wait_for(lambda number=number: settled(pool, started) == number)
            running = list(started)
        finally:
            release.set()
    assert sorted(started) == sorted(calls)
    return running


def settled(pool, started):
    with pool._changed:
        return pool._next() is None and len(started) + len(pool._waiting)


def test_calls_of_one_lane_run_in_turn(pool):
    assert started_at_once(pool, "a cuts", "a cuts", "a upload") == ["a cuts", "a upload"]


def test_two_busy_projects_leave_a_helper_for_a_third(pool):
    running = started_at_once(
        pool, "a cuts", "a figures", "a upload", "b cuts", "b figures", "c upload", "d cuts"
    )

    assert running == ["a cuts", "a figures", "b cuts", "c upload"]


def test_a_lane_gets_its_own_helper_back_and_a_dead_one_is_replaced(pool):
    def helper_of(project):
        return pool.call(Lane(project, "default", "cuts"), lambda helper: helper)

    first, second = helper_of("a"), helper_of("b")
    assert (helper_of("a"), helper_of("b")) == (first, second)
    assert len({helper_of(project) for project in "abcdefg"}) == 4

    helper_of("a").stop()
    assert helper_of("a").alive
