"""Build, patch and verify LLM serving images."""

__version__ = "0.2.0"
