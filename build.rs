//! Lists the Java driver's source, which the library carries so that it can build the driver.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let java = env::current_dir()?.join("bindings/java");
    let mut files = Vec::new();
    for root in ["pom.xml", "src/main"] {
        println!("cargo::rerun-if-changed=bindings/java/{root}");
        list(java.join(root), &mut files)?;
    }
    files.sort();
    let entry = |file: &PathBuf| {
        format!("({:?}, include_str!({file:?})),\n", file.strip_prefix(&java).expect("it is there"))
    };
    let listing = format!("&[\n{}]", files.iter().map(entry).collect::<String>());
    let folder = env::var_os("OUT_DIR").expect("cargo sets it");
    fs::write(Path::new(&folder).join("java.rs"), listing)
}

fn list(path: PathBuf, files: &mut Vec<PathBuf>) -> io::Result<()> {
    if path.is_dir() {
        return fs::read_dir(path)?.try_for_each(|entry| list(entry?.path(), files));
    }
    if path.extension().is_some_and(|extension| extension == "java" || extension == "xml") {
        files.push(path);
    }
    Ok(())
}
