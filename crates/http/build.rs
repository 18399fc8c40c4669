//! Joins the console's modules into one script, and its styles into one sheet. A new AWS account may run only ten
//! functions at once, and a browser would ask for every module together.
//!
//! It knows the two forms that the console uses: `import { a, b } from "./c.js";` on one line, and `export` before a
//! declaration. Any other fails the build.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

const STYLES: [&str; 3] = ["page", "parts", "task"];

#[derive(Default)]
struct Bundle {
    /// The variable that holds each module's exports. It is `None` while that module's imports are being added.
    modules: HashMap<PathBuf, Option<String>>,
    script: String,
}

fn main() {
    println!("cargo::rerun-if-changed=console");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets it"));
    let mut bundle = Bundle::default();
    bundle.add(Path::new("console/main.js"));
    let styles = STYLES.map(|name| read(Path::new(&format!("console/style/{name}.css")))).join("\n");
    fs::write(out.join("console.js"), bundle.script).expect("the script can be written");
    fs::write(out.join("console.css"), styles).expect("the sheet can be written");
}

impl Bundle {
    /// Adds a module after those that it imports, each in a scope of its own. Gives its variable.
    fn add(&mut self, path: &Path) -> String {
        let path = path.canonicalize().unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        if let Some(known) = self.modules.get(&path) {
            return known.clone().unwrap_or_else(|| panic!("{} is part of a circle of imports", path.display()));
        }
        self.modules.insert(path.clone(), None);
        let (text, mut body, mut exports) = (read(&path), String::new(), Vec::new());
        for line in text.lines() {
            let unknown = || -> ! { panic!("{}: the bundle has no form for: {line}", path.display()) };
            if let Some(import) = line.strip_prefix("import ") {
                let parts = import.strip_suffix("\";").and_then(|import| import.split_once(" from \""));
                let (names, from) = parts.filter(|(names, _)| names.starts_with('{')).unwrap_or_else(|| unknown());
                body += &format!("const {names} = {};\n", self.add(&path.with_file_name(from)));
            } else if let Some(declaration) = line.strip_prefix("export ") {
                let rest = ["function ", "async function ", "const ", "class "]
                    .iter()
                    .find_map(|it| declaration.strip_prefix(it));
                exports.push(rest.and_then(|rest| rest.split([' ', '(']).next()).unwrap_or_else(|| unknown()));
                body += &format!("{declaration}\n");
            } else {
                body += &format!("{line}\n");
            }
        }
        let variable = format!("module{}", self.modules.values().flatten().count());
        self.script += &format!("const {variable} = (() => {{\n{body}return {{ {} }};\n}})();\n\n", exports.join(", "));
        self.modules.insert(path, Some(variable.clone()));
        variable
    }
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}
