"""Prediction over the whole area, zones, and where a map can be trusted."""
