"""PyTorch work for the kernel probe to trace. The argument names a function below."""

import ctypes
import os
import signal
import sys
import time

import torch

MILLISECOND = 2_000_000  # In cycles, roughly.


def adds(count):
    values = torch.empty(16, device="cuda")
    for _ in range(count):
        values.add_(1)
    torch.cuda.synchronize()


def profile(count):
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profiler:
        adds(count)
    kernels = [event for event in profiler.events() if "elementwise_kernel" in event.name]
    print("profiler saw", sum(0 < event.device_time < 1000 and 0 < event.time_range.start < 6e7 for event in kernels))


def vtimeline():
    return ctypes.CDLL(os.environ["BUILD"] + "/lib/libcollsight-cupti.so")


def mixture():
    host = torch.ones(12345, dtype=torch.uint8)
    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    values = host.cuda()
    ctypes.CDLL("libcuda.so.1").cuMemsetD8_v2(ctypes.c_void_p(values.data_ptr()), 0, ctypes.c_size_t(4321))
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    with torch.cuda.nvtx.range("overlap"):
        for stream in streams:
            with torch.cuda.stream(stream):
                torch.cuda._sleep(50 * MILLISECOND)
        torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(5):
            values.add_(1)
    for _ in range(20):
        graph.replay()
    torch.cuda.synchronize()
    print("GPU-" + str(torch.cuda.get_device_properties(0).uuid), end="")


def million():
    adds(1_000_000)


def never_idle():
    for _ in range(40):
        torch.cuda._sleep(100 * MILLISECOND)
        time.sleep(0.08)
    torch.cuda.synchronize()


def hang():
    adds(7)
    torch.cuda._sleep(1)
    torch.cuda._sleep(8000 * MILLISECOND)
    time.sleep(3)
    os.kill(os.getpid(), signal.SIGKILL)


def log_twice():
    probe = vtimeline()
    for count in (10, 200):
        print(probe.enable_vtimeline(), end="")
        adds(count)
        print(probe.disable_vtimeline(), end="")
        adds(3000)


def profiler_first():
    profile(10)
    print("enable", vtimeline().enable_vtimeline())
    profile(20)


def profiler_later():
    adds(1)
    for count in (10, 20):
        profile(count)
        torch.cuda.synchronize()
        for _ in range(10):
            time.sleep(0.1)
            torch.cuda.synchronize()
        with torch.cuda.nvtx.range("after"):
            adds(100)


globals()[sys.argv[1]]()
