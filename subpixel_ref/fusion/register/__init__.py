"""What must be known before the solve: shifts, exposures, outliers and noise. See `survey`."""
