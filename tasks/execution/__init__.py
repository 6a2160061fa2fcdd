"""Executes the work of tasks, in a pool of processes or on a Dask cluster."""
