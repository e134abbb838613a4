schema: 1
title: AMD
accelerator: hip

pci_vendor: 1002
# A Radeon or the graphics of a Ryzen would otherwise keep a laptop from the CPU image.
only_products: true
products:
  738c: { name: Instinct MI100, architecture: gfx908 }
  738e: { name: Instinct MI100, architecture: gfx908 }
  7408: { name: Instinct MI250X, architecture: gfx90a }
  740c: { name: Instinct MI250, architecture: gfx90a }
  740f: { name: Instinct MI210, architecture: gfx90a }
  74a0: { name: Instinct MI300A, architecture: gfx942 }
  74a1: { name: Instinct MI300X, architecture: gfx942 }
  74a2: { name: Instinct MI308X, architecture: gfx942 }
  74a5: { name: Instinct MI325X, architecture: gfx942 }
  74a9: { name: Instinct MI300X HF, architecture: gfx942 }
  74b5: { name: Instinct MI300X VF, architecture: gfx942 }
  74b9: { name: Instinct MI325X VF, architecture: gfx942 }
  75a0: { name: Instinct MI350X, architecture: gfx950 }
  75a3: { name: Instinct MI355X, architecture: gfx950 }
driver:
  modules: [amdgpu]
  devices: [/dev/kfd, /dev/dri]
  remedy: Install AMD's amdgpu driver for the image's ROCm, and reboot.

resource: amd.com/gpu
run:
  devices: [/dev/kfd, /dev/dri]
  groups: [video]
  security_options: [seccomp=unconfined]
  ulimits: { memlock: -1, stack: 67108864 }
  shared_memory: 16g
