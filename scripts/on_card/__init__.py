"""`make on-card`: checks the simulated card against the real card of this machine.

It needs Python, torch, Triton, numpy and gcc, and neither an engine, a network nor builder's
dependencies.
"""
