import json
import unicodedata

import jsonschema
import pytest

from woe_lib import InputError
from woe_lib.spec.file import read_spec

SMALLEST = "name: crédit\ndata: {training: a.csv, target: y}\nmodel: {train: linear}\n"


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "audit.yaml").write_bytes(text.encode(encoding))
    return read_spec(tmp_path / "audit.yaml").spec


def test_the_defaults(tmp_path):
    spec = read(tmp_path, SMALLEST)
    assert (spec.row_count, spec.runs, spec.seed, spec.output) == (50, 50, 0, "predicted")
    assert {name: each.method for name, each in spec.explainers.items()} == {
        "lime": "lime",
        "shap": "kernel_shap",
    }
    assert (spec.hypotheses["stability"].reference, spec.hypotheses["stability"].tau) == (
        "mean",
        0.8,
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (SMALLEST.replace("\n", "\r\n"), "utf-8-sig"),
        (SMALLEST, "utf-16"),
        (SMALLEST, "cp1252"),
        (unicodedata.normalize("NFD", SMALLEST), "utf-8"),
        (SMALLEST + "runs: '50'\nhypotheses:\n", "utf-8"),
    ],
)
def test_other_ways_of_saving_it_give_the_same_spec(tmp_path, text, encoding):
    assert read(tmp_path, text, encoding) == read(tmp_path, SMALLEST)


@pytest.mark.parametrize("label", ["Yes", "no", "off", "2026-01-05"])
def test_a_label_stays_text(tmp_path, label):
    assert read(tmp_path, f"{SMALLEST}output: {label}").output == label


BOMB = "a: &a [1,1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 10)}]\n"
    for old, new in zip("abcdefg", "bcdefgh", strict=True)
)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ("runs: 5\nruns: 6", "line 5"),
        ("runs: fifty", "a number from 1 to 10,000"),
        ("\trows: 5", "Indent with spaces"),
        ("rows:\N{NO-BREAK SPACE}5\nruns: 5", "no-break spaces"),
        ("rows: true", "whole number"),
        ("explainers: {a: {method: lim}}", 'Did you mean "lime"?'),
        (
            "explainers: {a: {method: lime, background: 5}}",
            'explainers.a has an unknown key "background"',
        ),
        ("timezone: Europe/Berln", 'Did you mean "Europe/Berlin"?'),
        ("notify: {webhook_env: 'a b'}", "notify.webhook_env"),
        ("#" * 1_000_000, "The limit is 1,000,000"),
        (BOMB, "aliases"),
    ],
    ids=lambda given: given[:20],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, more, words):
    with pytest.raises(InputError, match=r"^audit\.yaml: ") as refusal:
        read(tmp_path, SMALLEST + more)
    assert words in str(refusal.value)


def test_the_json_schema_accepts_a_spec_and_catches_a_typo(project):
    schema = json.loads(project.woe("schema").out)
    spec = json.loads((project.folder / project.spec(rows="all")).read_text())
    jsonschema.validate(spec, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(spec | {"row": 5}, schema)
