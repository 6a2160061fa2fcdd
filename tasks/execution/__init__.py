"""Who does the work of a task: a pool of processes, or a Dask cluster."""
