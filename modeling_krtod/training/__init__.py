"""Trainers, their settings, and the runs that the recipes start."""

from .arguments import RecipeArguments
from .jsa_arguments import JSAArguments
from .jsa_trainer import JSATrainer
from .recipe import main
from .rescorer_trainer import RescorerTrainer
from .retriever_trainer import RetrieverTrainer
from .sampler import Draw, MISSampler, PseudoLabelSampler, Sampler, UnlabelledTurn

__all__ = [
    "Draw",
    "JSAArguments",
    "JSATrainer",
    "MISSampler",
    "PseudoLabelSampler",
    "RecipeArguments",
    "RescorerTrainer",
    "RetrieverTrainer",
    "Sampler",
    "UnlabelledTurn",
    "main",
]
