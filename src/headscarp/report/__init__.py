"""The page and the figures. This package draws results and computes none."""
