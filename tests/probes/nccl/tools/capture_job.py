#!/usr/bin/env python3
"""Runs one scenario on real NCCL with two ranks on one GPU, to capture its callbacks.

    CAPTURE_FILE=NAME NCCL_PROFILER_PLUGIN=build/tests/libcapture-v5.so capture_job.py LIBNCCL SCENARIO

Each rank leaves NAME.RANK.txt.
"""

import ctypes
import multiprocessing
import os
import pathlib
import sys
import time
from ctypes import byref, c_size_t, c_void_p

UINT8, FLOAT32, BFLOAT16 = 1, 7, 9
SUM = 0
RANKS = 2


class UniqueId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


class Library:
    """Calls a C library whose functions give 0 for success."""

    def __init__(self, path):
        self.library = ctypes.CDLL(path)

    def __getattr__(self, name):
        def call(*arguments):
            if error := getattr(self.library, name)(*arguments):
                raise RuntimeError(f"{name}: error {error}")

        return call


class Rank:
    def __init__(self, libnccl, number, pipe):
        os.environ.update(NCCL_HOSTID=f"rank{number}", NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
        os.environ["RANK"] = str(number)
        if "CAPTURE_FILE" in os.environ:
            os.environ["CAPTURE_FILE"] += f".{number}.txt"
        self.number, self.peer, self.pipe = number, 1 - number, pipe
        self.cuda, self.nccl = Library("libcuda.so.1"), Library(libnccl)
        context, self.stream, self.source, self.target, self.comm = (c_void_p() for _ in range(5))
        self.cuda.cuInit(0)
        self.cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
        self.cuda.cuCtxSetCurrent(context)
        self.cuda.cuStreamCreate(byref(self.stream), 1)
        for buffer in (self.source, self.target):
            self.cuda.cuMemAlloc_v2(byref(buffer), c_size_t(64 << 20))
        unique = UniqueId()
        if number == 0:
            self.nccl.ncclGetUniqueId(byref(unique))
            pipe.send(bytes(unique))
        else:
            unique = UniqueId.from_buffer_copy(pipe.recv())
        self.nccl.ncclCommInitRank(byref(self.comm), RANKS, unique, number)

    def call(self, name, count, *arguments, comm=None):
        function = getattr(self.nccl, name)
        function(self.source, self.target, c_size_t(count), *arguments, comm or self.comm, self.stream)

    def all_reduce(self, count, comm=None):
        self.call("ncclAllReduce", count, FLOAT32, SUM, comm=comm)

    def message(self, name, count):
        buffer = self.source if name == "ncclSend" else self.target
        getattr(self.nccl, name)(buffer, c_size_t(count), FLOAT32, self.peer, self.comm, self.stream)

    def wait(self):
        self.cuda.cuStreamSynchronize(self.stream)

    def finish(self):
        self.wait()
        self.nccl.ncclCommDestroy(self.comm)

    def ask_for(self, level):
        self.wait()
        if self.number == 0:
            pathlib.Path(os.environ["COLLSIGHT_DIR"], "level").write_text(level)
        time.sleep(0.7)


def collectives(rank):
    for count in (1024, 1024, 1 << 20):
        rank.all_reduce(count)
    rank.call("ncclAllGather", 256, FLOAT32)
    rank.call("ncclReduceScatter", 512, BFLOAT16, SUM)
    rank.call("ncclBroadcast", 100, FLOAT32, 1)
    rank.call("ncclReduce", 100, UINT8, SUM, 0)
    rank.nccl.ncclGroupStart()
    rank.all_reduce(16)
    rank.all_reduce(4096)
    rank.call("ncclAllGather", 8, FLOAT32)
    rank.nccl.ncclGroupEnd()
    rank.finish()


def messages(rank):
    rank.all_reduce(1024)
    for count in (10, 1 << 18):
        rank.message("ncclSend" if rank.number == 0 else "ncclRecv", count)
    rank.nccl.ncclGroupStart()
    rank.message("ncclSend", 30)
    rank.message("ncclRecv", 30)
    rank.nccl.ncclGroupEnd()
    for _ in range(3):
        rank.call("ncclAlltoAll", 64, FLOAT32)
        rank.wait()
        rank.all_reduce(1024)
    rank.finish()


def capture_graph(rank):
    graph, runnable = c_void_p(), c_void_p()
    rank.wait()
    rank.cuda.cuStreamBeginCapture_v2(rank.stream, 1)
    rank.all_reduce(2048)
    rank.call("ncclAllGather", 64, FLOAT32)
    rank.cuda.cuStreamEndCapture(rank.stream, byref(graph))
    rank.cuda.cuGraphInstantiateWithFlags(byref(runnable), graph, ctypes.c_ulonglong(0))
    rank.cuda.cuGraphDestroy(graph)
    return runnable


def graphs(rank):
    rank.all_reduce(1024)
    runnable = capture_graph(rank)
    for _ in range(3):
        rank.cuda.cuGraphLaunch(runnable, rank.stream)
    rank.wait()
    rank.all_reduce(1024)
    rank.cuda.cuGraphLaunch(runnable, rank.stream)
    rank.wait()
    rank.cuda.cuGraphExecDestroy(runnable)
    rank.finish()


def split_and_abort(rank):
    """Rank 1 skips the child's last all-reduce, and both give up."""
    child = c_void_p()
    rank.all_reduce(1024)
    rank.nccl.ncclCommSplit(rank.comm, 0, -rank.number, byref(child), None)
    rank.all_reduce(256, child)
    rank.all_reduce(1024)
    rank.wait()
    if rank.number == 0:
        rank.all_reduce(512, child)
    time.sleep(0.1 + 0.4 * rank.number)
    rank.nccl.ncclCommAbort(child)
    rank.finish()


def level_changes(rank):
    """For collsight's own plugin, started at level ops. The last request comes too late to be granted."""
    for level in ("kernels", "ops", "steps", "ops"):
        for _ in range(5):
            rank.all_reduce(1024)
        rank.ask_for(level)
    rank.call("ncclAlltoAll", 64, FLOAT32)
    rank.ask_for("kernels")
    rank.all_reduce(1024)
    rank.finish()


SCENARIOS = {job.__name__: job for job in (collectives, messages, graphs, split_and_abort, level_changes)}


def run_rank(libnccl, scenario, number, pipe):
    SCENARIOS[scenario](Rank(libnccl, number, pipe))


def main():
    if len(sys.argv) != 3 or sys.argv[2] not in SCENARIOS:
        sys.exit(f"{__doc__}\nScenarios: {', '.join(SCENARIOS)}")
    ranks = [
        multiprocessing.Process(target=run_rank, args=(*sys.argv[1:], number, pipe))
        for number, pipe in enumerate(multiprocessing.Pipe())
    ]
    for rank in ranks:
        rank.start()
    for rank in ranks:
        rank.join()
    sys.exit(any(rank.exitcode for rank in ranks))


if __name__ == "__main__":
    main()
