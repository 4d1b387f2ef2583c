"""PyTorch jobs whose ranks share one GPU: experts over all-to-alls, and decoding from a CUDA graph.

    gpu_job.py experts|decode [none|late|stuck|stuck-kernel]

The fault is rank 2's, from iteration 20 on. A job that hangs is killed after 12 s. The ranks talk through
sockets, or take NCCL's direct path if NCCL_MULTI_RANK_GPU_ENABLE is set.
"""

import os
import signal
import sys
import tempfile
import time

import torch
import torch.distributed as dist

RANKS = 4
CULPRIT = 2
WIDTH = 256
LAYERS = 6
ITERATIONS = 60
FIRST_FAULTY = 20
HANG_SECONDS = 12


def wait_for_input(fault, iteration):
    if iteration >= FIRST_FAULTY and fault == "late":
        time.sleep(0.15)
    if iteration >= FIRST_FAULTY and fault == "stuck":
        time.sleep(1000)


def experts(fault):
    layer = torch.nn.Linear(WIDTH, WIDTH).cuda()
    generator = torch.Generator().manual_seed(0)
    rank = dist.get_rank()

    def step(iteration):
        wait_for_input(fault, iteration)
        routed = torch.randint(8, 32, (RANKS, RANKS), generator=generator)
        sent, received = routed[rank].tolist(), routed[:, rank].tolist()
        tokens = torch.randn(sum(sent), WIDTH, device="cuda")
        own = torch.empty(sum(received), WIDTH, device="cuda")
        if fault == "stuck-kernel" and iteration == FIRST_FAULTY:
            torch.cuda._sleep(10**12)
        dist.all_to_all_single(own, tokens, received, sent)
        dist.all_to_all_single(tokens, layer(own), sent, received)
        tokens.sum().item()

    return step


def decode(fault):
    layer = torch.nn.Linear(WIDTH, WIDTH).cuda()
    state = torch.randn(1, WIDTH, device="cuda")

    def capture(stuck_before):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, capture_error_mode="thread_local"):
            for number in range(1, LAYERS + 1):
                torch.cuda._sleep(10**12 if number == stuck_before else 1)
                state.copy_(layer(state).tanh())
                dist.all_reduce(state)
        return graph

    dist.all_reduce(layer(state).tanh())
    torch.cuda._sleep(1)
    torch.cuda.synchronize()
    graphs = capture(None), capture(4 if fault == "stuck-kernel" else None)

    def step(iteration):
        wait_for_input(fault, iteration)
        graphs[iteration >= FIRST_FAULTY].replay()
        if iteration % 10 == 0:
            dist.broadcast(state, 0)
        state.sum().item()

    return step


def run_rank(rank, store, layout, fault):
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(RANKS), NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    if "NCCL_MULTI_RANK_GPU_ENABLE" not in os.environ:
        os.environ["NCCL_HOSTID"] = f"rank{rank}"
    dist.init_process_group("nccl", init_method=f"file://{store}", rank=rank, world_size=RANKS)
    with torch.no_grad():
        step = {"experts": experts, "decode": decode}[layout](fault if rank == CULPRIT else "none")
        for iteration in range(ITERATIONS):
            if iteration == FIRST_FAULTY and fault.startswith("stuck"):
                signal.alarm(HANG_SECONDS)
            step(iteration)
    del step
    dist.destroy_process_group()


def main():
    layout, fault = sys.argv[1:3]
    with tempfile.TemporaryDirectory() as folder:
        process = torch.multiprocessing.get_context("fork").Process
        ranks = [process(target=run_rank, args=(rank, f"{folder}/store", layout, fault)) for rank in range(RANKS)]
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join()
    sys.exit(any(rank.exitcode != 0 for rank in ranks))


main()
