"""The sizes, in elements, that tell bookkeeping from heavy work."""

SMALL = 1 << 19
"""Always computed. It is more than one row of any model's logits."""
LARGE = 1 << 26
"""Never computed. Between the two, work is left out where it would only read zeros."""
