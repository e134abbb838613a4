schema: 1
title: NVIDIA
accelerator: cuda

pci_vendor: 10de
probe: nvidia

resource: nvidia.com/gpu
run:
  gpus: true
  shared_memory: 16g
