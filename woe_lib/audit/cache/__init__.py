"""How stages are cached: their keys, and the tiles that hold an explainer's runs."""
