"""A small network in JAX, with its batch and its weights sharded over all ranks. XLA chooses the collectives."""

import os
import time

import jax
import numpy
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from trial import Part

LAYERS = 2


def loss_of(weights: list[jax.Array], rows: jax.Array) -> jax.Array:
    for each in weights:
        rows = jax.nn.tanh(rows @ each)
    return (rows**2).mean()


def train(weights: list[jax.Array], rows: jax.Array) -> list[jax.Array]:
    return [each - 1e-3 * gradient for each, gradient in zip(weights, jax.grad(loss_of)(weights, rows), strict=True)]


def run(part: Part) -> None:
    # The ranks share a GPU, and tuning kernels would take longer than the trial.
    os.environ.update(XLA_PYTHON_CLIENT_PREALLOCATE="false", XLA_FLAGS="--xla_gpu_autotune_level=0")
    address = f"127.0.0.1:{part.port}"
    jax.distributed.initialize(address, part.ranks, part.rank, [0], coordinator_bind_address=address)
    sharded = NamedSharding(Mesh(numpy.array(jax.devices()), ("data",)), PartitionSpec("data"))
    numbers, width = numpy.random.default_rng(part.rank), 64 * part.ranks

    def shards_of(rows: int) -> jax.Array:
        return jax.make_array_from_process_local_data(sharded, numbers.random((rows, width), numpy.float32) / width)

    weights = [shards_of(64) for _ in range(LAYERS)]
    step = jax.jit(train, out_shardings=sharded)
    seconds: list[float] = []
    for iteration in range(part.plan["iterations"]):
        if part.stops_at(iteration):
            part.finish(seconds)
        began = time.perf_counter()
        part.wait_for_input(iteration)
        weights = jax.block_until_ready(step(weights, shards_of(512)))
        seconds.append(time.perf_counter() - began)
        part.step_done()
    part.finish(seconds)
