schema: 1
title: DCU
accelerator: hip

pci_vendor: 1d94
products:
  54b7: { name: Z100, architecture: gfx906 }
  55b7: { name: Z100L, architecture: gfx906 }
  62b7: { name: K100, architecture: gfx926 }
  6210: { name: K100_AI, architecture: gfx928 }
  6211: { name: K100_AI, architecture: gfx928 }
  6320: { name: BW1000, architecture: gfx936 }
  6430: { name: BW1100, architecture: gfx938 }
kfd_targets:
  90106: gfx906
driver:
  modules: [hycu, hydcu]
  devices: [/dev/kfd, /dev/mkfd, /dev/dri]
  folders: [/opt/hyhal]
  remedy: Install the DCU driver that matches the image's DTK, and reboot.

resource: hygon.com/dcunum
run:
  devices: [/dev/kfd, /dev/mkfd, /dev/dri]
  mounts: [/opt/hyhal]
  groups: [video]
  security_options: [seccomp=unconfined]
  ulimits: { memlock: -1, stack: -1 }
  shared_memory: 16g
