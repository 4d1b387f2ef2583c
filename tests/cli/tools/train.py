"""A job whose rank 1 has the fault that the first argument names. The second is its number of iterations."""

import ctypes
import gc
import os
import sys
import threading
import time

from python_ranks import Rank

sys.path.insert(0, os.path.join(os.path.dirname(__file__), "site-packages"))


def wait_for_input(password):
    time.sleep(600)


def serve():
    """Any stop makes epoll_wait fail."""
    libc = ctypes.CDLL(None)
    libc.epoll_wait(libc.epoll_create1(0), ctypes.create_string_buffer(16), 1, -1)
    print("interrupted", flush=True)


def augment():
    time.sleep(0.05)


def forward(seconds):
    time.sleep(seconds)


def report_once(rank, done):
    rank.all_reduce()
    done.set()
    time.sleep(600)


def train(fault, iterations):
    import torch

    rank = Rank()
    if fault == "helper":
        done = threading.Event()
        threading.Thread(target=report_once, args=(rank, done), daemon=True).start()
        done.wait()
        time.sleep(0.3)
    if rank.number == 0:
        threading.Thread(target=serve, daemon=True).start()
        fault = "none"
    garbage = [[each] for each in range(1_000_000 if fault == "gc" else 0)]
    for iteration in range(iterations):
        if fault in ("stuck", "helper") and iteration == 3:
            wait_for_input("hunter2")
        elif fault == "augment":
            augment()
        elif fault == "save":
            torch.save(garbage)
        elif fault == "loader":
            next(torch.DataLoader())
        elif fault == "gc":
            gc.collect()
        forward(0.05 if sys.argv[1] == "augment" else 0.01)
        rank.all_reduce()
    if rank.number == 0:
        os.wait()


train(sys.argv[1], int(sys.argv[2]))
