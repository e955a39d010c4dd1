"""Uploads to the Hub. Only a model's own files go: never dialogs, predictions, latents or optimizer state."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import HfApi, get_token
from transformers import TrainerCallback

from ..errors import InputError

__all__ = ["PushCheckpoints", "Repository", "create_repository", "open_repository", "push"]

logger = logging.getLogger(__name__)

_MODEL_FILES = (
    "README.md",
    "curves.svg",
    "*.py",
    "*config.json",
    "*.safetensors",
    "*.safetensors.index.json",
    "*tokenizer.json",
    "*chat_template.jinja",
)


class Repository(NamedTuple):
    api: HfApi
    id: str


def create_repository(repo_id: str, private: bool = True, token: str | None = None) -> Repository:
    """Create the repository, or check that it exists and may be written to."""
    if not (token := token or get_token()):
        raise InputError("Uploading needs a Hub token with write access. Run `hf auth login`, or set HF_TOKEN.")
    api = HfApi(token=token)
    try:
        return Repository(api, api.create_repo(repo_id, private=private, exist_ok=True).repo_id)
    except Exception as error:
        raise InputError(f"The Hub repository {repo_id} cannot be created or opened: {error}") from error


def open_repository(args: Any) -> Repository:
    name = args.hub_model_id or Path(args.output_dir).absolute().name
    return create_repository(name, args.hub_private_repo is not False, args.hub_token)


def push(folder: Path, repository: Repository, message: str = "Upload the model") -> str:
    """Upload a model or checkpoint folder, and return the repository's address."""
    try:
        repository.api.upload_folder(
            repo_id=repository.id, folder_path=folder, allow_patterns=list(_MODEL_FILES), commit_message=message
        )
    except Exception as error:
        raise InputError(
            f"The upload failed: {error}\nNothing is lost. Try again with `krtod push {folder} {repository.id}`."
        ) from error
    return f"{repository.api.endpoint}/{repository.id}"


class PushCheckpoints(TrainerCallback):
    """Uploads each checkpoint's model as a commit. Training goes on if an upload fails."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository

    def on_save(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if state.is_world_process_zero and args.hub_strategy != "end":
            folder = Path(args.output_dir, f"checkpoint-{state.global_step}")
            try:
                push(folder, self.repository, f"Stage {folder.parent.name}, step {state.global_step}")
            except InputError as error:
                logger.warning(error)
