"""One module per model file format."""
