"""The arithmetic behind the fast engines. Imported on demand: it needs numba."""
