"""A small Llama under the trainer of `transformers`, which does its own logging, evaluation and checkpoints."""

from typing import Any

import torch
from torch_loop import Compute, Loop, connect
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainerCallback, TrainingArguments
from trial import CHECKPOINT_AT, EVALUATE_EVERY, LOG_EVERY, Part

LAYERS = 2
VOCABULARY = 256
BATCH = 4


class Planter(TrainerCallback):
    def __init__(self, part: Part, micro_batches: int) -> None:
        self.part, self.loop, self.micro_batches = part, Loop(part), micro_batches
        self.seconds = 0.0

    def compute(self, _layer: torch.nn.Module, _input: Any, output: torch.Tensor) -> torch.Tensor:
        return Compute.apply(output, self.seconds)

    def on_step_begin(self, _arguments: Any, state: Any, *_: Any, **__: Any) -> None:
        seconds = self.part.gpu_seconds(state.global_step, self.part.rank, self.part.ranks)
        self.seconds = seconds / LAYERS / self.micro_batches
        self.loop.begin(state.global_step)

    def on_step_end(self, *_: Any, **__: Any) -> None:
        self.loop.end()

    def on_log(self, *_: Any, **__: Any) -> None:
        self.loop.mark()

    on_evaluate = on_save = on_log


def texts(count: int) -> list[dict[str, torch.Tensor]]:
    return [{"input_ids": each, "labels": each} for each in torch.randint(VOCABULARY, (count, 32))]


def run(part: Part) -> None:
    connect(part)
    shape = {"hidden_size": 128, "intermediate_size": 256, "num_hidden_layers": LAYERS, "num_attention_heads": 4}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=VOCABULARY, attn_implementation="eager", **shape))
    planter = Planter(part, 2 if part.has("accumulates") else 1)
    for layer in model.model.layers:
        layer.mlp.register_forward_hook(planter.compute)
    arguments = TrainingArguments(
        output_dir=str(part.scratch / "checkpoints"),
        max_steps=part.plan["iterations"],
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH,
        gradient_accumulation_steps=planter.micro_batches,
        logging_strategy="steps" if part.has("logs") else "no",
        logging_steps=LOG_EVERY,
        eval_strategy="steps" if part.has("evaluates") else "no",
        eval_steps=EVALUATE_EVERY,
        save_strategy="steps" if part.has("checkpoints") else "no",
        save_steps=CHECKPOINT_AT,
        report_to="none",
        disable_tqdm=True,
    )
    round_of_batches = BATCH * part.ranks
    training = texts(round_of_batches * planter.micro_batches * part.plan["iterations"])
    Trainer(model, arguments, train_dataset=training, eval_dataset=texts(round_of_batches), callbacks=[planter]).train()
    planter.loop.finish()
