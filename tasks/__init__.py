"""The stages of an audit as Prefect tasks. What each does is in `woe_lib.audit`."""
