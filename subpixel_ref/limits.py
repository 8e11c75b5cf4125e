"""The largest inputs accepted. Anything past these is refused before work or allocation starts."""

MAX_PIXELS = 8192 * 8192  # in one plane, read or produced
MAX_SAMPLES = 4 * MAX_PIXELS  # read at once or in one burst, over all planes and channels
MAX_PLANES = 100_000  # asked of one file
MAX_KERNEL_SIDE = 31
MAX_SWEEPS = 100_000
MAX_CHAIN_SWEEPS = 1_000_000  # warm-up and draws together; the stream has room for 2²⁰
MAX_CHAINS = 1000
MAX_DRAWS = 10_000_000  # over all chains
MAX_SCALE = 16
MAX_FRAMES = 1000
MAX_JSON_BYTES = 2**31
