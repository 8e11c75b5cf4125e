"""The stages of Algorithm 1 (GJ97 §3.1.1), by what each does. Results and files hold the numbers."""

WHOLE_PIXELS = 1  # anneals in Ω1
SPLIT_PIXELS = 2  # anneals in Ω2
CONVERSION = 3  # from Ω2 to Ω
VERTICES = 4  # anneals in Ω, on one route
