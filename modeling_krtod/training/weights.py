"""Which weights a stage trains: all of a part's, all but its embeddings, or LoRA adapters."""

from collections.abc import Iterable

import torch
from torch import nn

from ..pretrained import PortableModel
from .arguments import RecipeArguments

__all__ = ["merge_lora", "prepare_weights", "share_frozen_weights"]


def _parts(model: nn.Module) -> list[PortableModel]:
    return [module for module in model.modules() if isinstance(module, PortableModel) and module.backbones()]


def prepare_weights(model: PortableModel, trained: Iterable[nn.Module], args: RecipeArguments) -> None:
    """Freeze all of `model` but the `trained` parts, and set those up as `args` say."""
    model.requires_grad_(False)
    for part in (part for module in trained for part in _parts(module.requires_grad_(True))):
        if args.lora_rank and not part.config.lora_rank:
            part.add_lora(args.lora_rank)
        for backbone in part.backbones():
            if part.config.lora_rank:
                for name, weight in backbone.named_parameters():
                    weight.requires_grad_("lora_" in name)
            # Tokens that were added have no pretrained embedding to keep.
            learns_tokens = getattr(backbone.config, "has_added_tokens", False)
            for table in filter(None, (backbone.get_input_embeddings(), backbone.get_output_embeddings())):
                table.requires_grad_(learns_tokens or not (args.freeze_embeddings or part.config.lora_rank))
        for module in part.modules():
            if isinstance(module, nn.Dropout):
                module.p = args.dropout
            for name in ("dropout", "attention_dropout"):
                if isinstance(getattr(module, name, None), float):
                    setattr(module, name, args.dropout)


def share_frozen_weights(first: nn.Module, second: nn.Module) -> None:
    """Keep one copy in memory of each frozen weight that the two have in common."""
    for weight, twin in zip(first.parameters(), second.parameters(), strict=True):
        if not (weight.requires_grad or twin.requires_grad) and torch.equal(weight, twin):
            twin.data = weight.data


def merge_lora(model: PortableModel) -> None:
    """Fold the adapters into the weights, which leaves an ordinary model."""
    for part in _parts(model):
        for name, module in list(part.named_modules()):
            if hasattr(module, "base_layer"):
                module.base_layer.weight.data = module.base_layer.weight.data.clone()  # It may be shared.
                module.merge()
                part.set_submodule(name, module.base_layer)
        part.config.lora_rank = 0
