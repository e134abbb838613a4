"""Loads one entry point of a vLLM plugin. vLLM itself only logs a plugin that does not load."""

import importlib
import pkgutil


def main(function: str, is_platform: bool) -> None:
    importlib.import_module("vllm")
    loaded = pkgutil.resolve_name(function)
    if not is_platform:  # The check `vllm-platform` calls those, with a card to detect.
        loaded()
