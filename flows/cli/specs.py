"""`woe init` and `woe schema`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from woe_lib.errors import InputError
from woe_lib.flows.cli.common import StoreOption, say


def init(
    data: Annotated[Path, typer.Argument(metavar="DATA", help="The training data.")],
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A model file. Default: train a forest.")
    ] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that is predicted.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the spec.")] = Path(
        "audit.yaml"
    ),
    store: StoreOption = None,
) -> None:
    """Write a commented spec for a data file."""
    from woe_lib.data.columns.inputs import Inputs
    from woe_lib.models.loading import load
    from woe_lib.starter import starter_spec

    if out.exists():
        raise InputError(f"{out} already exists. Move it, or name another file with --out.")
    folder = out.absolute().parent
    if not folder.is_dir():
        raise InputError(f"--out names the folder {folder}, which does not exist. Create it.")
    if model and not model.exists():
        raise InputError(f"--model names {model}, which does not exist. Check the path.")
    loaded = load(model, folder).model if model else None
    text = starter_spec(
        data,
        folder,
        model_path=model,
        inputs=loaded.inputs if loaded else Inputs(),
        target=target,
        fast=loaded is None or bool(loaded.trees() or loaded.linear()),
    )
    out.write_text(text, encoding="utf-8")
    say("Wrote a spec. Read it over, then run it with `woe audit`:")
    print(out)


def schema(store: StoreOption = None) -> None:
    """Print the JSON Schema of a spec, for editors and linters."""
    from woe_lib.spec.audit import Spec

    print(json.dumps(Spec.model_json_schema(), indent=2))
