"""What every package stands on: errors, the clock, kernels, limits, progress and tables."""
