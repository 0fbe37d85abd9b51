"""Terrain factors: arrays in, arrays out."""
