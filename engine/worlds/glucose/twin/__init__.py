"""A twin of a person who is in no table: the kernel's patient, fitted to their log."""

from otherwise.engine.worlds.glucose.twin.fitted import Twin, fit_twin

__all__ = ["Twin", "fit_twin"]
