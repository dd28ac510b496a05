//! Lists the SDKs' sources for `wadmit new` to embed, since they are on no registry.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
};

fn main() -> io::Result<()> {
    let sdk = Path::new(&env::var_os("CARGO_MANIFEST_DIR").unwrap()).with_file_name("sdk");
    let mut rust = Vec::from(["LICENSE", "README.md"].map(|name| sdk.join(name)));
    list(&sdk.join("src"), &mut rust)?;
    embed("rust-sdk.rs", &sdk, rust)?;
    let mut go = Vec::new();
    list(&sdk.join("go"), &mut go)?;
    embed("go-sdk.rs", &sdk.join("go"), go)
}

fn embed(name: &str, root: &Path, mut files: Vec<PathBuf>) -> io::Result<()> {
    files.sort();
    let entry = |file: &PathBuf| {
        format!("({:?}, include_str!({file:?})),\n", file.strip_prefix(root).unwrap())
    };
    let entries: String = files.iter().map(entry).collect();
    println!("cargo::rerun-if-changed=../sdk/src\ncargo::rerun-if-changed=../sdk/go");
    fs::write(Path::new(&env::var_os("OUT_DIR").unwrap()).join(name), format!("&[{entries}]"))
}

fn list(folder: &Path, files: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let ends_with = |end| path.to_string_lossy().ends_with(end);
        if path.is_dir() {
            list(&path, files)?;
        } else if [".rs", ".md", ".go", ".mod"].into_iter().any(ends_with) && !ends_with("_test.go")
        {
            files.push(path);
        }
    }
    Ok(())
}
