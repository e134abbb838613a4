title: The JIT guard
faults:
  jit-hook-missing:
    meaning: A library lacks a function that the JIT guard hooks, so a seal cannot be proved.
    fix: Update builder, or pin a release of that library that this builder supports.
