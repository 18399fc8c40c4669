"""The top-level modules of a crate must not import each other in a circle.

To check any crate without a build, run `python3 tests/python/test_imports.py crates/engine`.
It reads paths, so it does not see a call of a method that another module adds to a type.
"""

import graphlib
import re
import sys
from pathlib import Path

CRATES = ["config", "engine", "server", "store", "table"]
ROOT = Path(__file__).resolve().parents[2]
COMMENT_OR_LITERAL = r"""(?s)//[^\n]*|/\*.*?\*/|\br(#*)".*?"\1|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])'"""
# rustfmt puts the closing brace of an inline module at the start of a line.
INLINE_TESTS = r"(?ms)^#\[cfg\(test\)\]\nmod \w+ \{.*?^\}"


def code_of(file):
    return re.sub(INLINE_TESTS, "", re.sub(COMMENT_OR_LITERAL, "", file.read_text(encoding="utf-8")))


def first_names(path):
    """Returns the first name in each branch of a path. For `{a::{b, c}, d}; ...` those are `a` and `d`."""
    names, depth, previous = [], 0, ","
    for token in re.findall(r"\w+|\S", path):
        if depth <= 1 and previous in "{," and token.isidentifier():
            names.append(token)
        depth += (token == "{") - (token == "}")
        if depth == 0:
            break
        previous = token
    return names


def import_graph(src):
    """Maps each top-level module to those that it uses. What lib.rs itself defines is the module `lib`."""
    lib = code_of(src / "lib.rs")
    modules = re.findall(r"\bmod (\w+);", lib)
    home = {}
    for module, names in re.findall(r"\buse (?:crate::|self::)?(\w+)::([^;]+);", lib):
        assert module not in modules or "*" not in names, f"lib.rs must name what it takes from {module}"
        home |= dict.fromkeys(re.findall(r"(\w+)\s*(?:[,}]|$)", names), module)
    home |= {module: module for module in modules}

    own_code = re.sub(r"\b(use|mod) [^;{]+(\{[^;]*\})?;", "", lib)
    graph = {"lib": {home[name] for name in re.findall(r"\b[A-Z]\w*|\w+(?=::|\()", own_code) if name in home}}
    for file in sorted(src.rglob("*.rs")):
        parts = [part for part in file.relative_to(src).with_suffix("").parts if part != "mod"]
        if parts[0] not in modules or "tests" in parts:
            continue
        code = code_of(file)
        for path in re.finditer(rf"\b(?:crate::|(?:super::){{{len(parts)}}})", code):
            graph.setdefault(parts[0], set()).update(home.get(name, "lib") for name in first_names(code[path.end() :]))
    return {module: sorted(used - {module}) for module, used in graph.items()}


def find_circle(crate):
    """Returns one circle, in which each module imports the next, or None."""
    try:
        graphlib.TopologicalSorter(import_graph(crate / "src")).prepare()
    except graphlib.CycleError as error:
        return " -> ".join(reversed(error.args[1]))
    return None


def test_no_crate_has_a_circle():
    circles = {crate: circle for crate in CRATES if (circle := find_circle(ROOT / "crates" / crate))}
    assert not circles, f"Modules import each other in a circle: {circles}"


def test_a_circle_behind_a_re_export_is_found(tmp_path):
    src = tmp_path / "src"
    (src / "order").mkdir(parents=True)
    (src / "lib.rs").write_text("mod customer; mod order; pub use customer::Customer; pub use order::{Line, Order};")
    (src / "order/mod.rs").write_text("mod line; pub use line::Line; pub struct Order;")
    (src / "order/line.rs").write_text("pub struct Line(super::super::Customer);")
    (src / "customer.rs").write_text("// A comment may name crate::Order.\npub struct Customer;")
    assert find_circle(tmp_path) is None

    (src / "customer.rs").write_text("use crate::{Order}; pub struct Customer(Vec<Order>);")
    assert find_circle(tmp_path) in ("customer -> order -> customer", "order -> customer -> order")


if __name__ == "__main__":
    sys.exit(find_circle(Path(sys.argv[1])))
