"""Reproduces section 5 of Conti et al. (arXiv:2609.00090) with ordinary audits."""
