"""Imports the user's code from a spec's folder, reading the source anew each time."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from importlib import import_module, invalidate_caches
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from woe_lib.errors import InputError, suggest

_lock = threading.RLock()


def import_object(reference: str, folder: Path) -> Any:
    """Returns the object that `module:name` names. The module is in `folder`, or else installed."""
    module_name, _, name = reference.partition(":")
    parts = [*module_name.split("."), *name.split(".")]
    if not all(part.isidentifier() for part in parts) or module_name.endswith(".py"):
        raise InputError(
            f'"{reference}" is not of the form module:name. For `predict` in scoring.py, write '
            "scoring:predict."
        )
    with importable(folder):
        _finder.claim(parts[0])
        try:
            module = import_module(module_name)
        except (Exception, SystemExit) as error:
            absent = error.name if isinstance(error, ModuleNotFoundError) else None
            if absent and f"{module_name}.".startswith(f"{absent}."):
                raise InputError(
                    f'"{reference}" names the module {module_name}, which is neither in {folder} '
                    "nor installed. Put its file beside the spec."
                ) from None
            raise InputError(
                f'"{reference}" failed on import ({type(error).__name__}: {error}). '
                f"Check that `import {module_name}` works in {folder}."
            ) from error
    try:
        return reduce(getattr, name.split("."), module)
    except AttributeError:
        public = [known for known in vars(module) if not known.startswith("_")]
        raise InputError(
            f'"{reference}" names "{name}", which {module_name} does not have. '
            + suggest(name, public)
        ) from None


@contextmanager
def importable(folder: Path) -> Iterator[None]:
    """Makes imports look in `folder` first, and unloads the modules found in the last folder.

    The folder stays importable afterwards, for code that imports its helpers when it is called.
    """
    with _lock:
        _finder.switch(folder.resolve())
        _finder.first = True
        try:
            yield
        finally:
            _finder.first = False


class _SourceOnly(SourceFileLoader):
    """Ignores cached bytecode, since a quick edit can keep a file's time stamp and size."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _FolderFinder:
    """Finds modules in one folder at a time, and remembers which it has handed out."""

    def __init__(self) -> None:
        self.first = False
        self._folder = ""
        self._found: set[str] = set()

    def switch(self, folder: Path) -> None:
        for name in list(sys.modules):
            if name.partition(".")[0] in self._found:
                del sys.modules[name]
        self._folder, self._found = str(folder), set()
        invalidate_caches()
        if self not in sys.meta_path:
            sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def claim(self, top: str) -> None:
        """Unloads the folder's module `top`. Raises InputError if another module has its name."""
        own, held = PathFinder.find_spec(top, [self._folder]), sys.modules.get(top)
        if held is None or own is None or own.origin is None or top == __package__:
            return
        if Path(getattr(held, "__file__", None) or "").resolve() != Path(own.origin).resolve():
            raise InputError(f"{own.origin} has the name of a module that is in use. Rename it.")
        self._found.add(top)
        self.switch(Path(self._folder))

    def find_spec(
        self, name: str, path: Any = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        top = name.partition(".")[0]
        if path is not None and top not in self._found:
            return None
        spec = PathFinder.find_spec(name, path or [self._folder])
        if spec is None:
            return None
        # A plain folder called `lightgbm` must not hide the library, nor a file a later import.
        if path is None and not (self.first and spec.loader) and PathFinder.find_spec(name):
            return None
        if isinstance(spec.loader, SourceFileLoader):
            spec.loader = _SourceOnly(name, spec.loader.path)
        if spec.loader is None:
            spec.submodule_search_locations = list(spec.submodule_search_locations or ())
        self._found.add(top)
        return spec


_finder = _FolderFinder()
