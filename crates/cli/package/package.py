"""Packs a `skewline` binary into a tarball and a wheel: package.py BINARY FOLDER [GLIBC].

Both hold the same prefix, and the same binary gives the same bytes. With GLIBC, such as
2.28, it is an error if they need a later one. A binary for another processor takes QEMU.
"""

import base64
import gzip
import hashlib
import platform
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]
LICENCES = ["LICENSE-MIT", "LICENSE-APACHE"]
# The earliest time that a zip file can hold.
TIME_S = 315_532_800
# By ELF's numbers.
PROCESSORS = {62: "x86_64", 183: "aarch64"}
# These also reach the children of a measured program, which may be in an older container.
PRELOADED_GLIBC = (2, 17)
# A wheel with a manylinux tag may count on these.
SYSTEM_LIBRARY = re.compile(r"lib(c|m|dl|rt|pthread|gcc_s)\.so\.\d+|ld-linux.*")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file())


def processor_of(binary: Path) -> str:
    with binary.open("rb") as file:
        return PROCESSORS[int.from_bytes(file.read(20)[18:], "little")]


def runner_for(processor: str) -> list[str]:
    """What must precede a binary for that processor on a command line."""
    emulator = [f"qemu-{processor}", "-L", f"/usr/{processor}-linux-gnu"]
    return [] if processor == platform.machine() else emulator


def fill(prefix: Path, binary: Path, processor: str) -> None:
    (prefix / "bin").mkdir(parents=True)
    # The symbols stay: `skewline demo` measures this binary.
    runner = runner_for(processor)
    objcopy = f"{processor}-linux-gnu-objcopy" if runner else "objcopy"
    output_of(objcopy, "--strip-debug", binary, prefix / "bin/skewline")
    output_of(*runner, binary, "write-prefix", prefix)
    documents = prefix / "share/doc/skewline"
    for name in ["docs", "examples"]:
        shutil.copytree(CHECKOUT / name, documents / name)
    for name in ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", *LICENCES]:
        shutil.copy(CHECKOUT / name, documents)


def oldest_glibc(prefix: Path) -> tuple[int, int]:
    """The newest version that a symbol of the binary or of a library asks for."""
    versions: list[tuple[int, int]] = []
    for path in files_in(prefix):
        if not path.read_bytes().startswith(b"\x7fELF"):
            continue
        needs = output_of("readelf", "--wide", "--dynamic", "--version-info", path)
        libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", needs)
        for library in libraries:
            if not SYSTEM_LIBRARY.fullmatch(library):
                sys.exit(f"{path.name} needs {library}, which not every system has")
        found = re.findall(r"GLIBC_(\d+)\.(\d+)", needs)
        own = [(int(major), int(minor)) for major, minor in found]
        is_frugal = all(it.startswith(("libc.", "ld-")) for it in libraries)
        is_frugal &= all(version <= PRELOADED_GLIBC for version in own)
        if path.parent.name == "runtime" and not is_frugal:
            sys.exit(
                f"{path.name} needs more than an old libc: {libraries}, {max(own)}"
            )
        versions += own
    return max(versions)


def mode_of(path: Path) -> int:
    return 0o755 if path.is_dir() or path.parent.name == "bin" else 0o644


def write_tarball(path: Path, prefix: Path) -> None:
    def impersonal(entry: tarfile.TarInfo) -> tarfile.TarInfo:
        entry.uid = entry.gid = 0
        entry.uname = entry.gname = ""
        entry.mtime = TIME_S
        entry.mode = mode_of(prefix.parent / entry.name)
        return entry

    with (
        gzip.GzipFile(path, "wb", compresslevel=6, mtime=0) as packed,
        tarfile.open(fileobj=packed, mode="w") as tarball,
    ):
        tarball.add(prefix, prefix.name, filter=impersonal)


def metadata(version: str) -> str:
    fields = [
        "Metadata-Version: 2.4",
        "Name: skewline",
        f"Version: {version}",
        "Summary: Measures parallel programs and says where their time goes",
        "License-Expression: MIT OR Apache-2.0",
        *(f"License-File: {name}" for name in LICENCES),
        "Requires-Python: >=3.10",
        "Description-Content-Type: text/markdown",
    ]
    return "\n".join([*fields, "", (CHECKOUT / "README.md").read_text("utf-8")])


def write_wheel(path: Path, prefix: Path, version: str, tag: str) -> None:
    data, info = f"skewline-{version}.data", f"skewline-{version}.dist-info"
    record: list[str] = []

    def add(name: str, contents: bytes, mode: int = 0o644) -> None:
        entry = zipfile.ZipInfo(name, time.gmtime(TIME_S)[:6])
        entry.external_attr = (0o100000 | mode) << 16
        wheel.writestr(entry, contents, zipfile.ZIP_DEFLATED)
        digest = base64.urlsafe_b64encode(hashlib.sha256(contents).digest())
        record.append(f"{name},sha256={digest.decode().rstrip('=')},{len(contents)}\n")

    with zipfile.ZipFile(path, "w") as wheel:
        # A wheel has no links, so a library is there under both its names.
        for file in files_in(prefix):
            is_command = file.parent.name == "bin"
            name = (
                "scripts/skewline" if is_command else f"data/{file.relative_to(prefix)}"
            )
            add(f"{data}/{name}", file.read_bytes(), mode_of(file))
        for file in files_in(prefix / "lib/skewline/api/lib/skewline"):
            add(f"skewline/{file.name}", file.read_bytes())
        for name in LICENCES:
            add(f"{info}/licenses/{name}", (CHECKOUT / name).read_bytes())
        add(f"{info}/METADATA", metadata(version).encode())
        about = "Wheel-Version: 1.0\nGenerator: skewline\nRoot-Is-Purelib: false\n"
        add(f"{info}/WHEEL", f"{about}Tag: {tag}\n".encode())
        add(f"{info}/RECORD", "".join([*record, f"{info}/RECORD,,\n"]).encode())


def main() -> None:
    if len(sys.argv) not in (3, 4):
        sys.exit("usage: package.py BINARY FOLDER [GLIBC]")
    binary, folder = (Path(argument).resolve() for argument in sys.argv[1:3])
    processor = processor_of(binary)
    version = output_of(*runner_for(processor), binary, "--version").split()[-1]
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        prefix = Path(scratch, f"skewline-{version}")
        fill(prefix, binary, processor)
        major, minor = oldest_glibc(prefix)
        for wanted in sys.argv[3:]:
            if (major, minor) > tuple(map(int, wanted.split("."))):
                sys.exit(f"they need glibc {major}.{minor}, and not only {wanted}")
        tag = f"py3-none-manylinux_{major}_{minor}_{processor}"
        tarball = folder / f"skewline-{version}-linux-{processor}.tar.gz"
        wheel = folder / f"skewline-{version}-{tag}.whl"
        write_tarball(tarball, prefix)
        write_wheel(wheel, prefix, version, tag)
    print(f"{tarball}\n{wheel}\nBoth need glibc {major}.{minor} or later.")


if __name__ == "__main__":
    main()
