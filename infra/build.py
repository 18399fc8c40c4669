#!/usr/bin/env python3
"""Builds the function zips that infra/template.yaml deploys.

Each zip holds one function and a copy of the configuration's directory.
In an unpacked archive, --from takes the functions from the same release, so nothing is compiled.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FUNCTIONS = ["indication", "fetch", "sync", "merge", "notify", "retry", "deliver", "api"]
CONFIG_FILE = "equitri.toml"
VERSION_FILE = "VERSION"
MAX_CONFIG_BYTES = 20 * 1024 * 1024
# --examples brings in the features that the tests' dependencies turn on. Without it the AWS SDK is compiled again.
AS_THE_TESTS_BUILD = ["--workspace", "--examples"]


class BuildError(Exception):
    pass


def main() -> None:
    arguments = parse_arguments()
    out: Path = arguments.out.resolve()
    try:
        files = read_config(arguments.config)
        if arguments.bundle:
            functions = read_bundle(arguments.bundle, ROOT / "equitri")
            check_config(files, ROOT / "equitri", out / "config")
        else:
            functions = from_source(arguments, files, out)
        for name, program in functions.items():
            write_zip(out / f"{name}.zip", program, files)
    except (BuildError, OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
    print(f"The zips are in {out}. Deploy them with Architecture={architecture(functions[FUNCTIONS[0]])}.")


def from_source(arguments: argparse.Namespace, files: dict[str, bytes], out: Path) -> dict[str, bytes]:
    """Checks the configuration before the long compilation, and returns each function's program."""
    if not (ROOT / "Cargo.toml").is_file():
        raise BuildError("an archive has no source to compile: name the release's Lambda zip with --from")
    programs = out / "programs"
    if arguments.debug:
        compile_for_host(["equitri", *FUNCTIONS], programs, *AS_THE_TESTS_BUILD)
        subprocess.run(["strip", *FUNCTIONS], cwd=programs, check=True)
    elif not arguments.no_compile:
        compile_for_host(["equitri"], programs)
    check_config(files, programs / "equitri", out / "config")
    if not (arguments.debug or arguments.no_compile):
        compile_for_lambda(programs, arm64=arguments.arm64)
    return {name: (programs / name).read_bytes() for name in FUNCTIONS}


def read_bundle(path: Path, equitri: Path) -> dict[str, bytes]:
    """The functions must be of the archive's release, or its template and its check would not fit them."""
    if not equitri.is_file():
        raise BuildError("--from works in an unpacked archive, whose program checks the configuration")
    try:
        with zipfile.ZipFile(path) as bundle:
            theirs = bundle.read(VERSION_FILE).decode()
            if theirs != (ours := version(equitri)):
                raise BuildError(f"{path} is of release {theirs} and this archive of {ours}: get both from one release")
            return {name: bundle.read(name) for name in FUNCTIONS}
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise BuildError(f"{path} is damaged, or is not a release's Lambda zip") from error


def version(equitri: Path) -> str:
    return subprocess.run([equitri, "--version"], stdout=subprocess.PIPE, text=True, check=True).stdout.split()[-1]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("config", type=Path, help=f"a directory with {CONFIG_FILE} and the files that it names")
    parser.add_argument("--out", type=Path, default=ROOT / "target/zips", help="default: target/zips")
    how = parser.add_mutually_exclusive_group()
    how.add_argument("--from", dest="bundle", type=Path, metavar="ZIP", help="pack a release's functions, without Rust")
    how.add_argument("--arm64", action="store_true", help="compile for arm64 instead of x86_64")
    how.add_argument("--debug", action="store_true", help="compile quickly, for an emulator on this machine")
    how.add_argument("--no-compile", action="store_true", help="pack the last build's programs with this configuration")
    return parser.parse_args()


def read_config(directory: Path) -> dict[str, bytes]:
    """Every file in the directory by its relative path, except hidden ones such as .git and .env."""
    if not (directory / CONFIG_FILE).is_file():
        raise BuildError(f"{directory} is not a directory with a file {CONFIG_FILE}")
    files = {}
    size = 0
    for path in visible_files(directory):
        size += path.stat().st_size
        if size > MAX_CONFIG_BYTES:
            raise BuildError(f"{directory} holds over 20 MiB: give the configuration a directory of its own")
        files[path.relative_to(directory).as_posix()] = path.read_bytes()
    return files


def visible_files(directory: Path) -> Iterator[Path]:
    for path in sorted(directory.glob("[!.]*")):
        yield from visible_files(path) if path.is_dir() else [path]


def check_config(files: dict[str, bytes], equitri: Path, copy: Path) -> None:
    """Checks a copy, so that a file which the zips would lack is missed here and not in Lambda."""
    if not equitri.is_file():
        raise BuildError(f"{equitri.parent} holds no earlier build: run once without --no-compile")
    shutil.rmtree(copy, ignore_errors=True)
    for name, content in files.items():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        (copy / name).write_bytes(content)
    if subprocess.run([equitri, "config", "check", CONFIG_FILE], cwd=copy, check=False).returncode != 0:
        raise BuildError("the configuration is not valid, so no zip was changed")
    for text in strings(tomllib.loads(files[CONFIG_FILE].decode("utf-8-sig"))):
        if text.startswith("env:"):
            print(f"warning: the template sets no variable for {text}: use secretsmanager:ID", file=sys.stderr)
        elif text.startswith("file:/"):
            print(f"warning: the functions will not have {text}: use secretsmanager:ID", file=sys.stderr)


def strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for member in value.values() if isinstance(value, dict) else value:
            yield from strings(member)


def compile_for_host(names: list[str], programs: Path, *options: str) -> None:
    binaries = [f"--bin={name}" for name in names]
    messages = cargo("build", "--locked", *options, *binaries, "--message-format=json-render-diagnostics")
    programs.mkdir(parents=True, exist_ok=True)
    for message in map(json.loads, messages.splitlines()):
        if message.get("executable") and (name := message["target"]["name"]) in names:
            shutil.copy(message["executable"], programs / name)


def compile_for_lambda(programs: Path, *, arm64: bool) -> None:
    """cargo-lambda links against Lambda's C library, which is older than most machines'."""
    if not shutil.which("cargo-lambda"):
        raise BuildError("cargo-lambda is not on the PATH: pip install cargo-lambda")
    packages = [f"--package=equitri-{name}" for name in FUNCTIONS]
    built = programs.parent / "lambda"
    machine = "--arm64" if arm64 else "--x86-64"
    cargo("lambda", "build", "--locked", "--profile=shipped", machine, *packages, f"--lambda-dir={built}")
    for name in FUNCTIONS:
        shutil.copy(built / name / "bootstrap", programs / name)


def cargo(*arguments: str) -> str:
    result = subprocess.run(["cargo", *arguments], cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        raise BuildError("the compilation failed")
    return result.stdout


def write_zip(path: Path, program: bytes, config: dict[str, bytes]) -> None:
    """Equal contents give equal bytes, so a deployment leaves an unchanged function alone."""
    entries = [("bootstrap", 0o100755, program)]
    entries += [(f"config/{name}", 0o100644, content) for name, content in config.items()]
    with zipfile.ZipFile(path, "w") as archive:
        for name, mode, content in entries:
            entry = zipfile.ZipInfo(name)
            entry.create_system = 3  # Unix, or the mode is not read
            entry.external_attr = mode << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)


def architecture(program: bytes) -> str:
    elf_machine = program[18:20]
    return "arm64" if elf_machine == b"\xb7\x00" else "x86_64"


if __name__ == "__main__":
    main()
