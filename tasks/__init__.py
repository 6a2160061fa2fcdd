"""Runs stages as tasks, with Prefect or without. The stages are in `woe_lib.audit.stages`."""
