"""Learners, their tuning, and fitted models as plain arrays."""
