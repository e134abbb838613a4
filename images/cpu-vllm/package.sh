# Installs vLLM's Python code below $OUT/root, with the kernels that were compiled before.

# vLLM chooses its CPU platform by the "+cpu" in its own version.
version=$(sed -n 's/^Version: //p' PKG-INFO)
VLLM_TARGET_DEVICE=empty VLLM_VERSION_OVERRIDE="$version+cpu" \
    python3 -m pip install --no-deps --no-index --no-build-isolation --no-compile \
    --ignore-installed --root "$OUT/root" .

package="$OUT/root$(python3 -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/vllm"
rm "$package"/../vllm-*.dist-info/direct_url.json
sed -i '/direct_url.json/d' "$package"/../vllm-*.dist-info/RECORD
cp "$NEEDS/kernels/_C.abi3.so" "$package/"
# vLLM imports one of these three names, by the CPU's instruction sets.
for name in _C_AVX2 _C_AVX512; do
    echo "from . import _C" > "$package/$name.py"
done
