"""The cheapest audit there is: a few imported runs, with no model."""

import json

import numpy as np
import pandas as pd

from support.project import LOCAL, Project

STABLE = {"stability": {"top_k": 1}}
# `income` always comes first, so each of these fails.
FAILING = {
    name: {"reference": ["income"], "match": "excludes", "top_k": 1} for name in ("fair", "legal")
}


class Logged(Project):
    def spec(self, seed=0, **changes):
        """Each `seed` has other attributions."""
        values = np.random.default_rng(seed).normal([9, 3, 1], size=(3 * 30, 3))
        runs = pd.DataFrame(values, columns=["income", "debt", "age"])
        self.save(runs.assign(row_id=runs.index // 30, run=runs.index % 30), f"runs-{seed}.csv")
        explainers = {"vendor": {"method": "imported", "path": f"runs-{seed}.csv"}}
        spec = {"name": "loans", "explainers": explainers, "hypotheses": STABLE} | changes
        (self.folder / "audit.yaml").write_text(json.dumps(spec))
        return "audit.yaml"

    def attempt(self, *options, **changes):
        return self.woe("audit", self.spec(**changes), *LOCAL, "--json", *options)

    def sign(self, audit_id, decision="approve", *options):
        said = ("--by", "Validator", "--decision", decision, "--note", "Reviewed.")
        return self.woe("sign", audit_id, *said, *options)


def flip(file, at=None):
    content = bytearray(file.read_bytes())
    content[len(content) // 4 if at is None else at] ^= 1
    file.write_bytes(content)
