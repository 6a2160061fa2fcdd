"""Telling which library versions saved a model."""

from collections.abc import Iterable
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from warnings import WarningMessage

from woe_lib.checks.models import SavedVersion


def mismatches(caught: Iterable[WarningMessage], path: Path | None = None) -> list[SavedVersion]:
    """From the warnings that loading raised, and from what an MLflow folder at `path` records."""
    found = {}
    for warning in caught:
        if saved := getattr(warning.message, "original_sklearn_version", None):
            found["scikit-learn"] = SavedVersion("scikit-learn", saved, version("scikit-learn"))
    if path is not None and path.is_dir():
        from woe_lib.models.formats.mlflow import library_versions

        for library, saved in library_versions(path).items():
            if (installed := _installed(library)) not in (None, saved):
                found[library] = SavedVersion(library, saved, str(installed))
    return list(found.values())


def _installed(library: str) -> str | None:
    for distribution in (library, f"{library}-cpu"):
        try:
            return version(distribution)
        except PackageNotFoundError:
            continue
    return None
