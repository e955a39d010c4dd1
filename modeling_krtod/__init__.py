"""Knowledge-retrieval dialog (JSA-KRTOD) and spoken dialog state tracking (D3ST) on transformers."""

from .errors import InputError
from .knowledge import Fact, KnowledgeBase

__all__ = ["Fact", "InputError", "KnowledgeBase"]
