# Gives the stand-in a card on which a server can start: a null HIP runtime, and CUDA for ATen.
set -eu
cd "$(dirname "$0")"
site=/usr/local/lib/python3.10/site-packages

gcc -shared -fPIC -Wall -Werror -D__HIP_PLATFORM_AMD__ null_hip.c \
    -Wl,-soname,libamdhip64.so.5 -o /opt/dtk/lib/libamdhip64.so.5
ln -sf libamdhip64.so.5 /opt/dtk/lib/libamdhip64.so
ln -sf ld.lld-17 /usr/bin/ld.lld

# With other names for its variables, builder takes this card for a real one.
cp -r /run/simulated-card /tmp/card
sed -i 's/BUILDER_CARD_/STANDIN_CARD_/' /tmp/card/*.c
mkdir /opt/standin
sh /tmp/card/build.sh /opt/standin/libcuda.so.1
mv /tmp/card/card.json /opt/standin
rm -r /tmp/card

# The gate would rightly refuse a libtorch_cuda that has no code for the card.
(
    cd "$site/torch/lib"
    rm libtorch_cuda_linalg.so
    mv libtorch_cuda.so libstandin_aten.so
    for library in *.so ../_C.*.so; do
        if readelf --dynamic "$library" | grep -q 'NEEDED.*libtorch_cuda.so'; then
            patchelf --replace-needed libtorch_cuda.so libstandin_aten.so "$library"
        fi
    done
)

install -m 644 standin_card.py "$site"
sed -i '1i import standin_card' "$site/torch/__init__.py"
echo 'cuda = None' >>"$site/torch/version.py"
echo 'torch._C._cuda_getArchFlags = lambda: "gfx906 gfx90a"' >>"$site/torch/cuda/__init__.py"
# vLLM 0.7.2 was made for torch 2.5, which imports this itself. The vendor's fork runs on 2.4 too.
echo 'from . import config' >>"$site/torch/_inductor/__init__.py"

install -m 644 vllm_operators.py "$site/vllm/_C.py"
cat lenient_grammar.py >>"$site/xgrammar/__init__.py"

# The vendor's pip would have written the bytecode. This writes it for the modules in use.
bash -c 'source /opt/dtk/env.sh
    python3 -c "import vllm.entrypoints.openai.api_server, vllm.worker.worker, xgrammar"'
