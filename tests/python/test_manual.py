"""The manual points at files and headings that exist, and stays short enough to be read."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
MANUAL = [ROOT / "README.md", *sorted(DOCS.rglob("*.md"))]
GENERATED = [DOCS / f"reference/{name}.md" for name in ["settings", "commands", "errors", "metrics"]]
WAY_TO_PRODUCTION = [
    ROOT / "README.md",
    DOCS / "start/ideas.md",
    DOCS / "start/tutorial.md",
    DOCS / "start/production.md",
    DOCS / "guides/erp.md",
]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def words(pages):
    """As `wc -w` counts them."""
    return sum(len(page.read_text().split()) for page in pages)


@pytest.mark.parametrize("page", [*MANUAL, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_each_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_walks_through_the_code_name_files_that_exist():
    paths = re.findall(r"`(\w+/src/[\w/.]+)`", (DOCS / "internals/architecture.md").read_text())
    assert len(paths) > 20
    assert [path for path in paths if not (ROOT / "crates" / path).exists()] == []


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page for page in DOCS.rglob("*.md") if f"]({page.relative_to(ROOT)})" not in readme] == []


def test_the_pages_that_comments_and_messages_name_exist():
    # A fixture keeps the words of the release that wrote it.
    search = ["git", "grep", "-Ioh", "-E", r"docs/[a-z/-]+\.md", "--", ".", ":!tests/fixtures"]
    named = set(subprocess.run(search, cwd=ROOT, capture_output=True, text=True, check=True).stdout.split())
    assert sorted(path for path in named if not (ROOT / path).exists()) == []


def test_the_way_to_production_is_short():
    assert words(WAY_TO_PRODUCTION) <= 5_800


def test_the_written_pages_are_short():
    assert words(page for page in MANUAL if page not in GENERATED) < 28_000
