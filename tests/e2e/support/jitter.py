"""Shakes out races in the tests, by letting one side fall behind the other. See MUSTER_JITTER in CONTRIBUTING.md."""

import os
import random
import signal
import threading
import time
from contextlib import contextmanager, nullcontext

from support.faults import Relay

LONGEST_PAUSE_S = 0.12


def dawdle():
    time.sleep(LONGEST_PAUSE_S * random.random() ** 3)


@contextmanager
def slow_test(cluster):
    """Muster sees, and acts on, each state between two of the test's writes."""
    prompt = cluster.api.request
    test_thread = threading.current_thread()

    def request(method, *arguments, **options):
        reply = prompt(method, *arguments, **options)
        if threading.current_thread() is test_thread:
            dawdle()
        return reply

    cluster.api.request = request
    try:
        yield
    finally:
        del cluster.api.request


@contextmanager
def slow_muster(cluster):
    """Muster sees many changes at once."""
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


@contextmanager
def slow_network(cluster):
    """Each watch has a connection of its own, so they overtake one another, and Muster's writes come late."""
    direct = cluster.start_muster
    with Relay(cluster.sandbox, dawdle) as relay:

        def start_muster(*flags, **options):
            if "account" not in options:
                options.setdefault("kubeconfig", relay.kubeconfig)
            return direct(*flags, **options)

        cluster.start_muster = start_muster
        yield


def jitter(cluster):
    ways = {"": nullcontext, "test": slow_test, "muster": slow_muster, "network": slow_network}
    return ways[os.environ.get("MUSTER_JITTER", "")](cluster)
