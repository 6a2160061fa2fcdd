"""`woe tune`."""

import sys
from contextlib import redirect_stdout

from woe_lib.flows.cli.common import SpecArgument, StoreOption, WorkersOption
from woe_lib.text import printable


def tune(spec: SpecArgument, store: StoreOption = None, workers: WorkersOption = None) -> None:
    """Find and confirm the smallest sampling budget that passes."""
    from woe_lib.flows.cli.tune_summary import describe
    from woe_lib.flows.local import local_runner
    from woe_lib.flows.tune_flow import tune_spec
    from woe_lib.spec.file import read_spec
    from woe_lib.store.layout import Store

    source, opened = read_spec(spec), Store.open(store)
    with redirect_stdout(sys.stderr), local_runner(workers) as (runner, progress):
        results = tune_spec(source, opened, runner, progress)
    print(printable("\n\n".join("\n".join(describe(tuned)) for tuned in results)))
