//! Cargo cannot see which files `include_dir!` reads, so this tells it.

fn main() {
    println!("cargo::rerun-if-changed=console");
}
