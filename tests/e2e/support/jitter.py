"""Shakes out races in the tests, by letting one side fall behind the other. See `--jitter` in CONTRIBUTING.md."""

import random
import signal
import threading
import time
from contextlib import contextmanager

LONGEST_PAUSE_S = 0.12


@contextmanager
def slow_test(cluster):
    """Muster sees, and acts on, each state between two of the test's writes."""
    prompt = cluster.api.request
    test_thread = threading.current_thread()

    def request(method, *arguments, **options):
        reply = prompt(method, *arguments, **options)
        if threading.current_thread() is test_thread:
            time.sleep(random.uniform(0, LONGEST_PAUSE_S) * random.random())
        return reply

    cluster.api.request = request
    try:
        yield
    finally:
        del cluster.api.request


@contextmanager
def slow_muster(cluster):
    """Muster sees many changes at once, from its watches in any order, and its writes come late."""
    over = threading.Event()

    def signal_all(number):
        for muster in cluster.musters:
            if not muster.is_paused:
                muster.child.send_signal(number)

    def stutter():
        while not over.wait(random.uniform(0, LONGEST_PAUSE_S / 10)):
            signal_all(signal.SIGSTOP)
            over.wait(random.uniform(0, LONGEST_PAUSE_S))
            signal_all(signal.SIGCONT)

    thread = threading.Thread(target=stutter)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


JITTERS = {"test": slow_test, "muster": slow_muster}
