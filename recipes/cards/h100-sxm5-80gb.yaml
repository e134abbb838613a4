# [query] deviceQuery, in docs/blog/posts/2025-10-21-gpu-containers-as-a-service.md of
#         https://github.com/LandonTClipp/LandonTClipp.github.io
#         Its other lines equal the A100's.
# [guide] https://docs.nvidia.com/cuda/hopper-tuning-guide
# [runs]  vLLM 0.19.0 on real cards, by the llm-d planner project (Apache-2.0): accuracy/results/ of
#         https://github.com/llm-d-incubation/llm-d-planner at d3121e0
schema: 1
title: NVIDIA H100 80GB HBM3
like: a100-sxm4-80gb
memory_mib: 81079 # [query]

# [runs] of Llama-3.1-8B, alone and with -tp 2 and -pp 2, and the start of gpt-oss-20b with -tp 2.
overheads:
  measured_on: NVIDIA H100 80GB HBM3
  context_mib: 522 # 0.51 GiB before the model loads
  first_pass_mib: 256 # 0.25 GiB more after the profile run
  nccl_mib: 450 # 1.43 GiB with -pp 2, less the context and one communicator
  communicator_mib: 492 # an MoE has a second one: 1.99 GiB against 1.51
  collectives_mib: 1372 # 2.07 GiB with -tp 2, less the first pass and torch's own communicator
  graph_kib: 334 # 0.26 GiB for 16 more layers, each with 51 graphs

attributes:
  # [query]
  compute_capability_major: 9
  multiprocessor_count: 132
  clock_rate: 1980000
  memory_clock_rate: 2619000
  l2_cache_size: 52428800
  max_shared_memory_per_multiprocessor: 233472
  # [guide]
  max_shared_memory_per_block_optin: 232448
  cluster_launch: 1
