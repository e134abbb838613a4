"""Makes vLLM's releases.json from the real wheels: python -m tests.support.stack_releases"""

import json
import textwrap

from builder.agent.vllm_stack import read_transformers, read_vllm
from builder.model.vllm.releases import RELEASES
from tests.support.releases import release_sources

READERS = {"vllm": read_vllm, "transformers": read_transformers}
VERSIONS = {
    "vllm": [
        "0.6.3",
        "0.7.2",
        "0.8.5",
        "0.9.2",
        "0.11.0",
        "0.17.0",
        "0.18.1",
        "0.19.1",
        "0.35.0",
        "0.36.0",
    ],
    "transformers": ["4.46.1", "4.48.2", "4.51.3", "4.53.2", "4.57.6", "5.27.0"],
}


def facts_in_wheel(package, version):
    return READERS[package](release_sources(package, version) / package)


def _changes(package):
    """Each release as what it adds to the one before, and with `-`, what it drops."""
    earlier = {}
    for version in VERSIONS[package]:
        facts, changes = facts_in_wheel(package, version), {}
        for topic, names in sorted(facts.items()):
            old = set(earlier.get(topic, ()))
            words = sorted(set(names) - old) + [f"-{name}" for name in sorted(old - set(names))]
            changes[topic] = textwrap.wrap(" ".join(words), 90, break_on_hyphens=False)
        yield version, changes
        earlier = facts


if __name__ == "__main__":
    document = {package: dict(_changes(package)) for package in VERSIONS}
    RELEASES.write_text(json.dumps(document, indent=1) + "\n")
