"""Loads the simulated CUDA card before torch's libraries, so that their calls go to it."""

import ctypes
import json
import os
from pathlib import Path

if os.environ.get("STANDIN_CARD"):
    os.environ.update(json.loads(Path("/opt/standin/card.json").read_text()))
    ctypes.CDLL("/opt/standin/libcuda.so.1", ctypes.RTLD_GLOBAL)
