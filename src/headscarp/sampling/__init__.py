"""Ways to choose negative samples. `contract` says what a sampler is."""
