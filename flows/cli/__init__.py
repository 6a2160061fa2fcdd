"""The commands of `woe`. Each imports what it needs as it runs, so that `--help` is quick."""
