"""Holds the arithmetic of the fast engines. It needs numba, so it is imported on demand."""
