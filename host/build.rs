//! Lists the SDK's sources for `wadmit new` to embed, since the SDK is on no registry.

use std::{env, fs, io, path::Path};

fn main() -> io::Result<()> {
    let sdk = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).with_file_name("sdk");
    let mut files = Vec::new();
    list(&sdk.join("src"), &mut files)?;
    files.extend(["LICENSE", "README.md"].map(|name| sdk.join(name)));
    files.sort();
    let entry = |file: &std::path::PathBuf| {
        format!("({:?}, include_str!({file:?})),\n", file.strip_prefix(&sdk).unwrap())
    };
    let entries: String = files.iter().map(entry).collect();
    println!("cargo::rerun-if-changed=../sdk/src");
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join("sdk.rs"), format!("&[{entries}]"))
}

fn list(folder: &Path, files: &mut Vec<std::path::PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            list(&path, files)?;
        } else if path.extension().is_some_and(|extension| extension == "rs" || extension == "md") {
            files.push(path);
        }
    }
    Ok(())
}
