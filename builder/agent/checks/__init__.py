"""The checks that run inside an image. They change nothing in it.

Each module has `check(plan, trials) -> Result`. One that needs code to be loaded also has
`jobs(plan)`, and finds their results in `trials`.
"""

# In the order of a report. A check's module has its name, with underscores.
CHECKS = (
    "imports",
    "libraries",
    "prebuilt",
    "gpu-code",
    "driver",
    "torch",
    "requirements",
    "vllm-platform",
    "guided-json",
    "patches",
    "jit",
    "jit-locks",
    "downloads",
    "time-zone",
    "any-user",
)
