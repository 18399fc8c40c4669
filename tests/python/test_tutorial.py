"""docs/start/tutorial.md works as it is written."""

import os
import shutil
from pathlib import Path

import pytest
from walkthrough import StepFailed, follow

ROOT = Path(__file__).resolve().parents[2]


def test_the_tutorial(program, tmp_path):
    clone = tmp_path / "equitri"
    shutil.copytree(ROOT / "examples", clone / "examples")
    page = (ROOT / "docs/start/tutorial.md").read_text()
    ran = follow(page, clone, f"{program.parent}:{os.environ['PATH']}")
    assert ran == page.count("```sh"), "no step is skipped"


@pytest.mark.parametrize(
    "page",
    [
        "```sh\nfalse\necho and on\n```\n",
        "```sh\nfalse | cat\n```\n",
        "```sh\necho state pending\n```\n\n```text\n… confirmed\n```\n",
        "<!-- test: repeat -->\n```sh\necho pending\n```\n\n```text\nconfirmed\n```\n",
        "```sh\nsleep 60\n```\n",
    ],
)
def test_a_page_that_is_wrong_fails(page, tmp_path):
    with pytest.raises(StepFailed):
        follow(page, tmp_path, os.environ["PATH"], patience=0.5)
