"""The specs and commands in the pages on where production lives are ones that we take."""

import re
import shlex
from pathlib import Path

import pytest
import typer
from ruamel.yaml import YAML

from woe_lib.flows.cli.app import app
from woe_lib.spec.audit import Spec

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("remote.md", ["declines", "served-loans"]),
        ("data.md", ["declines"]),
    ],
)
def test_every_spec_is_valid(page, names):
    blocks = re.findall(r"^```yaml\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)
    assert [Spec.parse(YAML(typ="safe").load(block), page).name for block in blocks] == names


def test_every_init_command_is_understood():
    init = typer.main.get_command(app).commands["init"]
    lines = re.findall(r"^woe init (.*)$", (DOCS / "data.md").read_text("utf-8"), re.M)
    models = [init.make_context("init", shlex.split(line)).params["model"] for line in lines]
    assert models == ["model.joblib", "s3://risk/models/v7.joblib"]
