"""Preparing dialogs for training."""

from .derive import derive_facts

__all__ = ["derive_facts"]
