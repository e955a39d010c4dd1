"""Preparing dialogs for training."""

from .derive import derive_facts
from .shared_kb import with_kb

__all__ = ["derive_facts", "with_kb"]
