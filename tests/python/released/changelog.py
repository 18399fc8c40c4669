"""What CHANGELOG.md says has been broken since a release. docs/internals/testing.md describes how it is written."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path


def since(changelog: str, release: str) -> list[str]:
    """The sections of all later releases, the oldest first. They stand above the release's own."""
    _introduction, *parts = re.split(r"^## +(.*?) *$", changelog, flags=re.MULTILINE)
    headings, sections = parts[::2], parts[1::2]
    if release not in headings:
        raise LookupError(f"CHANGELOG.md has no heading '## {release}'.")
    return sections[: headings.index(release)][::-1]


def unnamed(breaks: Iterable[str], sections: list[str]) -> list[str]:
    """The breaks that no section names. A name is the whole text of one break, on a line of its own."""
    named = {name for section in sections for name in re.findall(r"^- Breaks: `(.+)`$", section, re.MULTILINE)}
    return [found for found in breaks if found not in named]


def upgraded(sample: str, sections: list[str]) -> str:
    """A configuration after the edits that the sections show in `diff` blocks. An edit replaces whole lines only."""
    text = "\n" + sample.removesuffix("\n") + "\n"
    for section in sections:
        for block in re.findall(r"^```diff\n(.*?)^```$", section, re.MULTILINE | re.DOTALL):
            lines = block.splitlines()
            old = [line[1:] for line in lines if not line.startswith("+")]
            new = [line[1:] for line in lines if not line.startswith("-")]
            if not any(old):
                raise ValueError(f"This edit in CHANGELOG.md needs a line that says where it goes:\n{block}")
            text = text.replace("\n".join(["", *old, ""]), "\n".join(["", *new, ""]))
    return text[1:]


def upgraded_samples(record: Path, changelog: str, scratch: Path) -> list[Path]:
    """Copies a release's record into `scratch`, and edits its sample configurations as a user would."""
    samples = sorted(shutil.copytree(record, scratch / record.name).glob("*.toml"))
    for sample in samples:
        sample.write_text(upgraded(sample.read_text(), since(changelog, record.name)))
    return samples
