"""Following printed advice word for word, as a user would in an editor."""

import json
import re

from ruamel.yaml import YAML

# The line is in backticks in a finding, and on a line of its own in what `woe tune` prints.
_STEP = re.compile(
    r'Under `([\w.]+)`, (?:add|replace all of "(.*?)" with)(?::\n +(.*)$| `(.*?)`\.)', re.MULTILINE
)
_SET = re.compile(r"Set `(\w+)` to (\d+)|Set `(\w+): (\w+)`")


def paste(project, advice, file="audit.yaml"):
    """Edit the spec's file, and return the entries pasted. What is replaced must be there."""
    yaml, path, pasted = YAML(typ="safe"), project.folder / file, {}
    spec = yaml.load(path.read_text())
    for section, replaced, line, quoted in _STEP.findall(advice):
        entries = spec
        for key in section.split("."):
            entries = entries.setdefault(key, {})
        ((key, value),) = yaml.load(line or quoted).items()
        assert (key in entries) == bool(replaced), f"{section}.{key}"
        assert replaced in ("", key)
        entries[key] = pasted[key] = value
    for found in _SET.findall(advice):
        key, value = filter(None, found)
        spec[key] = pasted[key] = yaml.load(value)
    assert pasted, f"Nothing to paste in: {advice}"
    path.write_text(json.dumps(spec))
    return pasted


def audit_again(project, file="audit.yaml"):
    ran = project.woe("audit", file, "--no-prefect", "--workers", 1, "--json")
    assert ran.code == 0, ran.err
    return json.loads(ran.out)


def statuses(audit):
    """By explainer and hypothesis, the status of its result, which is its first finding."""
    found = [each for each in reversed(audit["findings"]) if each["hypothesis"]]
    codes = ("stability", "robustness", "alignment", "explainer_agreement", "issued_reasons")
    return {(f["explainer"], f["hypothesis"]): f["status"] for f in found if f["code"] in codes}
