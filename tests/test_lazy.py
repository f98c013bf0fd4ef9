import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from buildimpact.lazy import cached_property


@dataclass(frozen=True)
class Meeting:
    barrier: threading.Barrier

    @cached_property
    def outcome(self):
        self.barrier.wait(10)
        return object()


def test_one_instance_computes_while_another_does():
    barrier = threading.Barrier(2)

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda each: each.outcome, [Meeting(barrier), Meeting(barrier)])

    assert first is not second


def test_threads_that_race_for_one_value_all_get_the_one_that_is_kept():
    meeting = Meeting(threading.Barrier(2))

    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda each: each.outcome, [meeting, meeting])

    assert first is second is meeting.outcome
