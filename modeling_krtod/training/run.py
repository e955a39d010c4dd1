"""One run of a recipe: its folder, its stages, and what it leaves.

DIR/run.json                    the settings and data that the folder belongs to
DIR/stages/NAME/checkpoint-N    a stage's checkpoints; `done.json` beside them names the best
DIR/model                       the exported model
DIR/predictions.jsonl           its answers on the test split
DIR/results.json                its scores, written last
"""

import copy
import dataclasses
import json
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from accelerate.utils import gather_object
from filelock import FileLock, Timeout
from tqdm.auto import tqdm
from transformers import set_seed
from transformers.utils import logging as transformers_logging

from ..dialog import Dialog, write_dialogs
from ..errors import InputError
from ..metrics import score_dialogs
from ..pretrained import PortableModel
from .arguments import RecipeArguments
from .card import write_card
from .cpu import keep_freed_memory, set_threads
from .hub import PushCheckpoints, open_repository, push
from .storage import commit, discard, partial_path, write_json
from .trainer import StageTrainer, checkpoints, spread
from .weights import merge_lora

__all__ = ["Run"]

Model = TypeVar("Model", bound=PortableModel)
Predict = Callable[[Sequence[Dialog]], Iterable[Dialog]]

# Settings that may change when a run is resumed, by how their names begin or end. Files count by their content.
_FREE_PREFIXES = ("hub_", "push_", "save_", "log", "report_", "dataloader_", "ddp_", "disable_", "local_", "run_")
_FREE_SUFFIXES = (
    "_dir",
    "_file",
    "_token",
    "_threads",
    "use_cpu",
    "bf16",
    "activation_checkpointing",
    "resume_from_checkpoint",
)


class Run:
    """Claims `args.output_dir` for these settings and data, or takes it up again if it is theirs already."""

    def __init__(self, args: RecipeArguments, fingerprints: dict[str, str]) -> None:
        self.args = args
        self.folder = Path(args.output_dir)
        self.stages: dict[str, dict[str, Any]] = {}
        self.is_main = args.process_index == 0
        self._started = time.monotonic()
        self._lock = FileLock(self.folder / ".lock", timeout=0)
        values = args.to_dict()
        names = [field.name for field in dataclasses.fields(args) if field.init]
        bound = [name for name in names if not (name.startswith(_FREE_PREFIXES) or name.endswith(_FREE_SUFFIXES))]
        self.settings = json.loads(json.dumps({name: values[name] for name in bound}, default=str))
        identity = self.settings | {f"{name} data": value for name, value in fingerprints.items()}
        self.repository = open_repository(args) if args.push_to_hub else None
        self._on_main(lambda: self._claim(identity | {"processes": args.world_size}))
        transformers_logging.set_verbosity(args.get_process_log_level())
        transformers_logging.disable_progress_bar()
        if args.use_cpu:
            set_threads(args.cpu_threads)
            keep_freed_memory()
        set_seed(args.seed)

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, *exception: object) -> None:
        self._lock.release()

    def _on_main(self, action: Callable[[], Any]) -> None:
        """Do `action` once, and let every process wait for it and share its refusal."""
        refusals = []
        try:
            if self.is_main:
                action()
        except InputError as error:
            refusals.append(str(error))
        for message in gather_object(refusals):
            raise InputError(message)

    def _claim(self, identity: dict[str, Any]) -> None:
        record, remedy = self.folder / "run.json", "Choose another --output_dir, or remove this one to start again."
        if self.folder.is_file():
            raise InputError(f"{self.folder} is a file. Choose a folder as --output_dir.")
        if not record.exists() and set(self.folder.glob("*")) - {Path(self._lock.lock_file), partial_path(record)}:
            raise InputError(f"{self.folder} already holds other files. {remedy}")
        try:
            self._lock.acquire()
        except Timeout as error:
            raise InputError(f"{self.folder} is in use by a run that is still going.") from error
        # Until a checkpoint is saved there is nothing to lose, and a mistake in the settings can be put right.
        if not (any(self.folder.glob("stages/*/checkpoint-*")) or (self.folder / "model").exists()):
            return write_json(record, identity)
        earlier = json.loads(record.read_text(encoding="utf-8"))
        changes = [
            name if name.endswith(" data") else f"{name} ({earlier[name]}, now {identity[name]})"
            for name in sorted(earlier.keys() | identity.keys())
            if earlier.get(name) != identity.get(name) and (name.endswith(" data") or name in earlier.keys() & identity)
        ]
        if changes:
            self._lock.release()
            raise InputError(f"{self.folder} holds another run, which differs in: {', '.join(changes)}. {remedy}")
        return None

    def say(self, text: str) -> None:
        if self.is_main:
            print(text, flush=True)

    def stage(
        self,
        name: str,
        model: Model,
        make_trainer: Callable[[Model, Any], StageTrainer],
        **settings: Any,
    ) -> Model:
        """Train `model`, or resume doing so, and return the stage's best checkpoint.

        `settings` replace the run's for this stage; with no epochs the stage is skipped. `model` is used up.
        """
        args: Any = copy.copy(self.args)
        folder = self.folder / "stages" / name
        vars(args).update(settings, output_dir=str(folder), push_to_hub=False)
        if not args.num_train_epochs:
            return model
        done = folder / "done.json"
        if not any(gather_object([done.exists()])):
            self.say(f"\n== Stage: {name}")
            set_seed(args.seed)
            trainer = make_trainer(model, args)
            if self.repository:
                trainer.add_callback(PushCheckpoints(self.repository))
            latest = checkpoints(folder)[-1:]
            trainer.train(resume_from_checkpoint=str(latest[0]) if latest else None)
            summary = {"best": trainer.best_checkpoint().name, "history": trainer.state.log_history}
            self._on_main(lambda: write_json(done, summary))
            trainer.accelerator.free_memory()
        self.stages[name] = json.loads(done.read_text(encoding="utf-8"))
        model.to("meta")  # Frees the weights, whoever still holds the model.
        return type(model).from_pretrained(folder / self.stages[name]["best"]).to(self.args.device)

    def score(self, predict: Predict, dialogs: Sequence[Dialog], name: str) -> tuple[list[Dialog], dict[str, float]]:
        """Predictions for `dialogs`, and their scores."""

        def with_progress(share: Sequence[Dialog]) -> Iterable[Dialog]:
            return tqdm(
                predict(share), name, len(share), unit="dialog", disable=self.args.disable_tqdm or not self.is_main
            )

        predictions = spread(self.args, with_progress, dialogs)
        return predictions, score_dialogs(predictions, dialogs)

    def earlier_results(self) -> dict[str, Any] | None:
        """The results of this run if it has finished before. An upload that failed then is tried again."""
        file = self.folder / "results.json"
        if not any(gather_object([file.exists()])):
            return None
        self.say(f"{self.folder} holds this run, finished.")
        self._publish()
        return dict(json.loads(file.read_text(encoding="utf-8")))

    def finish(
        self, model: PortableModel, processor: Any, predictions: Sequence[Dialog], results: dict[str, Any]
    ) -> dict[str, Any]:
        """Export the model with its card, write predictions and results, and upload the model if asked to."""
        results = results | {"minutes": round((time.monotonic() - self._started) / 60, 1)}

        def export() -> None:
            folder = self.folder / "model"
            discard(folder)
            if self.args.merge_adapters:
                merge_lora(model)
            model.save_pretrained(partial_path(folder))
            processor.save_pretrained(partial_path(folder))
            write_card(partial_path(folder), model, self.args, self.stages, results)
            commit(partial_path(folder), folder)
            if predictions:
                write_dialogs(predictions, self.folder / "predictions.jsonl", overwrite=True)
            write_json(self.folder / "results.json", results)

        self._on_main(export)
        self._publish()
        return results

    def _publish(self) -> None:
        if repository := self.repository:
            self._on_main(lambda: self.say(f"Uploaded to {push(self.folder / 'model', repository)}"))
