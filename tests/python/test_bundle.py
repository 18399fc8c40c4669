"""From a release's archive and Lambda zip to what SAM and Terraform deploy, on a machine without Rust."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FUNCTIONS = sorted(path.parent.name for path in ROOT.glob("functions/*/Cargo.toml"))
ARM64_HEADER = b"\x7fELF".ljust(18, b"\0") + b"\xb7\0"


def run(*command: str | Path, **environment: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def zips_in(directory: Path) -> dict[str, bytes]:
    return {path.stem: path.read_bytes() for path in directory.glob("*.zip")}


@pytest.fixture(scope="module")
def compiled(tmp_path_factory: pytest.TempPathFactory, program: Path) -> Path:
    """What infra/build.py leaves in a clone, with stand-ins for the functions' programs."""
    zips = tmp_path_factory.mktemp("compiled")
    (zips / "programs").mkdir()
    (zips / "programs/equitri").symlink_to(program)
    for name in FUNCTIONS:
        (zips / "programs" / name).write_bytes(ARM64_HEADER + name.encode())
    assert run(ROOT / "infra/build.py", ROOT / "infra/config", "--no-compile", "--out", zips).returncode == 0
    return zips


@pytest.fixture(scope="module")
def bundle(compiled: Path) -> Path:
    return Path(run(ROOT / "infra/bundle.py", "--zips", compiled, "--dist", compiled / "dist").stdout.strip())


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory: pytest.TempPathFactory, program: Path) -> Iterator[Path]:
    directory = tmp_path_factory.mktemp("archive")
    packed = run(ROOT / "infra/archive", program, DIST=str(directory)).stdout.strip()
    subprocess.run(["tar", "-xzf", packed, "--strip-components=1"], cwd=directory, check=True)
    yield directory
    shutil.rmtree(directory)


def build(unpacked: Path, config: Path, *options: str | Path) -> subprocess.CompletedProcess[str]:
    return run(sys.executable, unpacked / "infra/build.py", config, *options, PATH="")


def test_the_zips_equal_those_from_a_clone_and_lie_where_the_template_looks(
    unpacked: Path, bundle: Path, compiled: Path
) -> None:
    result = build(unpacked, unpacked / "infra/config", "--from", bundle)

    assert result.stdout.endswith("Architecture=arm64.\n"), result.stderr
    assert zips_in(unpacked / "target/zips") == zips_in(compiled)
    named = re.findall(r"(?:CodeUri|TemplateURL): (\S+)", (unpacked / "infra/template.yaml").read_text())
    assert len(named) > len(FUNCTIONS)
    assert [path for path in [*named, "terraform/main.tf"] if not (unpacked / "infra" / path).is_file()] == []


def test_the_bundle_is_named_for_its_architecture_and_has_its_checksum(bundle: Path) -> None:
    assert re.fullmatch(r"equitri-[\d.]+-lambda-arm64\.zip", bundle.name)
    subprocess.run(["sha256sum", "--check", f"{bundle}.sha256"], cwd=bundle.parent, check=True)


def test_a_wrong_configuration_gives_no_zip(unpacked: Path, bundle: Path, tmp_path: Path) -> None:
    (tmp_path / "equitri.toml").write_text("[lynx]\n")

    result = build(unpacked, tmp_path, "--from", bundle, "--out", tmp_path / "zips")

    assert "the configuration is not valid" in result.stderr
    assert zips_in(tmp_path / "zips") == {}


def test_the_functions_of_another_release_are_refused(unpacked: Path, tmp_path: Path) -> None:
    with zipfile.ZipFile(tmp_path / "old.zip", "w") as old:
        for name in ["VERSION", *FUNCTIONS]:
            old.writestr(name, "0.0.9")

    assert "is of release 0.0.9" in build(unpacked, unpacked / "infra/config", "--from", tmp_path / "old.zip").stderr


def test_half_a_download_is_refused(unpacked: Path, bundle: Path, tmp_path: Path) -> None:
    (tmp_path / "half.zip").write_bytes(bundle.read_bytes()[: bundle.stat().st_size // 2])

    assert "is damaged" in build(unpacked, unpacked / "infra/config", "--from", tmp_path / "half.zip").stderr


def test_an_archive_asks_for_the_bundle_and_not_for_a_compiler(unpacked: Path) -> None:
    assert "with --from" in build(unpacked, unpacked / "infra/config").stderr
