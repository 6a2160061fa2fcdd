"""`woe tune`."""

from woe_lib.flows.cli.common import SpecArgument, StoreOption, WorkersOption
from woe_lib.text import printable


def tune(spec: SpecArgument, store: StoreOption = None, workers: WorkersOption = None) -> None:
    """Find and confirm the smallest sampling budget that passes."""
    from woe_lib.flows.cli.launch import launch_flow
    from woe_lib.flows.cli.tune_summary import describe
    from woe_lib.flows.tune_flow import tune
    from woe_lib.store.layout import Store

    opened = Store.open(store)
    results = launch_flow(tune, opened, workers, spec, opened.root)
    print(printable("\n\n".join("\n".join(describe(tuned)) for tuned in results)))
