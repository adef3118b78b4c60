"""Buffers of floating-point numbers, in the ranges where arithmetic differs."""

from case import ONES, Case, repeated

# The widths of a number and of its fraction.
FORMATS = {
    "e4m3": (8, 3),
    "e5m2": (8, 2),
    "f16": (16, 10),
    "bf16": (16, 7),
    "tf32": (32, 23),
    "f32": (32, 23),
    "f64": (64, 52),
}
RANGES = ("plain", "wide", "subnormal", "small", "large", "largest", "sparse", "special", "full", "any")


def numbers(case: Case, size: int, element: str, kind: str) -> int:
    """Adds a buffer of one of `RANGES`. The squares of small and large numbers are near the format's limits."""
    if element not in FORMATS or kind == "any":
        return case.buffer(size)
    bits, fraction = FORMATS[element]
    width = bits - 1 - fraction
    top, free = 2**width - 1, 3 if width > 5 else 1
    # The exponent's bits that are set, and those that are random.
    fixed, varying = {
        "wide": (top >> 1 & ~15, top >> 1 & 15),
        "subnormal": (0, 1),
        "small": (top >> 2 & ~7, top >> 2 & 7),
        "large": ((top + 1 >> 1 | top >> 2) & ~free, free),
        "largest": (top - 3, 2),
    }.get(kind, (top >> 1 & ~3, 3))
    keep = repeated(1 << bits - 1 | varying << fraction | 2**fraction - 1, bits)
    force = repeated(fixed << fraction, bits)
    if kind == "full":
        # Just below 2, so that a sum of products carries as far as it can.
        keep, force = repeated(1, bits), repeated((top >> 1) << fraction | 2**fraction - 2, bits)
    if kind == "sparse":
        zeros = sum(2 ** (bits - 1) - 1 << shift for shift in range(0, 64, bits) if case.rng.random() < 0.6)
        keep, force = keep & (ONES ^ zeros), force & (ONES ^ zeros)
    patches = []
    if kind == "special":
        infinity = top << fraction
        for _ in range(min(24, size // 16)):
            value = case.rng.choice([0, 1, infinity - 1, infinity, infinity, infinity + 1, 2 ** (bits - 1) - 1])
            value |= case.rng.getrandbits(1) << bits - 1
            patches.append((case.rng.randrange(0, size, bits // 8), value.to_bytes(bits // 8, "little").hex()))
    return case.buffer(size, keep, force, patches)
