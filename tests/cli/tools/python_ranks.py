"""Two Python ranks that call the profiler plugin as NCCL does, and meet through pipes."""

import ctypes
import os
import struct
import time

COLLECTIVE, KERNEL_CHANNEL, COLLECTIVE_CALL = 1 << 1, 1 << 6, 1 << 9
CHANNEL_STOPS = 22
EVENT_BYTES = 112
NAMES = [ctypes.create_string_buffer(name) for name in (b"AllReduce", b"ncclFloat32", b"RING", b"LL")]
FUNCTION, DATA_TYPE, ALGORITHM, PROTOCOL = map(ctypes.addressof, NAMES)


class Rank:
    """Forks: the parent goes on as rank 0, and the child as rank 1."""

    def __init__(self):
        pipes = [os.pipe(), os.pipe()]
        self.number = 0 if os.fork() else 1
        self.inbox, self.outbox = pipes[self.number][0], pipes[1 - self.number][1]
        os.close(pipes[self.number][1])
        os.environ.update(RANK=str(self.number), WORLD_SIZE="2")
        plugin = (ctypes.c_void_p * 6).in_dll(ctypes.CDLL(os.environ["NCCL_PROFILER_PLUGIN"]), "ncclProfiler_v5")
        init, self.start, self.stop, self.state = (ctypes.CFUNCTYPE(ctypes.c_int)(each) for each in plugin[1:5])
        self.context, self.mask, self.seq = ctypes.c_void_p(), ctypes.c_int(), 0
        init(ctypes.byref(self.context), ctypes.c_uint64(7), ctypes.byref(self.mask), b"", 1, 2, self.number, None)

    def begin(self, kind, parent, layout, *values):
        event = struct.pack("QPi0P" + layout, kind, parent.value or 0, self.number, *values)
        handle = ctypes.c_void_p()
        self.start(self.context, ctypes.byref(handle), event.ljust(EVENT_BYTES, b"\0"))
        return handle

    def all_reduce(self):
        call = self.begin(COLLECTIVE_CALL, ctypes.c_void_p(), "PNP", FUNCTION, 1024, DATA_TYPE)
        self.stop(call)
        described = (self.seq, FUNCTION, 0, 0, 1024, 0, DATA_TYPE, 1, 4, ALGORITHM, PROTOCOL)
        op = self.begin(COLLECTIVE, call, "QPPPNiPBBPP", *described)
        self.stop(op)
        self.seq += 1
        channel = self.begin(KERNEL_CHANNEL, op, "BQ", 0, time.monotonic_ns())
        os.write(self.outbox, b".")
        if not os.read(self.inbox, 1):
            os._exit(1)
        self.state(channel, CHANNEL_STOPS, struct.pack("Q", time.monotonic_ns()))
        self.stop(channel)
