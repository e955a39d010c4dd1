"""The `Trainer` that every stage builds on: exact loss scaling, validation on dialogs, and safe checkpoints."""

import copy
import shutil
import signal
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar

import torch
from accelerate.utils import gather_object
from datasets import Dataset
from transformers import IntervalStrategy, Trainer, TrainerCallback, TrainerControl, TrainerState, TrainingArguments

from datasets_scripts import load_dialogs

from .arguments import RecipeArguments
from .sharding import unsharded
from .storage import commit, discard, partial_path
from .weights import prepare_weights

__all__ = ["StageTrainer", "checkpoints", "spread"]


@dataclass
class Batch:
    """Examples as they are: each model packs its own tensors."""

    examples: list[Any]

    def __len__(self) -> int:
        return len(self.examples)


def checkpoints(folder: str | Path) -> list[Path]:
    """A stage's checkpoints, oldest first. Only a complete one has such a name."""
    return sorted(Path(folder).glob("checkpoint-*"), key=lambda path: int(path.name.rpartition("-")[2]))


def spread(args: Any, work: Callable[[Sequence[Any]], Any], items: Sequence[Any]) -> list[Any]:
    """`work(items)`, with each item done by one process, and the results in order on all."""
    first, last = (len(items) * rank // args.world_size for rank in (args.process_index, args.process_index + 1))
    return list(gather_object(list(work(items[first:last]))))


class _Hooks(TrainerCallback):
    def __init__(self, trainer: "StageTrainer") -> None:
        self.trainer = trainer

    def on_step_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        self.trainer.after_update()
        if state.global_step >= state.max_steps:
            control.should_save = True
            control.should_evaluate = self.trainer.eval_dataset is not None
        elif stop := max(gather_object([self.trainer.stop_signal])):
            self.trainer.stop_signal = stop
            control.should_save = control.should_training_stop = True

    def on_evaluate(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        control.should_save = True  # It may be the best.

    def on_train_end(self, args: Any, state: TrainerState, control: TrainerControl, **kwargs: Any) -> None:
        if self.trainer.stop_signal and state.global_step < state.max_steps:
            print(f"Stopped and saved at step {state.global_step}. Run the same command again to resume.")
            raise SystemExit(128 + self.trainer.stop_signal)


class StageTrainer(Trainer):
    """Subclasses give `trained_parts`, `summed_losses` and `validate`."""

    arguments_class: ClassVar[type[RecipeArguments]] = RecipeArguments

    def __init__(self, model: Any = None, args: Any = None, **kwargs: Any) -> None:
        args = self._own_arguments(args)
        if kwargs.get("eval_dataset") is None:
            args.eval_strategy = IntervalStrategy.NO
        for name in ("train_dataset", "eval_dataset"):
            if isinstance(kwargs.get(name), list | Dataset):
                kwargs[name] = load_dialogs(kwargs[name])  # Checks them, and gives them ids.
        prepare_weights(model, self.trained_parts(model), args)
        super().__init__(model=model, args=args, data_collator=Batch, **kwargs)
        self.loss_is_scaled_for_ga = True
        self.stop_signal = 0
        self._sums: Counter[str] = Counter()
        self._counts: Counter[str] = Counter()
        self._staging: Path | None = None
        self.add_callback(_Hooks(self))

    def _own_arguments(self, args: TrainingArguments | None) -> Any:
        """A copy of `args`, or plain `TrainingArguments` completed with this trainer's defaults."""
        if isinstance(args, self.arguments_class):
            return copy.copy(args)
        return self.arguments_class(**{f.name: getattr(args, f.name) for f in fields(args) if f.init} if args else {})

    def trained_parts(self, model: Any) -> list[torch.nn.Module]:
        """The parts of `model` that learn. The rest is frozen."""
        raise NotImplementedError

    def summed_losses(self, model: torch.nn.Module, examples: list[Any]) -> dict[str, torch.Tensor]:
        """Each named loss, summed over the examples' items. Call `model` once: it is what joins the processes."""
        raise NotImplementedError

    def count_items(self, examples: list[Any]) -> int:
        """How many items, such as turns or tokens, the losses are averaged over."""
        return len(examples)

    def validate(self, dataset: Any) -> dict[str, float]:
        """The scores of `self.model`, the same on every process: see `spread`."""
        raise NotImplementedError

    def after_update(self) -> None:
        """Called on every process after each optimizer step."""

    def save_extras(self, folder: Path) -> None:
        """Write what else a checkpoint needs."""

    def record(self, name: str, total: Any, count: float) -> None:
        """Add to a mean that is logged with the loss."""
        self._sums[name] += total
        self._counts[name] += count  # type: ignore[assignment]

    @contextmanager
    def inference(self) -> Iterator[None]:
        """Lets `self.model` and its parts be called directly, without dropout or gradients."""
        was_training = self.model.training
        self.model.eval()
        try:
            with unsharded(self.model), torch.no_grad(), self.accelerator.autocast():
                yield
        finally:
            self.model.train(was_training)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        """Ctrl-C and SIGTERM finish the step and save; a second one stops at once."""

        def stop(number: int, frame: Any) -> None:
            self.stop_signal = number
            if self.args.world_size == 1:  # A launcher passes on a signal that its processes got already.
                signal.signal(number, previous[signal.Signals(number)])

        handled = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        previous = {number: signal.signal(number, stop) for number in handled}
        try:
            return super().train(*args, **kwargs)
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)

    def _get_collator_with_removed_columns(self, data_collator: Any, description: str | None = None) -> Any:
        return data_collator

    def _remove_unused_columns(self, dataset: Any, description: str | None = None) -> Any:
        return dataset

    def _prepare_inputs(self, inputs: Batch) -> Batch:
        return inputs

    def floating_point_ops(self, inputs: Batch) -> int:
        return 0

    def _get_num_items_in_batch(self, batch_samples: list[Batch], device: torch.device) -> int:
        return sum(gather_object([sum(self.count_items(batch.examples) for batch in batch_samples)]))

    def compute_loss(
        self, model: torch.nn.Module, inputs: Batch, return_outputs: bool = False, num_items_in_batch: Any = None
    ) -> torch.Tensor:
        losses = self.summed_losses(model, inputs.examples)
        count = self.count_items(inputs.examples)
        for name, loss in losses.items():
            self.record(name, loss.detach(), count)
        total = torch.stack(list(losses.values())).sum()
        if not total.isfinite():
            ids = dict.fromkeys(e.get("id") if isinstance(e, dict) else getattr(e, "id", e) for e in inputs.examples)
            raise FloatingPointError(
                f"The loss is {total.item()} at step {self.state.global_step + 1}, on dialogs "
                f"{', '.join(map(str, ids))}. Check them, or lower the learning rate. Saved checkpoints are unharmed."
            )
        # Gradients are averaged over processes, and the count is that of all of them.
        return total * self.args.world_size / max(num_items_in_batch or count, 1)

    def log(self, logs: dict[str, float], start_time: float | None = None) -> None:
        if "loss" in logs:
            sums, counts = Counter[str](), Counter[str]()
            for name, total, count in gather_object([(n, float(s), self._counts[n]) for n, s in self._sums.items()]):
                sums[name] += total
                counts[name] += count
            logs |= {name: sums[name] / count for name, count in counts.items() if count}
            self._sums.clear()
            self._counts.clear()
        super().log(logs, start_time)

    def evaluate(self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval") -> Any:
        start = time.monotonic()
        with self.inference():
            scores = self.validate(self.eval_dataset if eval_dataset is None else eval_dataset)
        # A small validation set soon gives ties, and of those the one trained longest is the safest.
        best = self.state.best_metric
        if best is not None and scores.get((self.args.metric_for_best_model or "").removeprefix("eval_")) == best:
            self.state.best_global_step = self.state.global_step
        scores["runtime"] = time.monotonic() - start
        metrics = {f"{metric_key_prefix}_{name}": score for name, score in scores.items()}
        self.log(dict(metrics))
        self.control: TrainerControl = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def best_checkpoint(self) -> Path:
        """The checkpoint with the best validation score, or without one the latest."""
        best = Path(self.args.output_dir, f"checkpoint-{self.state.best_global_step}")
        return best if best.exists() else checkpoints(self.args.output_dir)[-1]

    def _get_output_dir(self, trial: Any) -> str:
        return str(self._staging or super()._get_output_dir(trial))

    def _save_checkpoint(self, model: torch.nn.Module, trial: Any) -> None:
        """Write elsewhere, name the checkpoint once it is whole, and only then drop older ones."""
        final = Path(self.args.output_dir, f"checkpoint-{self.state.global_step}")
        staging = self._staging = partial_path(final.with_name("saving"))
        if self.args.should_save:
            shutil.rmtree(staging, ignore_errors=True)
        self.accelerator.wait_for_everyone()
        try:
            super()._save_checkpoint(model, trial)
            self.accelerator.wait_for_everyone()
            self.state.best_model_checkpoint = None
            if self.args.should_save and not final.exists():
                self.state.save_to_json(staging / final.name / "trainer_state.json")
                self.save_extras(staging / final.name)
                commit(staging / final.name, final)
                for old in set(checkpoints(final.parent)[: -(self.args.save_total_limit or 1)]) - {
                    self.best_checkpoint()
                }:
                    discard(old)
        finally:
            self._staging = None
            if self.args.should_save:
                shutil.rmtree(staging, ignore_errors=True)
        self.accelerator.wait_for_everyone()
