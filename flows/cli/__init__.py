"""Defines the `woe` commands. Each imports what it needs as it runs, so that `--help` is quick."""
