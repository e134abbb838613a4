"""A repository with random changes, and each way in which real git and diff write them."""

import os
import random
import re
import shutil
import subprocess

from builder.agent.patching.changes import FileContent

_IDENTITY = {"NAME": "A", "EMAIL": "a@example.com"}
_VARIABLES = {
    **{f"GIT_{who}_{key}": v for who in ("AUTHOR", "COMMITTER") for key, v in _IDENTITY.items()},
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "LC_ALL": "C",
    "TZ": "CST-8",
}
MESSAGE = """Mend it

- a list
--- a/demo/core.py
+++ b/demo/core.py
@@ -1 +1 @@
-quoted
+text
Only in b: words
rename from here
---

diff --git a/demo/quoted.py b/demo/quoted.py
new file mode 100644
"""
_ODD_LINES = ["", "-- x", "++ y", "@@ -1 +1 @@", "--", "\\ z", "注\x0c", "diff --git a/x b/x"]
_NAMES = ["m{}.py", "m{}.py", "E={},N=8.json", "a b{}.txt", "注{}.txt", "run{}.sh"]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **_VARIABLES}, capture_output=True)
    assert done.returncode <= ("diff" in command), done.stderr
    return done.stdout


def files_below(folder, top="demo"):
    return {
        path.relative_to(folder).as_posix(): FileContent(
            path.read_bytes(), os.access(path, os.X_OK)
        )
        for path in (folder / top).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


class Repository:
    """`demo` lies below `root`, such as `src/`. The first commit is tagged `old`."""

    def __init__(self, folder, files, root=""):
        self.folder, self.root = folder / "new", root
        self.folder.mkdir(parents=True)
        self.git("init", "-q")
        self.commit({root + name: content for name, content in files.items()})
        self.git("tag", "old")
        shutil.copytree(self.folder, folder / "old", ignore=shutil.ignore_patterns(".git"))

    def git(self, *words):
        return run("git", *words, cwd=self.folder)

    def commit(self, files=(), message=MESSAGE):
        """None deletes a file."""
        for name, content in dict(files).items():
            path = self.folder / name
            if content is None:
                self.git("rm", "-qf", name)
            else:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else content.encode())
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "--cleanup=verbatim", "-m", message)
        return self

    def diff(self, *flags):
        return self.git("diff", *flags, "old", "HEAD")

    def series(self, *flags):
        return self.git("format-patch", "--stdout", *flags, "old")

    def compared(self, *command):
        """By a program that is given the two folders."""
        aside = (self.folder / ".git").rename(self.folder.parent / "git")
        try:
            return run(*command, "old", "new", cwd=self.folder.parent)
        finally:
            aside.rename(self.folder / ".git")

    def files(self):
        return files_below(self.folder / self.root)


FORMS = {
    "git diff": lambda repo: repo.diff(),
    "no renames": lambda repo: repo.diff("--no-renames", "--full-index"),
    "copies": lambda repo: repo.diff("-C", "--find-copies-harder"),
    "one line of context": lambda repo: repo.diff("-U1"),
    "colour": lambda repo: repo.diff("--color=always"),
    "no prefix": lambda repo: repo.diff("--no-prefix"),
    "other prefixes": lambda repo: repo.diff("--src-prefix=was/", "--dst-prefix=is/"),
    "unquoted names": lambda repo: repo.git("-c", "core.quotePath=0", "diff", "old", "HEAD"),
    "git log": lambda repo: repo.git("log", "--reverse", "-p", "--stat", "old.."),
    "format-patch": lambda repo: repo.series(),
    "cover letter": lambda repo: repo.series("--cover-letter", "-C"),
    "two folders": lambda repo: repo.compared("git", "diff", "--no-index"),
    "diff -ruN": lambda repo: repo.compared("diff", "-ruN"),
    "diff in colour": lambda repo: repo.compared("diff", "-ruN", "--color=always"),
    "CRLF": lambda repo: repo.series().replace(b"\n", b"\r\n"),
    "stripped": lambda repo: re.sub(rb"(?m)[ \t]+$", b"", repo.series()),
    "byte order mark": lambda repo: b"\xef\xbb\xbf" + repo.diff(),
}


class RandomProject:
    """With `plain`, only what diff can say: it knows no modes, and no empty file from none."""

    def __init__(self, folder, seed, *, plain=False):
        self.chance, self.plain, self.count = random.Random(seed), plain, 0
        self.stock = {"demo/__init__.py": b"", "demo/core.py": self._text("core.py")}
        for parent in ("demo", "demo", "demo", "demo/sub", "demo/sub/deep", "demo/data"):
            name = self._name(parent)
            self.stock[name] = self._text(name)
        self.repository = Repository(
            folder, self.stock, self.chance.choice(["", "src/", "python/"])
        )
        for _ in range(3):
            self._edit(self.repository.folder / self.repository.root / "demo/core.py")
            for _ in range(self.chance.randint(1, 4)):
                self._change(self.repository.folder / self.repository.root)
            # Unlike any other file, or git would take them for its copy.
            aside = ("tests/demo/test_core.py", "NOTES.md")
            self.repository.commit({name: f"{name} {self.count}\n" for name in aside})

    def _name(self, parent):
        self.count += 1
        return f"{parent}/{self.chance.choice(_NAMES).format(self.count)}"

    def _line(self, name):
        self.count += 1
        odd = [""] if name.endswith(".py") else _ODD_LINES
        return self.chance.choice(odd) if self.chance.random() < 0.3 else f"V{self.count} = 1"

    def _text(self, name):
        lines = [self._line(name) for _ in range(self.chance.choice([0, 1, 3, 12, 30]))]
        ending = self.chance.choice(["\n", "\n", "\r\n"])
        text = ending.join(["X = 0"] * self.plain + lines) + self.chance.choice(
            [ending, ending, ""]
        )
        return (self.chance.choice(["", "", "\ufeff"]) + text).encode()

    def _edit(self, path):
        lines = path.read_bytes().splitlines(keepends=True)
        ending = b"\r\n" if lines and lines[0].endswith(b"\r\n") else b"\n"
        for _ in range(self.chance.randint(1, 3)):
            start = self.chance.randint(0, len(lines))
            lines[start : start + self.chance.randint(0, 2)] = [
                b"# " * self.plain + self._line(path.name).encode().strip() + b"#" + ending
            ]
        text = b"".join(line.rstrip(b"\r\n") + ending for line in lines)
        mark = "\ufeff".encode()
        path.write_bytes(text[:3] + text[3:].replace(mark, b""))

    def _change(self, root):
        names = sorted(set(files_below(root)) - {"demo/core.py"})
        path = root / self.chance.choice(names)
        new = root / self._name(self.chance.choice(["demo", "demo/sub", "demo/new", "demo/a/b"]))
        kind = self.chance.choice(["edit", "add", "delete", "rename", "copy", "mode", "rewrite"])
        if kind == "add":
            new.parent.mkdir(parents=True, exist_ok=True)
            new.write_bytes(self._text(new.name))
            new.chmod(0o755 if new.suffix == ".sh" and not self.plain else 0o644)
        elif kind == "edit" or path.name == "__init__.py":
            self._edit(path)
        elif kind == "rewrite":
            path.write_bytes(self._text(path.name))
        elif kind == "mode" and not self.plain:
            path.chmod(path.stat().st_mode ^ 0o111)
        elif kind in ("rename", "copy"):
            new.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, new.with_suffix(path.suffix))
            if self.chance.random() < 0.5:
                self._edit(new.with_suffix(path.suffix))
        if kind in ("delete", "rename") and path.name != "__init__.py":
            path.unlink()
            while not any((path := path.parent).iterdir()):
                path.rmdir()
