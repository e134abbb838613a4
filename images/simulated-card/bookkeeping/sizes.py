"""The sizes, in elements, that tell bookkeeping from heavy work."""

SMALL = 1 << 14
"""Always computed. It is less than one row of a model's logits, which are nearly always zero."""
ROW = 1 << 19
"""More than one row of any model's logits. A server may fill or copy that many to mask them."""
LARGE = 1 << 26
"""Never computed. Between SMALL and this, work is left out where it would only read zeros."""
