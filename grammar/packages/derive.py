#!/usr/bin/env python3
"""Checks the apt names in this folder against Debian's indexes. Needs apt and Debian's keyring."""

import argparse
import re
import subprocess
import sys
import tempfile
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
# These two include the folders from which update-alternatives links a file into place.
BIN = r"(?:usr/(?:lib/jvm/[^/]+/|share/maven/)?)?s?bin/"
LIB = r"(?:usr/)?lib/(?:x86_64-linux-gnu/(?:blas/|lapack/|openblas-pthread/)?)?"
GCC = r"usr/lib/gcc/x86_64-linux-gnu/\d+/"
# For each table, the paths at which a file is found without options. The group is its key.
PATHS = {
    "command": rf"{BIN}([^/]+?)(?:-1\.\d+)?",
    "header": rf"(?:usr/|{GCC})include/(?:x86_64-linux-gnu/|python3[.\d]+/|c\+\+/\d+/)?(.+)",
    "link": rf"(?:{LIB}|{GCC})lib([^/]+)\.(?:so|a)",
    "shared": rf"{LIB}([^/]+\.so[.\d]*)",
    "module": rf"(?:{LIB}|usr/share/)pkgconfig/([^/]+)\.pc",
    "cmake": r"usr/(?:lib|share)/.*/([^/]+?)(?:Config|-config)\.cmake",
    "python": r"usr/lib/python3[.\d]*/(?:dist-packages/|lib-dynload/)?(\w+)(?:/__init__)?\.[^/]+",
}


def run(*command: str) -> Iterator[str]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, errors="replace") as child:
        yield from child.stdout or ()
    if child.returncode:
        sys.exit(f"{command[0]} failed")


class Release:
    """The main component of a release for amd64, fetched without touching the system's lists."""

    def __init__(self, mirror: str, name: str, folder: Path, has_files: bool) -> None:
        self.name = name
        self.has_files = has_files
        self.owners: dict[tuple[str, str], set[str]] = defaultdict(set)
        self.depends: dict[str, list[str]] = {}
        self.providers: dict[str, set[str]] = defaultdict(set)
        (folder / "partial").mkdir(parents=True, exist_ok=True)
        (folder / "sources.list").write_text(
            f"deb [arch=amd64 target=Packages{',Files' if has_files else ''} signed-by="
            f"/usr/share/keyrings/debian-archive-keyring.gpg] {mirror} {name} main\n"
        )
        settings = [
            f"Dir::Etc::SourceList={folder}/sources.list",
            "Dir::Etc::SourceParts=/dev/null",
            f"Dir::State::Lists={folder}",
            f"Dir::Cache={folder}",
            "APT::Sandbox::User=root",
            "Acquire::IndexTargets::deb::Files::MetaKey=$(COMPONENT)/Contents-$(ARCHITECTURE)",
            "Acquire::IndexTargets::deb::Files::KeepCompressed=true",
        ]
        list(run("apt-get", "update", "-qq", "--error-on=any", *(f"-o{it}" for it in settings)))
        cat = ("/usr/lib/apt/apt-helper", "cat-file")
        self.read_packages(run(*cat, *map(str, folder.glob("*_Packages*"))))
        if has_files:
            self.read_contents(run(*cat, *map(str, folder.glob("*_Contents-*"))))

    def read_packages(self, lines: Iterator[str]) -> None:
        package = ""
        for line in lines:
            field, _, value = line.rstrip().partition(": ")
            if field == "Package":
                package = value
                self.depends[package] = []
            elif field in ("Depends", "Pre-Depends"):
                self.depends[package] += re.findall(r"(?:^|, )([^ ,:]+)", value)
            elif field == "Provides":
                for name in re.findall(r"(?:^|, )([^ ,:]+)", value):
                    self.providers[name].add(package)

    def read_contents(self, lines: Iterator[str]) -> None:
        patterns = [(table, re.compile(path).fullmatch) for table, path in PATHS.items()]
        for line in lines:
            path, packages = line.rsplit(None, 1)
            for table, matches in patterns:
                if found := matches(path.rstrip()):
                    names = (it.rpartition("/")[2] for it in packages.split(","))
                    self.owners[table, found[1]].update(names)

    def resolve(self, name: str) -> str | None:
        """The package that `apt-get install name` takes: itself, or its only provider."""
        if name in self.depends:
            return name
        return next(iter(self.providers[name])) if len(self.providers[name]) == 1 else None

    def installed_by(self, names: list[str]) -> set[str]:
        """Without recommended packages, and with the first of each choice."""
        installed: set[str] = set()
        waiting = list(names)
        while waiting:
            if (package := self.resolve(waiting.pop())) and package not in installed:
                installed.add(package)
                waiting += self.depends[package]
        return installed

    def fault(self, value: str, file: tuple[str, str] | None = None) -> str | None:
        if absent := [it for it in value.split() if not self.resolve(it)]:
            return f"no package {' '.join(absent)}"
        if file and self.has_files and not self.owners[file] & self.installed_by(value.split()):
            return f"not installed by {value}; it is in {sorted(self.owners[file])[:6]}"
        return None


def rows(lines: list[str]) -> Iterator[tuple[int, str, str, Any]]:
    """The index, table, key and value of each entry. Line by line, so that comments are kept."""
    table = ""
    for index, line in enumerate(lines):
        if line.startswith("["):
            table = line.strip("[]")
        else:
            yield from ((index, table, *entry) for entry in tomllib.loads(line).items())


def expected(line: str, releases: list[Release]) -> list[Release]:
    return [it for it in releases if it.name not in line.partition("# not in ")[2].split()]


def check_provides(releases: list[Release], fill: bool) -> Iterator[str]:
    path = HERE / "provides.toml"
    lines = path.read_text().splitlines()
    for index, table, key, row in rows(lines):
        line = lines[index]
        by = re.search(r"# by (\w+) (\S+)", line)
        file = (by[1], by[2]) if by else (table, key)
        if "apt" in row:
            for release in expected(line, releases):
                if fault := release.fault(row["apt"], file):
                    yield f"{release.name}: {table} {key}: {fault}"
        elif fill:
            first, *others = (it.owners[file] for it in releases if it.has_files)
            if len(first) == 1 and all(it == first for it in others):
                (name,) = first
                if not any(it.fault(name) for it in releases):
                    start = f'{{ apt = "{name}"' + ("," if row else " ")
                    lines[index] = line.replace("{", start, 1)
    if fill:
        path.write_text("\n".join(lines) + "\n")


def check_renamed(releases: list[Release]) -> Iterator[str]:
    lines = (HERE / "renamed.toml").read_text().splitlines()
    for index, table, old, new in rows(lines):
        if table != "apt":
            continue
        if all(it.fault(new) for it in releases):
            yield f"renamed {old}: no release has {new}"
        for release in expected(lines[index], releases):
            if not release.resolve(old) and (fault := release.fault(new)):
                yield f"{release.name}: renamed {old}: {fault}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mirror", help="the address of a Debian mirror, as in sources.list")
    parser.add_argument("releases", nargs="+", help="codenames, such as bookworm")
    parser.add_argument("--names-only", nargs="+", default=[], help="more, without their Contents")
    parser.add_argument("--fill", action="store_true", help="add apt names that all agree on")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        releases = [
            Release(options.mirror, it, Path(folder, it), it in options.releases)
            for it in options.releases + options.names_only
        ]
    faults = [*check_provides(releases, options.fill), *check_renamed(releases)]
    print(*faults, f"{len(faults)} faults", sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
