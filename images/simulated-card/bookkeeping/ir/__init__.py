"""Runs a Triton kernel's IR with numpy.

It reads the text that Triton stores beside each compiled kernel and imports nothing of Triton's, so
it cannot change what is compiled or how that is keyed.

Many programs of a launch run at once. A value is an array whose first axis is the program and whose
other axes are the tile's. An axis has length 1 wherever the value does not vary along it.
"""


class CannotRunError(Exception):
    """The kernel uses something that is not modelled, or does what would fault on a card."""
