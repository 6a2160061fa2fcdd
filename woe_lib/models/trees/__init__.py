"""Tree ensembles of several libraries, read into one set of arrays."""
