"""What `make on-card` can be asked with no torch. tests/e2e/test_a800_cu13.py runs all of it."""

import subprocess
import sys

import pytest

from builder.locations import SHIPPED, SearchPath
from builder.profiles.card import Card, load_card
from scripts.on_card.profiles import shipped_profile


@pytest.mark.parametrize("name", Card.files(SearchPath.default()))
def test_it_reads_a_shipped_card_as_builder_does(name):
    card = load_card(name, SearchPath.default())
    assert shipped_profile(card.title) == (card.title, card.memory_mib, card.attributes)


def test_it_starts_with_no_package_installed_and_names_what_is_missing():
    command = [sys.executable, "-S", "-m", "scripts.on_card"]
    ran = subprocess.run(command, cwd=SHIPPED, env={"PATH": ""}, capture_output=True, text=True)
    assert ran.returncode == 2
    assert ran.stderr.startswith("gcc, nvidia-smi, torch, triton, numpy cannot be found")
