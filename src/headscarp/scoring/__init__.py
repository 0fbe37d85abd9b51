"""Folds, scores, the comparison of entries, and explanation."""
