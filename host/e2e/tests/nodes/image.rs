//! The image under test, built from `deploy/Dockerfile`.

use std::{env, sync::LazyLock};

use wadmit_harness::{Cmd, repo};

const NAME: &str = "wadmit-test/wadmit";

struct Build {
    /// The Dockerfile's arguments. With the same ones, a later `make image` finds Docker's cache.
    arguments: [(&'static str, String); 3],
}

static BUILD: LazyLock<Build> = LazyLock::new(|| {
    let base = |name| Cmd::new(repo("deploy/nodes/images.sh")).arg(name).run().ok().stdout;
    let given = |name| env::var(name).ok().filter(|value| !value.is_empty());
    let arguments = [
        ("PROFILE", given("PROFILE").unwrap_or_else(|| "dev".into())),
        ("BUILDER_IMAGE", given("BUILDER_IMAGE").unwrap_or_else(|| base("builder").trim().into())),
        ("RUNTIME_IMAGE", given("RUNTIME_IMAGE").unwrap_or_else(|| base("runtime").trim().into())),
    ];
    // Every cluster needs these, and would otherwise make them at the same time.
    base("node");
    base("busybox");
    let build = Build { arguments };
    let make = Cmd::new("make").arg("image").arg(format!("IMAGE={NAME}")).dir(repo(""));
    build.apply(make).run().ok();
    build
});

impl Build {
    fn apply(&self, command: Cmd) -> Cmd {
        self.arguments.iter().fold(command, |command, (name, value)| command.env(name, value))
    }
}

/// The image's local name. The first caller builds it.
pub fn built() -> &'static str {
    LazyLock::force(&BUILD);
    NAME
}

/// Gives a command the Dockerfile's arguments as environment variables.
pub fn with_arguments(command: Cmd) -> Cmd {
    BUILD.apply(command)
}
