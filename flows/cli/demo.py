"""Writes the files that `woe demo` audits."""

from importlib.resources import files
from pathlib import Path

import pandas as pd

from woe_lib.store.files import replacing


def write_demo(folder: Path) -> Path:
    """Writes the demo's spec and data into `folder`, and returns the spec's path."""
    from sklearn.datasets import load_breast_cancer

    bundled = load_breast_cancer()
    table = pd.DataFrame(bundled.data, columns=bundled.feature_names)
    folder.mkdir(exist_ok=True)
    with replacing(folder / "breast_cancer.csv") as draft:
        table.assign(diagnosis=bundled.target_names[bundled.target]).to_csv(draft, index=False)
    with replacing(folder / "demo.yaml") as draft:
        draft.write_bytes((files("woe_lib.flows.cli") / "demo.yaml").read_bytes())
    return folder / "demo.yaml"
