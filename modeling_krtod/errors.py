"""The error that users can put right themselves."""

__all__ = ["InputError"]


class InputError(ValueError):
    """Bad data or settings. The message says where, what is wrong and what to do; commands print it alone."""
