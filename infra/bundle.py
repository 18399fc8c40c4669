#!/usr/bin/env python3
"""Puts the functions that infra/build.py has compiled into a release's Lambda zip, and prints its path.

The zip holds no configuration. A user adds their own with `infra/build.py --from`.
"""

import argparse
import hashlib
import sys
import zipfile
from pathlib import Path

from build import FUNCTIONS, ROOT, VERSION_FILE, architecture, version


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--zips", type=Path, default=ROOT / "target/zips", help="the --out of infra/build.py")
    parser.add_argument("--dist", type=Path, default=ROOT / "target/dist", help="default: target/dist")
    arguments = parser.parse_args()
    programs: Path = arguments.zips / "programs"
    try:
        functions = {name: (programs / name).read_bytes() for name in FUNCTIONS}
        release = version(programs / "equitri")
    except FileNotFoundError as error:
        sys.exit(f"error: {error.filename} is missing: run infra/build.py first")

    path: Path = arguments.dist / f"equitri-{release}-lambda-{architecture(functions[FUNCTIONS[0]])}.zip"
    path.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path, "w") as bundle:
        for name, content in {VERSION_FILE: release.encode(), **functions}.items():
            bundle.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    Path(f"{path}.sha256").write_text(f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n")
    print(path)


if __name__ == "__main__":
    main()
