"""The attributes that describe a card, and how its simulation is told them.

`make on-card` runs without builder's dependencies, so this imports none of them.
"""

from __future__ import annotations

from collections.abc import Mapping

from builder.agent.guard.device import SIMULATED_CARD

# CUdevice_attribute. The simulation itself needs all of these.
REQUIRED_ATTRIBUTES = {
    "max_threads_per_block": 1,
    "max_block_dim_x": 2,
    "max_block_dim_y": 3,
    "max_block_dim_z": 4,
    "max_grid_dim_x": 5,
    "max_grid_dim_y": 6,
    "max_grid_dim_z": 7,
    "max_shared_memory_per_block": 8,
    "warp_size": 10,
    "max_registers_per_block": 12,
    "clock_rate": 13,
    "multiprocessor_count": 16,
    "memory_clock_rate": 36,
    "global_memory_bus_width": 37,
    "l2_cache_size": 38,
    "max_threads_per_multiprocessor": 39,
    "compute_capability_major": 75,
    "compute_capability_minor": 76,
    "max_shared_memory_per_multiprocessor": 81,
    "max_registers_per_multiprocessor": 82,
    "max_shared_memory_per_block_optin": 97,
    "max_blocks_per_multiprocessor": 106,
    "reserved_shared_memory_per_block": 111,
}
ATTRIBUTES = REQUIRED_ATTRIBUTES | {
    "total_constant_memory": 9,
    "max_pitch": 11,
    "texture_alignment": 14,
    "kernel_exec_timeout": 17,
    "integrated": 18,
    "can_map_host_memory": 19,
    "compute_mode": 20,
    "concurrent_kernels": 31,
    "ecc_enabled": 32,
    "async_engine_count": 40,
    "unified_addressing": 41,
    "managed_memory": 83,
    "compute_preemption_supported": 90,
    "cooperative_launch": 95,
    "host_register_supported": 99,
    "memory_pools_supported": 115,
    "cluster_launch": 120,
}


def simulation_variables(
    title: str, memory_mib: int, attributes: Mapping[str, int], count: int
) -> dict[str, str]:
    """Return what `images/simulated-card/card.c` reads."""
    pairs = (f"{ATTRIBUTES[name]}={value}" for name, value in attributes.items())
    return {
        SIMULATED_CARD: title,
        "BUILDER_CARD_MEMORY": str(memory_mib << 20),
        "BUILDER_CARD_COUNT": str(count),
        "BUILDER_CARD_ATTRIBUTES": " ".join(pairs),
    }
