"""Kill audits at random moments, and check after each that the store has lost nothing.

.venv/bin/python benchmarks/kills.py [KILLS]
"""

import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from commands import measure, start, write_spec

import woe_lib

EXPLAINERS = {
    "lime": {"method": "lime", "samples": 1000},
    "shap": {"method": "kernel_shap", "samples": 200},
}
STAGES = ("validate", "train", "check", "plan", "explain", "extract", "aggregate")
# Sums of hashes, so that the order of lines does not matter.
CONTENT = """
    select audit_id, list(total order by part) from (
        select audit_id, 1 as part, sum(hash(explainer, row_id, run, feature, value)) as total
        from attributions group by all
        union all select audit_id, 2, sum(hash(explainer, row_id, run, features))
        from selections group by all
        union all select audit_id, 3, sum(hash(explainer, row_id, woe, verdict))
        from evidence group by all
    ) group by all
"""


def contents(store: Path) -> dict[str, Any]:
    """Each audit in the views, which must be the completed ones."""
    with woe_lib.connect(store) as connection:
        found = dict(connection.sql(CONTENT).fetchall())
        statuses = dict(connection.sql("select audit_id, status from audits").fetchall())
    assert "running" not in statuses.values()
    assert found.keys() == {key for key, status in statuses.items() if status == "completed"}
    return found


def main(kills: int) -> None:
    rng, reached = random.Random(0), Counter[str]()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        audit = ("audit", write_spec(folder / "new", 100, explainers=EXPLAINERS), "--no-prefect")
        seconds = measure(*audit, "--store", folder / "clean").seconds
        (expected,) = contents(folder / "clean").values()
        older = write_spec(folder / "old", 20, seed=1, explainers=EXPLAINERS)
        measure("audit", older, "--no-prefect", "--store", folder / "start")
        earlier = contents(folder / "start")
        while reached.total() < kills:
            store = shutil.copytree(folder / "start", Path(tempfile.mkdtemp(dir=folder), "store"))
            before, process = set(store.glob("cache/*")), start(*audit, "--store", store)
            try:
                process.wait(rng.uniform(0, seconds))
            except subprocess.TimeoutExpired:
                process.kill()
            if process.wait() == 0:
                continue
            made = {path.name.split("-")[0] for path in set(store.glob("cache/*")) - before}
            last = next((stage for stage in reversed(STAGES) if stage in made), "nothing")
            reached[f"after {last}"] += 1
            assert earlier.items() <= contents(store).items()
            measure(*audit, "--store", store)
            found = contents(store)
            assert earlier.items() <= found.items() and len(found) > 1
            assert all(each == expected for key, each in found.items() if key not in earlier)
    print(f"{kills} kills lost nothing, and every rerun was identical: {dict(reached)}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 30)
