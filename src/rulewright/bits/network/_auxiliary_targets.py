"""The formulas that supervise parts of the encoder directly. Gaps in the lists, such as a / 5, are held-out rules."""

# The outputs of the two arithmetic layers.
PRODUCT_TARGETS = ("a * b", "a * a", "b * b", "mulhi(a, b)", "mulhi(a, a)", "mulhi(b, b)")
PERIODIC_TARGETS = (
    *(f"a / {divisor}" for divisor in (6, 7, 9, 10, 11, 12, 13)),
    *(f"a % {divisor}" for divisor in (3, 5, 7, 9, 11, 12, 13)),
    "popcount(a)",
    "parity(a)",
)

# The leading left and right features. They need supervision because the sparse weight updates give almost no gradient
# to a feature that is not already useful. Each mask target is all zeros or all ones.
LEFT_WORD_TARGETS = ("a", "b", "a << 1", "b << 1", "a >> 1", "b >> 1", "a * b", "a * a", "b * b")
LEFT_MASK_TARGETS = ("-(a < b)", "-(a + b < a)", "-(a & 1)", "-(b & 1)", "sar(a, w)", "sar(b, w)")
LEFT_TARGETS = LEFT_WORD_TARGETS + LEFT_MASK_TARGETS
RIGHT_TARGETS = (
    *("a + b", "a - b", "b - a"),
    *("a & b", "a | b", "a ^ b"),
    *("-a", "-b", "a * 3", "b * 3"),
    *("min(a, b)", "max(a, b)"),
)

ALL_TARGETS = PRODUCT_TARGETS + PERIODIC_TARGETS + LEFT_TARGETS + RIGHT_TARGETS
