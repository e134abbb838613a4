# Lays out /opt/dtk around Debian's hipcc, and makes another build of torch pass for a HIP one.
set -eu
cd "$(dirname "$0")"
site=/usr/local/lib/python3.10/site-packages

empty_library() {
    mkdir -p "$(dirname "$1")"
    gcc -shared -x c /dev/null -Wl,-soname,"$(basename "$1")" -o "$1"
}

install -D -m 644 env.sh /opt/dtk/env.sh
install -D -m 644 cuda-env.sh /opt/dtk/cuda/env.sh
install -D -m 755 hipcc /opt/dtk/bin/hipcc
mkdir -p /opt/dtk/include /opt/dtk/hip/lib /opt/dtk/cuda/lib64
echo 'source /opt/dtk/env.sh' >>/root/.bashrc

empty_library /opt/dtk/lib/libgalaxyhip.so.5
empty_library /opt/dtk/.hyhal/rocm_smi/lib/librocm_smi64.so.2
ln -s /usr/lib/x86_64-linux-gnu/libamdhip64.so /opt/dtk/lib/
gcc -shared -fPIC nvml.c -o /opt/dtk/cuda/lib64/libnvidia-ml.so.1
install -m 644 amdsmi.py "$site"

empty_library "$site/torch/lib/libc10_hip.so"
empty_library "$site/torch/lib/libtorch_hip.so"
patchelf --add-needed libgalaxyhip.so.5 --add-needed librocm_smi64.so.2 "$site"/torch/_C.*.so
install -D -m 644 HIPContext.h "$site/torch/include/ATen/hip/HIPContext.h"
echo 'hip = "6.1.25065"' >>"$site/torch/version.py"
cat torch_cuda.py >>"$site/torch/cuda/__init__.py"
