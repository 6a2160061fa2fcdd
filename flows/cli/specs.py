"""Defines `woe init` and `woe schema`."""

import json
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from woe_lib.errors import InputError
from woe_lib.flows.cli.common import StoreOption, say


def _option(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


def init(
    data: Annotated[
        str,
        typer.Argument(
            metavar="DATA",
            help="The training data: a path, a bucket's address or, with --database-env, a query.",
        ),
    ],
    model: Annotated[
        str | None,
        _option(
            "FILE", "A model file, its address, or an endpoint's URL. Default: train a forest."
        ),
    ] = None,
    target: Annotated[str | None, _option("COLUMN", "The column that is predicted.")] = None,
    audit: Annotated[
        str | None, _option("DATA", "The scored rows to audit. Default: the training data.")
    ] = None,
    output: Annotated[str | None, _option("CLASS", "The adverse class. Default: a guess.")] = None,
    cutoff: Annotated[
        float | None, _option("SCORE", "The decision is adverse above this prediction.")
    ] = None,
    reasons: Annotated[str | None, _option("FILE", "The sheet of reason codes.")] = None,
    prohibited: Annotated[
        list[str] | None,
        _option("COLUMN", "A column that may be nobody's reason. Repeat it for more."),
    ] = None,
    method: Annotated[
        str | None, _option("NAME", "The method that production uses. Default: an exact one.")
    ] = None,
    weight: Annotated[
        str | None, _option("COLUMN", "The sample weights that the model was fitted with.")
    ] = None,
    refit: Annotated[
        str | None, _option("MODULE:NAME", "Your function that trains the model, for refits.")
    ] = None,
    database_env: Annotated[
        str | None, _option("NAME", "The variable that holds the database's SQLAlchemy URL.")
    ] = None,
    environment: Annotated[
        str | None,
        _option("PATH", "Where the model runs: an environment, a requirements file or `recorded`."),
    ] = None,
    protocol: Annotated[
        str | None, _option("NAME", "What the endpoint speaks: `mlflow` or `open_inference`.")
    ] = None,
    token_env: Annotated[
        str | None, _option("NAME", "The variable that holds the endpoint's token.")
    ] = None,
    out: Annotated[Path, _option("FILE", "Where to write the spec.")] = Path("audit.yaml"),
    store: StoreOption = None,
) -> None:
    """Write a commented spec for your data and model."""
    from woe_lib.spec.data import DataOptions
    from woe_lib.spec.model import RECORDED, ModelOptions
    from woe_lib.starter.model import FOREST, opened
    from woe_lib.starter.spec import Asked, relative, starter_spec

    if out.exists():
        raise InputError(f"{out} already exists. Move it, or name another file with --out.")
    folder = out.absolute().parent
    if not folder.is_dir():
        raise InputError(f"--out names the folder {folder}, which does not exist. Create it.")

    def in_spec(option: str, given: str) -> str:
        if not Path(given).exists():
            raise InputError(f"{option} names {given}, which does not exist. Check the path.")
        return relative(Path(given), folder)

    source = {"database_env": database_env, "query": data} if database_env else data
    training: Any = DataOptions.parse({"training": source}, "DATA").training
    if environment and environment != RECORDED:
        environment = in_spec("--environment", environment)
    keys = {"environment": environment, "protocol": protocol, "token_env": token_env}
    if model and model.startswith(("http://", "https://")):
        keys["url"] = model
    elif model:
        keys["path"] = model if "://" in model else in_spec("--model", model)
    elif any(keys.values()):
        raise InputError("--environment, --protocol and --token-env need a model. Add --model.")
    chosen = opened(ModelOptions.parse(keys, "--model"), folder) if model else nullcontext(FOREST)
    DataOptions.parse({"audit": audit, "reasons": reasons}, "woe init")
    asked = Asked(target, audit, output, cutoff, reasons, prohibited or (), method, weight, refit)
    with chosen as starter:
        text = starter_spec(training, folder, starter, asked)
    out.write_text(text, encoding="utf-8")
    for line in text.splitlines():
        if "# a guess" in line:
            say(line.strip())
    say("Wrote a spec. Read it over, then run it with `woe audit`:")
    print(out)


def schema(store: StoreOption = None) -> None:
    """Print the JSON Schema of a spec, for editors and linters."""
    from woe_lib.spec.audit import Spec

    print(json.dumps(Spec.model_json_schema(), indent=2))
