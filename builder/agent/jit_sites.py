"""Lists the JIT sites where an environment can still compile, for its receipt and checks."""

from __future__ import annotations

from collections.abc import Collection

from builder.agent.guard import tools
from builder.agent.guard.sites import SITES
from builder.agent.protocol import Json


def remaining(packages: Collection[str]) -> list[Json]:
    """Describes each open site among `packages` (canonical names), and which needs are met."""
    sites = []
    for site in SITES:
        package = next((name for name in site.packages if name in packages), None)
        is_closed = any(name in packages for name in site.closed_by)
        if site.compiles and package and not is_closed:
            needs = {need: not tools.missing(need) for need in site.needs}
            sites.append(
                {
                    "id": site.id,
                    "package": package,
                    "compiles": site.compiles,
                    "needs": needs,
                    "ready": all(needs.values()),
                    "cache": next(iter(site.caches), None),
                }
            )
    return sites
