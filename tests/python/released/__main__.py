"""Records the public surface of a release. docs/internals/testing.md says how to run it."""

import argparse
import sys
import tempfile
from pathlib import Path

from released import changelog, record, settings

ROOT = Path(__file__).resolve().parents[3]
RELEASES = ROOT / "tests/fixtures/released"


def main() -> None:
    parser = argparse.ArgumentParser(prog="released", description="Record the public surface of this commit.")
    parser.add_argument("name", help="the release's version or commit")
    parser.add_argument("--program", type=Path, default=ROOT / "target/debug/equitri")
    arguments = parser.parse_args()
    directory = RELEASES / arguments.name
    if record.load(directory):
        sys.exit(f"{directory} is recorded already, and a record never changes.")
    directory.mkdir(exist_ok=True)
    if missing := keys_without_sample(arguments.program):
        sys.exit(f"First write a .toml file in {directory} that sets these keys:\n" + "\n".join(missing))
    record.save(record.current(ROOT, arguments.program), directory)


def keys_without_sample(program: Path) -> list[str]:
    """The samples of earlier releases count too, once they have had the changelog's edits."""
    text = (ROOT / "CHANGELOG.md").read_text()
    samples = []
    with tempfile.TemporaryDirectory() as scratch:
        for release in RELEASES.iterdir():
            samples += changelog.upgraded_samples(release, text, Path(scratch))
        return settings.keys_without_sample(program, samples)


main()
