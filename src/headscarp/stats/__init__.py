"""Natural breaks, bivariate weights and factor screening."""
