title: vLLM's plugins and guided JSON
faults:
  guided-json-broken:
    meaning: The installed vLLM and xgrammar do not work together, so a JSON-schema request fails or is not kept to its schema.
    fix: >-
      Pin xgrammar in the recipe's `packages` to the version that this vLLM was released with.
      vLLM 0.7.2 needs `xgrammar<0.1.16`.
    not_in_logs: A server's log of it is diagnosed as `companion-version-skew`.
  vllm-plugin-disabled:
    meaning: VLLM_PLUGINS lists the only plugins that vLLM loads, and it leaves out those of the card's vendor.
    fix: Add the missing names to VLLM_PLUGINS, or leave it unset. If the plugin is not wanted, uninstall it.
    not_in_logs: vLLM goes on without the plugin and logs no error.
