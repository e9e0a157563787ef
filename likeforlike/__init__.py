"""The score got worse: did the population change, or did the model break?"""

from importlib import import_module
from typing import TYPE_CHECKING

from likeforlike.errors import DataError, Error, SettingsError, SystemFault

if TYPE_CHECKING:
    from likeforlike.api import Diagnosis, compare, diagnose

__all__ = ["DataError", "Diagnosis", "Error", "SettingsError", "SystemFault", "compare", "diagnose"]


def __getattr__(name: str) -> object:
    # Imported on first use, so that `--help` does not wait for DuckDB and LightGBM.
    if name in __all__:
        return getattr(import_module("likeforlike.api"), name)
    raise AttributeError(name)
