"""Section 5 of Conti et al. (arXiv:2609.00090), run as ordinary audits."""
