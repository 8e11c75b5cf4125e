"""What both tools and the paper's estimates share: robust statistics, optics and bursts."""
