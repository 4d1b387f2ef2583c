"""Three NCCL ranks on one GPU that all-reduce over sockets, as "threads" or as "processes"."""

import ctypes
import importlib.util
import multiprocessing
import os
import shutil
import sys
import threading

RANKS = 3
FLOATS = 1 << 18
FLOAT32, SUM = 7, 0
ONE, THREE = 0x3F800000, 0x40400000


class UniqueId(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 128)]


def check(result):
    if result != 0:
        print(f"call failed with {result} at line {sys._getframe(1).f_lineno}", file=sys.stderr)
        os._exit(1)


def nccl_path():
    return os.path.join(importlib.util.find_spec("nvidia.nccl").submodule_search_locations[0], "lib/libnccl.so.2")


def enter_gpu():
    cuda = ctypes.CDLL("libcuda.so.1")
    context = ctypes.c_void_p()
    check(cuda.cuInit(0))
    check(cuda.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0))
    check(cuda.cuCtxSetCurrent(context))
    return cuda


def new_id(nccl):
    unique = UniqueId()
    check(nccl.ncclGetUniqueId(ctypes.byref(unique)))
    return unique


def join(nccl, ranks, unique, rank):
    comm = ctypes.c_void_p()
    check(nccl.ncclCommInitRank(ctypes.byref(comm), ranks, unique, rank))
    return comm


def all_reduce(nccl, unique, rank, barrier):
    cuda = enter_gpu()
    ones, sums, stream, first = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_uint32()
    for memory in (ones, sums):
        check(cuda.cuMemAlloc_v2(ctypes.byref(memory), ctypes.c_size_t(4 * FLOATS)))
    check(cuda.cuMemsetD32_v2(ones, ONE, ctypes.c_size_t(FLOATS)))
    check(cuda.cuStreamCreate(ctypes.byref(stream), 1))
    check(cuda.cuCtxSynchronize())
    comm = join(nccl, RANKS, unique, rank)
    barrier.wait()
    for _ in range(10):
        check(nccl.ncclAllReduce(ones, sums, ctypes.c_size_t(FLOATS), FLOAT32, SUM, comm, stream))
        check(cuda.cuStreamSynchronize(stream))
    barrier.wait()
    check(cuda.cuMemcpyDtoH_v2(ctypes.byref(first), sums, ctypes.c_size_t(4)))
    check(first.value - THREE)
    check(nccl.ncclCommDestroy(comm))


def as_threads():
    os.environ.update(CUDA_MODULE_LOADING="EAGER", CUDA_DEVICE_MAX_CONNECTIONS="32", NCCL_RUNTIME_CONNECT="0")
    set_rank = ctypes.CDLL(None).collsight_socket_rank
    enter_gpu()
    copies = []
    for rank in range(RANKS):
        set_rank(rank)
        os.environ["NCCL_HOSTID"] = f"rank{rank}"
        nccl = ctypes.CDLL(shutil.copy(nccl_path(), f"./copy{rank}"))
        check(nccl.ncclCommDestroy(join(nccl, 1, new_id(nccl), 0)))
        copies.append(nccl)
    unique, barrier = new_id(copies[-1]), threading.Barrier(RANKS)
    for rank, nccl in enumerate(copies):
        set_rank(rank)
        threading.Thread(target=all_reduce, args=(nccl, unique, rank, barrier)).start()


def one_process(rank, ids, barrier):
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(RANKS), NCCL_HOSTID=f"rank{rank}")
    nccl = ctypes.CDLL(nccl_path())
    if rank == 0:
        unique = bytes(new_id(nccl))
        for _ in range(RANKS):
            ids.put(unique)
    all_reduce(nccl, UniqueId.from_buffer_copy(ids.get()), rank, barrier)


def as_processes():
    context = multiprocessing.get_context("spawn")
    ids, barrier = context.SimpleQueue(), context.Barrier(RANKS)
    ranks = [context.Process(target=one_process, args=(rank, ids, barrier)) for rank in range(RANKS)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
        check(process.exitcode)


if __name__ == "__main__":
    os.environ.update(NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1", NCCL_ALGO="Ring", NCCL_DEBUG="WARN")
    {"threads": as_threads, "processes": as_processes}[sys.argv[1]]()
