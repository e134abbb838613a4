"""Gives a process a writable HOME that shows the files of the image's home directory.

An image that keeps its base's home directory imports this at every start of Python, as
`_builder_home`. Where HOME is writable, nothing changes. Run as a script, it installs itself.
"""

import os

# Programs create files in these, so they are real directories with links to what they hold.
_WRITTEN_TO = (".cache", ".cache/huggingface", ".cache/huggingface/hub", ".config", ".local")
# Compilers and servers write at any depth in these, and can do without what they hold.
_NOT_LINKED = (
    ".aiter",
    ".nv",
    ".tilelang",
    ".triton",
    ".cache/comgr",
    ".cache/flashinfer",
    ".cache/huggingface/hub/.locks",
    ".cache/huggingface/modules",
    ".cache/miopen",
    ".cache/outlines",
    ".cache/sglang",
    ".cache/torch_extensions",
    ".cache/tvm-ffi",
    ".cache/vllm",
    ".config/miopen",
    ".config/vllm",
)


def activate() -> None:
    """Replace HOME and XDG_CACHE_HOME where this user cannot write to them."""
    image_home = os.environ.get("BUILDER_HOME")
    if not image_home:
        return
    substitute = f"/tmp/home-{os.getuid()}"
    home, cache = os.environ.get("HOME", "/"), os.environ.get("XDG_CACHE_HOME")
    try:
        if cache and not _can_create(cache):
            _link_entries(cache, substitute, ".cache")
            os.environ["XDG_CACHE_HOME"] = f"{substitute}/.cache"
        if not _can_create(home):
            # A user with a home directory of their own sees that one's files first.
            for source in dict.fromkeys([home, image_home] if home != "/" else [image_home]):
                _link_entries(source, substitute, "")
            os.environ["HOME"] = substitute
    except OSError:
        pass  # /tmp is read-only too, so the process runs as it would on the base.


def _can_create(path: str) -> bool:
    path = os.path.abspath(path)
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return os.access(path, os.W_OK | os.X_OK)


def _link_entries(source: str, substitute: str, inner: str) -> None:
    """Link what `source` holds into the directory `inner` below `substitute`."""
    os.makedirs(os.path.join(substitute, inner), exist_ok=True)
    if not (os.path.isdir(source) and os.access(source, os.R_OK)):
        return
    for name in os.listdir(source):
        entry, place = os.path.join(source, name), os.path.join(inner, name)
        if place in _WRITTEN_TO:
            _link_entries(entry, substitute, place)
        elif place not in _NOT_LINKED:
            try:
                os.symlink(entry, os.path.join(substitute, place))
            except FileExistsError:  # An earlier process of this container made it.
                continue


def install() -> None:
    """Make every later start of Python call `activate`, and let any user read the home."""
    import py_compile
    import shutil
    import site
    import sysconfig
    from pathlib import Path

    # On Debian, Python may not read the .pth files in `purelib`.
    directory, read = sysconfig.get_path("purelib"), site.getsitepackages()
    directory = directory if directory in read else read[0]
    os.makedirs(directory, exist_ok=True)
    module = shutil.copy(__file__, f"{directory}/_builder_home.py")
    py_compile.compile(module, invalidation_mode=py_compile.PycInvalidationMode.CHECKED_HASH)
    # Python reads these files in the order of their names, and other hooks may use HOME.
    with open(f"{directory}/00_builder_home.pth", "w") as hook:
        hook.write("import _builder_home; _builder_home.activate()\n")

    # These directories are often private. What they hold keeps its own modes.
    home, user_site = Path(os.environ["BUILDER_HOME"]), Path(site.getusersitepackages())
    for path in (home, user_site, *user_site.parents):
        if path.is_relative_to(home) and path.is_dir():
            path.chmod(path.stat().st_mode | 0o055)


if __name__ == "__main__":
    install()
