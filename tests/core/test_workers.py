"""Each story runs in a new interpreter, since a fork is taken only where there is no other thread."""

import os
import subprocess
import sys
import textwrap

import psutil
import pytest

from tests.world import eventually

PRELUDE = """
import os, time
from mpd.core import threads, workers
from mpd.core.errors import Refusal, explain
threads.cores = lambda: 3
def ahead(work, items, meanwhile=int):
    with workers.Ahead(work, items) as values:
        meanwhile()
        return list(values)
def ending(work):
    try:
        return work()
    except BaseException as error:
        return explain(error).code
"""
BESIDE_A_THREAD = "threads.start(lambda: time.sleep(60))\n"
both_ways = pytest.mark.parametrize("company", ["", BESIDE_A_THREAD], ids=["forks", "threads"])
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


def argv(story, company=""):
    return [sys.executable, "-c", PRELUDE + company + textwrap.dedent(story)]


def told(story, company=""):
    done = subprocess.run(argv(story, company), capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()


@both_ways
def test_each_turn_goes_to_exactly_one_worker(company):
    story = """
        work = lambda turns: (os.getpid(), [turn for turn in turns if not time.sleep(0.0001)])
        pids, taken = zip(*workers.deal(workers.MOST_TURNS, work, work, 3))
        print(sorted(sum(taken, [])) == list(range(workers.MOST_TURNS)), len(set(pids)))
    """
    assert told(story, company) == f"True {1 if company or sys.platform != 'linux' else 4}"


@both_ways
@pytest.mark.parametrize(
    ("fault", "code"),
    [("Refusal('git.failed', '')", "git.failed"), ("KeyError()", "internal.error"), ("OSError(28, '')", "disk.full")],
)
def test_an_assistants_error_ends_the_work(company, fault, code):
    story = f"""
        def fail(_):
            raise {fault}
        slow = lambda turns: [time.sleep(1) for _ in turns]
        print(ending(lambda: workers.deal(500, slow, fail, 1)), ending(lambda: ahead(fail, [1])))
    """
    assert told(story, company) == f"{code} {code}"


@on_linux
def test_a_killed_worker_is_no_answer():
    story = """
        die = lambda _: os.kill(os.getpid(), 9)
        print(ending(lambda: workers.deal(9, list, die, 1)))
        print(ending(lambda: ahead(lambda n: bytes(100_000) if n else die(n), [1, 1, 0])))
    """
    assert told(story).split() == ["run.worker-lost"] * 2


@on_linux
def test_an_answer_that_was_cut_short_is_no_answer():
    story = """
        import psutil
        def kill_the_writer():
            time.sleep(0.5)
            psutil.Process().children()[0].kill()
        print(ending(lambda: ahead(bytes, [20_000_000], kill_the_writer)))
    """
    assert told(story) == "run.worker-lost"


@on_linux
def test_no_fork_outlives_the_leads_error():
    story = """
        print(ending(lambda: workers.deal(9, lambda _: 1 / 0, lambda _: time.sleep(600), 2)))
        print(ending(lambda: ahead(time.sleep, [600], lambda: 1 / 0)), ending(os.wait))
    """
    assert told(story).split() == ["internal.error", "internal.error", "system.error"]


@on_linux
def test_a_fork_takes_no_more_turns_once_mpd_is_killed():
    story = """
        def assist(turns):
            print(os.getpid(), flush=True)
            return [time.sleep(0.1) for _ in turns]
        workers.deal(2000, lambda _: time.sleep(600), assist, 1)
    """
    with subprocess.Popen(argv(story), stdout=subprocess.PIPE) as lead:
        fork = psutil.Process(int(lead.stdout.readline()))
        lead.kill()
    eventually(lambda: not os.path.exists(f"/proc/{fork.pid}/exe"))


@both_ways
def test_work_done_ahead_keeps_its_order(company):
    story = """
        sizes = range(0, 3_000_000, 99_999)
        print(ahead(bytes, sizes) == [*map(bytes, sizes)])
    """
    assert told(story, company) == "True"


@on_linux
def test_a_worker_may_use_every_core_that_mpd_may():
    story = """
        cores = lambda _: time.sleep(0.2) or os.sched_getaffinity(0)
        print(ahead(cores, [0]) == [cores(0)])
    """
    assert told(story) == "True"


@both_ways
def test_the_lead_does_it_all_when_no_worker_may_start(company):
    story = """
        import _thread
        def refuse(error):
            raise error
        os.fork = lambda: refuse(BlockingIOError())
        _thread.start_new_thread = lambda *_: refuse(RuntimeError())
        print(workers.deal(3, list, list, 2), ahead(abs, [-1]), ending(lambda: threads.start(int)))
    """
    assert told(story, company) == "[[0, 1, 2]] [1] system.error"
