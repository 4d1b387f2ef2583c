"""Small models in PyTorch's parallel layouts. Each gives the step that a job repeats."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

import torch
import torch._dynamo  # An optimizer imports it, which would take every rank of every trial seconds.
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.nn.functional import all_to_all_single
from torch.distributed.pipelining import PipelineStage, Schedule1F1B
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from torch.nn.parallel import DistributedDataParallel
from torch_loop import DEVICE, Compute, Loop, connect, spin
from trial import EVALUATE_EVERY, Part

WIDTH = 256
LAYERS = 2


@dataclass
class Steps:
    train: Callable[[int], None]
    evaluate: Callable[[], None] | None = None


class Layer(nn.Module):
    seconds = 0.0  # That each layer of this process takes for a micro-batch.

    def __init__(self) -> None:
        super().__init__()
        self.up = nn.Linear(WIDTH, WIDTH, device=DEVICE)
        self.down = nn.Linear(WIDTH, WIDTH, device=DEVICE)

    def forward(self, rows: torch.Tensor) -> torch.Tensor:
        return rows + self.down(Compute.apply(self.up(rows).relu(), Layer.seconds))


def layers() -> nn.Sequential:
    return nn.Sequential(*(Layer() for _ in range(LAYERS)))


def batch(rows: int) -> torch.Tensor:
    return torch.randn(rows, WIDTH, device=DEVICE)


def training(part: Part, model: nn.Module, replica: int, replicas: int) -> Steps:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    micro_batches = 2 if part.has("accumulates") else 1

    def train(iteration: int) -> None:
        Layer.seconds = part.gpu_seconds(iteration, replica, replicas) / LAYERS / micro_batches
        for left in reversed(range(micro_batches)):
            defers = left > 0 and isinstance(model, DistributedDataParallel)
            with model.no_sync() if defers else contextlib.nullcontext():
                model(batch(part.rows(iteration))).square().mean().backward()
        optimizer.step()
        optimizer.zero_grad()

    @torch.no_grad()
    def evaluate() -> None:
        loss = sum(model(batch(16)).square().mean() for _ in range(2))
        dist.all_reduce(loss)

    return Steps(train, evaluate)


def data(part: Part) -> Steps:
    # A bucket for each layer, so that the first all-reduce runs beside the rest of the backward pass.
    return training(part, DistributedDataParallel(layers(), bucket_cap_mb=0.4), part.rank, part.ranks)


def fsdp(part: Part) -> Steps:
    mesh = init_device_mesh(DEVICE, (part.ranks,))
    model = layers()
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    return training(part, model, part.rank, part.ranks)


def tensor_data(part: Part) -> Steps:
    mesh = init_device_mesh(DEVICE, (part.ranks // 2, 2), mesh_dim_names=("dp", "tp"))
    model = layers()
    for layer in model:
        parallelize_module(layer, mesh["tp"], {"up": ColwiseParallel(), "down": RowwiseParallel()})
    for module in (*model, model):
        fully_shard(module, mesh=mesh["dp"])
    return training(part, model, part.rank // 2, part.ranks // 2)


def staged(part: Part, stages: int) -> Steps:
    replicas = part.ranks // stages
    stage, replica = divmod(part.rank, replicas)
    # Groups without names, so that only their traffic tells their roles.
    along, _ = dist.new_subgroups_by_enumeration([list(range(at, part.ranks, replicas)) for at in range(replicas)])
    across, _ = dist.new_subgroups(replicas)
    model = Layer()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4)
    micro_batches = max(4, stages)
    schedule = Schedule1F1B(
        PipelineStage(model, stage, stages, torch.device(DEVICE), group=along), micro_batches, nn.functional.mse_loss
    )

    def train(iteration: int) -> None:
        Layer.seconds = part.gpu_seconds(iteration, replica, replicas) / micro_batches
        rows = batch(8 * micro_batches)
        schedule.step(*([rows] if stage == 0 else []), target=rows if stage == stages - 1 else None)
        if replicas > 1:
            dist.all_reduce(torch.cat([each.grad.flatten() for each in model.parameters()]), group=across)
        optimizer.step()
        optimizer.zero_grad()

    return Steps(train)


def experts(part: Part) -> Steps:
    dense, expert = Layer(), Layer()
    optimizer = torch.optim.AdamW([*dense.parameters(), *expert.parameters()], lr=1e-4)

    def train(iteration: int) -> None:
        Layer.seconds = part.gpu_seconds(iteration, part.rank, part.ranks) / 2
        draw = part.shared_random("routing", iteration)
        routed = [[draw.randint(8, 32) for _ in range(part.ranks)] for _ in range(part.ranks)]
        sent, received = routed[part.rank], [row[part.rank] for row in routed]
        own = all_to_all_single(batch(sum(received)), dense(batch(sum(sent))), received, sent)
        all_to_all_single(batch(sum(sent)), expert(own), sent, received).square().mean().backward()
        dist.all_reduce(torch.cat([each.grad.flatten() for each in dense.parameters()]))
        optimizer.step()
        optimizer.zero_grad()

    return Steps(train)


def decoding(part: Part) -> Steps:
    layer, state, logits = nn.Linear(WIDTH, WIDTH, device=DEVICE).requires_grad_(False), batch(1), batch(part.ranks)

    def decode(iteration: int) -> None:
        for _ in range(LAYERS):
            spin(part.gpu_seconds(iteration, 0, 1) / LAYERS)
            state.copy_(layer(state).tanh())
            dist.all_reduce(state)
        dist.all_gather_into_tensor(logits, state)

    decode(0)
    torch.cuda.synchronize()
    graphs = []
    for iteration in (0, part.plan["onset"]):
        graphs.append(torch.cuda.CUDAGraph())
        with torch.cuda.graph(graphs[-1], capture_error_mode="thread_local"):
            decode(iteration)
    return Steps(lambda iteration: graphs[iteration >= part.plan["onset"]].replay())


LAYOUTS: dict[str, Callable[[Part], Steps]] = {
    "data": data,
    "fsdp": fsdp,
    "tensor-data": tensor_data,
    "pipeline": lambda part: staged(part, part.ranks),
    "pipeline-data": lambda part: staged(part, 2),
    "experts": experts,
    "decoding": decoding,
}


def run(part: Part) -> None:
    connect(part)
    steps, loop = LAYOUTS[part.plan["layout"]](part), Loop(part)
    for iteration in range(part.plan["iterations"]):
        loop.begin(iteration)
        steps.train(iteration)
        loop.end()
        if steps.evaluate and part.has("evaluates") and iteration % EVALUATE_EVERY == EVALUATE_EVERY - 1:
            steps.evaluate()
            loop.mark()
        loop.log_and_save(iteration)
    loop.finish()
