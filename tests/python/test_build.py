"""infra/build.py as a user runs it, with the real `equitri` and stand-ins for the functions' programs."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
FUNCTIONS = sorted(path.parent.name for path in ROOT.glob("functions/*/Cargo.toml"))
CONFIG = """
[links.gridsz]
url = "https://peer.example/api"
system_id = "ERP"
accept_tokens = ["secretsmanager:equitri/peer-token"]
auth = { token = "secretsmanager:equitri/our-token" }
schema = "schemas/task.json"
"""


class Project:
    def __init__(self, directory):
        self.config = directory / "my config"
        self.out = directory / "zips"
        (self.config / "schemas").mkdir(parents=True)
        (self.config / "equitri.toml").write_text(CONFIG)
        (self.config / "schemas/task.json").write_text('{"type": "object"}')

    def build(self, how="--no-compile"):
        command = [sys.executable, ROOT / "infra/build.py", how, self.config, "--out", self.out]
        return subprocess.run(command, capture_output=True, text=True)

    def zips(self):
        return {path.stem: path.read_bytes() for path in self.out.glob("*.zip")}


@pytest.fixture(scope="session")
def equitri(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("compiled"))
    result = project.build("--debug")
    assert result.returncode == 0, result.stderr
    yield project.out / "programs/equitri"
    shutil.rmtree(project.out)


@pytest.fixture
def project(tmp_path, equitri):
    project = Project(tmp_path)
    (project.out / "programs").mkdir(parents=True)
    (project.out / "programs/equitri").symlink_to(equitri)
    for name in FUNCTIONS:
        (project.out / "programs" / name).write_text(f"the program {name}")
    return project


def test_each_zip_holds_its_program_and_the_visible_files(project):
    (project.config / ".env").write_text("KEY=private")

    assert project.build().returncode == 0

    assert sorted(project.zips()) == FUNCTIONS
    with zipfile.ZipFile(project.out / "merge.zip") as archive:
        assert archive.namelist() == ["bootstrap", "config/equitri.toml", "config/schemas/task.json"]
        assert archive.read("bootstrap") == b"the program merge"
        assert archive.getinfo("bootstrap").external_attr >> 16 & 0o111 == 0o111


def test_a_wrong_configuration_is_named_and_changes_no_zip(project):
    project.build()
    before = project.zips()
    (project.config / "equitri.toml").write_text(CONFIG.replace("system_id", "sytem_id"))

    result = project.build()

    assert result.returncode == 1
    assert "sytem_id" in result.stdout + result.stderr
    assert project.zips() == before != {}


def test_a_schema_that_the_zips_would_lack_is_refused(project):
    (project.config / "schemas").rename(project.config.parent / "schemas")
    (project.config / "equitri.toml").write_text(CONFIG.replace("schemas/", "../schemas/"))

    assert project.build().returncode == 1
    assert project.zips() == {}


def test_a_secret_from_the_environment_gets_a_warning_also_in_a_file_saved_on_windows(project):
    text = "\ufeff" + CONFIG.replace("secretsmanager:equitri/peer-token", "env:PEER_TOKEN").replace("\n", "\r\n")
    (project.config / "equitri.toml").write_bytes(text.encode())

    result = project.build()

    assert result.returncode == 0
    assert "sets no variable for env:PEER_TOKEN" in result.stderr


def test_packing_before_any_build_says_what_to_do(tmp_path):
    result = Project(tmp_path).build()

    assert result.returncode == 1
    assert "run once without --no-compile" in result.stderr


def test_no_function_depends_on_sqlite():
    def crates_of(packages):
        command = ["cargo", "tree", "--locked", "--edges=normal", "--prefix=none"]
        command += [f"--package={package}" for package in packages]
        lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout.splitlines()
        return {line.split()[0] for line in lines if line}

    assert "libsqlite3-sys" not in crates_of(f"equitri-{function}" for function in FUNCTIONS)
    of_the_command = crates_of(["equitri"])
    assert "libsqlite3-sys" in of_the_command
    assert "dynoxide-rs" not in of_the_command
