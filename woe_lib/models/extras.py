"""Tells the user how to install an optional library that is missing."""

from collections.abc import Iterator
from contextlib import contextmanager

from woe_lib.errors import InputError
from woe_lib.models.libraries import library_with


@contextmanager
def needing_libraries(subject: str, *, to_run: bool = False) -> Iterator[None]:
    """Turns a failed import into an InputError that says how to supply the module.

    `to_run` says that the module is the model's own, which another Python can supply too.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        if library := library_with(module):
            extra, packages = library.extra, library.install
            ours = f", or install woe-audit with its `{extra}` extra" if extra else ""
            fix = f"Run `pip install {packages}`{ours}."
        else:
            fix = "Install it in the version that saved the model, or put its file beside the spec."
        if to_run:
            fix += (
                " Or run the model in a Python that has it: name that, or a requirements file, "
                "under `model.environment`, or with `--environment` in `woe init`."
            )
        raise InputError(f"{subject} needs {error.name}, which is not installed. {fix}") from error
