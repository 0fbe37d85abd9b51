"""Mapping units other than cells, and the aggregation of layers into them."""
