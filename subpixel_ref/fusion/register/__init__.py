"""What must be known before the solve: motion, exposure, noise and faults. See `survey`."""
