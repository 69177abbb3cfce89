//! Folders of queries and plans, in which a file goes by its name without the extension.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use hepegg::Result;

use crate::input::{bad_input, files_in};

/// The files of a folder, or the one file that `path` is.
pub fn by_name(path: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut named = BTreeMap::new();
    for file in if path.is_dir() { files_in(path)? } else { vec![path.to_owned()] } {
        let name = file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        if let Some(twin) = named.insert(name, file.clone()) {
            let (twin, file) = (twin.display(), file.display());
            let error = bad_input(format!("{twin} and {file} differ only in their extensions"));
            return Err(error.with_help("keep each kind of file in a folder of its own"));
        }
    }
    Ok(named)
}
