#!/usr/bin/env python3
"""A small PyTorch DDP training job, in which one rank can be made late.

    collsight record -o run -- torchrun --standalone --nproc-per-node 2 examples/ddp.py --late-rank 1
    collsight why run

With fewer GPUs than ranks, the ranks share them and talk through NCCL's socket transport.
"""

import argparse
import os
import time

import torch
import torch.distributed as dist
from torch import nn

WIDTH = 512
BATCH = 64


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=100)
    parser.add_argument("--late-rank", type=int, help="the rank to delay in every step")
    parser.add_argument("--late-ms", type=float, default=30, help="by how much (default: 30)")
    parser.add_argument("--late-from", type=int, default=0, help="the first step with a delay")
    parser.add_argument(
        "--late-in",
        choices=["cpu", "kernels"],
        default="cpu",
        help="cpu: as by a slow input pipeline (the default); kernels: as by a slow GPU",
    )
    return parser.parse_args()


def choose_device() -> torch.device:
    gpus = torch.cuda.device_count()
    if gpus == 0:
        raise SystemExit("ddp.py: PyTorch finds no GPU")
    if int(os.environ["LOCAL_WORLD_SIZE"]) > gpus:
        # NCCL refuses two ranks on one GPU unless it takes them for different hosts.
        os.environ["NCCL_HOSTID"] = "rank" + os.environ["RANK"]
        os.environ.setdefault("NCCL_SOCKET_IFNAME", "lo")
        os.environ.setdefault("NCCL_IB_DISABLE", "1")
    return torch.device("cuda", int(os.environ["LOCAL_RANK"]) % gpus)


def spin_gpu(device: torch.device, milliseconds: float) -> None:
    """Queues a kernel that runs for about that long."""
    kilohertz = torch.cuda.get_device_properties(device).clock_rate
    torch.cuda._sleep(max(1, int(milliseconds * kilohertz)))


def train(options: argparse.Namespace, device: torch.device) -> None:
    layers = [layer for _ in range(4) for layer in (nn.Linear(WIDTH, WIDTH), nn.ReLU())]
    model = nn.Sequential(*layers, nn.Linear(WIDTH, 1)).to(device)
    model = nn.parallel.DistributedDataParallel(model, device_ids=[device], bucket_cap_mb=2)
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
    rank = dist.get_rank()
    torch.manual_seed(rank)

    for step in range(options.steps):
        late_ms = options.late_ms if rank == options.late_rank and step >= options.late_from else 0
        with torch.cuda.nvtx.range("load"):
            if options.late_in == "cpu":
                time.sleep(late_ms / 1000)
            inputs = torch.randn(BATCH, WIDTH, device=device)
        with torch.cuda.nvtx.range("forward"):
            if options.late_in == "kernels":
                # Every rank runs this kernel, as it would a real layer's.
                spin_gpu(device, late_ms)
            loss = nn.functional.mse_loss(model(inputs), inputs[:, :8].sum(dim=1, keepdim=True))
        with torch.cuda.nvtx.range("backward"):
            optimizer.zero_grad()
            loss.backward()
        optimizer.step()
        value = loss.item()
        if rank == 0 and (step % 20 == 0 or step == options.steps - 1):
            print(f"step {step}: loss {value:.3f}", flush=True)


def main() -> None:
    options = parse_options()
    if "LOCAL_RANK" not in os.environ:
        raise SystemExit("ddp.py: start it with torchrun; see --help")
    device = choose_device()
    torch.cuda.set_device(device)
    dist.init_process_group("nccl", device_id=device)
    train(options, device)
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
