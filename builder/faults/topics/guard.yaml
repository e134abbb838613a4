title: The JIT guard
faults:
  jit-hook-missing:
    meaning: A library lacks a function that the JIT guard hooks, so a seal cannot be proved.
    fix: Update builder, or pin a release of that library that this builder supports.
    not_in_logs: It fails only a seal. A server starts without the hook, and its log says so in full.
