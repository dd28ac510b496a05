//! `wadmit test`.

use std::{fs, path::PathBuf};

use anstream::{print, println};
use anyhow::{Context, Result, bail};

use super::{
    cache,
    exit::Exit,
    terminal::{self, BAD, CAUTION, DIM, GOOD, HEADING, count, paint, with_diff_colours},
};
use crate::offline::cases::{self, CaseFile, Runner, Suite};

/// Run the cases in case files against built modules
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit test
  wadmit test --filter arm64 cases.yaml
  wadmit test --update
  wadmit test --modules target/plugins --junit report.xml plugins/

Exits 1 if a case fails. `wadmit schema cases` describes the files.")]
pub struct Args {
    /// Case files, or folders to search for cases.yaml and *.cases.yaml
    #[arg(default_value = ".", value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Test this config, whichever the case files name
    #[arg(long, short, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Take modules from this folder, whichever the configs name
    #[arg(long, value_name = "FOLDER")]
    modules: Option<PathBuf>,
    /// Run only the cases with this in their name
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Make each case expect what now happens
    #[arg(long)]
    update: bool,
    /// Also write the results here, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    cache: cache::Args,
}

pub async fn run(args: Args) -> Result<Exit> {
    let files = args.case_files()?;
    let filter = args.filter.unwrap_or_default();
    if !files.iter().flat_map(|file| &file.cases).any(|case| case.name.contains(&filter)) {
        bail!("no case has {filter:?} in its name");
    }
    let named_files = files.iter().flat_map(CaseFile::named_files).collect();
    let sandbox = Box::new(move |config: &_| args.cache.options(config));
    let runner =
        Runner { modules: args.modules, sandbox, filter, update: args.update, named_files };
    let mut suites = Vec::new();
    for file in &files {
        let suite = runner.run(file).await?;
        show(&suite);
        suites.push(suite);
    }
    if let Some(file) = &args.junit {
        let xml = cases::junit(&suites)?;
        let written =
            fs::create_dir_all(file.with_file_name("")).and_then(|()| fs::write(file, xml));
        written.with_context(|| format!("cannot write {}", file.display()))?;
    }
    let results = || suites.iter().flat_map(|suite| &suite.results);
    let failed = results().filter(|result| !result.failures.is_empty()).count();
    let all = results().count();
    println!("{}: {} passed, {failed} failed", count(all, "case"), all - failed);
    if results().any(|result| result.is_outdated) {
        println!("If what now happens is right, `wadmit test --update` makes the cases expect it.");
    }
    Ok(if failed > 0 { Exit::Finding } else { Exit::Fine })
}

impl Args {
    fn case_files(&self) -> Result<Vec<CaseFile>> {
        let (mut files, mut problems) = (Vec::new(), Vec::new());
        for path in &self.paths {
            let found = cases::find(path)?;
            if found.is_empty() {
                let folder = path.display();
                problems.push(format!(
                    "there is no cases.yaml or *.cases.yaml under {folder}; name a file"
                ));
            }
            for file in found {
                match CaseFile::load(&file) {
                    Ok(mut file) => {
                        file.config = self.config.clone().unwrap_or(file.config);
                        files.push(file);
                    }
                    Err(found) => problems.push(found.to_string()),
                }
            }
        }
        if problems.is_empty() { Ok(files) } else { bail!("{}", problems.join("\n")) }
    }
}

fn show(suite: &Suite) {
    let file = suite.file.strip_prefix(".").unwrap_or(&suite.file).display().to_string();
    suite.warnings.iter().for_each(|warning| terminal::warn(warning));
    println!("{}", paint(HEADING, &file));
    for result in &suite.results {
        let name = terminal::printable(&result.name);
        if result.failures.is_empty() {
            let word = if result.updated { paint(CAUTION, "updated") } else { paint(GOOD, "ok") };
            println!("  {word}  {name}");
            continue;
        }
        println!("  {}  {name} ({file}:{})", paint(BAD, "FAILED"), result.line);
        result.failures.iter().for_each(|failure| print!("{}", with_diff_colours(failure)));
        result
            .logs
            .iter()
            .for_each(|line| println!("    {}", paint(DIM, &format!("log of {line}"))));
    }
}
