"""This analysis has no finding of its own. A faulty letter fails the hypothesis that it breaks."""
