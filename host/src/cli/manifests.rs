//! `wadmit manifests`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use rustls::pki_types::pem::{PemObject, SectionKind};
use serde_json::json;
use wadmit_core::{config::Problems, names::is_dns_label, yaml};

use super::{
    exit::Exit,
    terminal::{self, emit},
};
use crate::{
    control::manifests::{Target, configurations, roles},
    source::{absent_teams, team_problems},
};

/// Print the webhook configurations, and the least RBAC for the granted lookups
#[derive(clap::Args)]
#[command(after_help = "Examples:
  wadmit manifests --config wadmit.yaml --namespace wadmit
  wadmit manifests --config wadmit.yaml --namespace wadmit --ca-bundle ca.crt --only webhooks")]
pub struct Args {
    /// The config file
    #[arg(long, short, value_name = "FILE")]
    config: PathBuf,
    /// The namespace that wadmit runs in, which no webhook will see
    #[arg(long, short, value_parser = name)]
    namespace: String,
    /// The name of the configurations and roles
    #[arg(long, default_value = "wadmit", value_parser = name)]
    name: String,
    /// The Service in front of wadmit [default: the name]
    #[arg(long, value_name = "NAME", value_parser = name)]
    service: Option<String>,
    /// The Service's port
    #[arg(long, value_name = "PORT", default_value_t = 443, value_parser = clap::value_parser!(u16).range(1..))]
    service_port: u16,
    /// The ServiceAccount that wadmit runs as [default: the name]
    #[arg(long, value_name = "NAME", value_parser = name)]
    service_account: Option<String>,
    /// The CA of wadmit's certificate, in PEM [default: left for `serve --inject-ca` to fill in]
    #[arg(long, value_name = "FILE")]
    ca_bundle: Option<PathBuf>,
    /// Print just one part
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Webhooks,
    Rbac,
}

pub fn run(args: Args) -> anyhow::Result<Exit> {
    let source = crate::source::read(&args.config)?;
    // Applied without a team's webhooks, the output would unregister them. Roles need only ceilings.
    if args.only != Some(Part::Rbac) {
        let problems: Problems = team_problems(&source).map(|(_, found)| found.clone()).collect();
        ensure!(problems.lines().is_empty(), problems);
        absent_teams(&source).for_each(|warning| terminal::warn(&warning));
    }
    let config = source.config;
    let read = |file: &PathBuf| {
        certificates(file).with_context(|| format!("--ca-bundle {}", file.display()))
    };
    let target = Target {
        ca_bundle: args.ca_bundle.as_ref().map(read).transpose()?,
        service: args.service.unwrap_or_else(|| args.name.clone()),
        name: args.name,
        namespace: args.namespace,
        port: args.service_port,
    };

    let mut objects = Vec::new();
    if args.only != Some(Part::Webhooks) {
        objects.extend(roles(
            &config,
            &target,
            args.service_account.as_ref().unwrap_or(&target.name),
        ));
    }
    if args.only != Some(Part::Rbac) {
        let both = configurations(&config, &target);
        for mut object in [json!(both.mutating), json!(both.validating)] {
            // AKS would add its own namespace exemptions, which would look like drift for ever.
            object["metadata"]["annotations"] = json!({"admissions.enforcer/disabled": "true"});
            if target.ca_bundle.is_none() {
                // Tells readers, `doctor` among them, that the bundle is missing on purpose.
                object["metadata"]["annotations"]["wadmit.dev/inject-ca"] = "true".into();
            }
            objects.push(object);
        }
    }
    let documents = objects.iter().map(|object| format!("---\n{}", yaml::to_string(object)));
    emit(&documents.collect::<String>())?;
    Ok(Exit::Fine)
}

/// What is printed ends up in Git, so a file with a key in it is refused.
fn certificates(file: &PathBuf) -> anyhow::Result<Vec<u8>> {
    let pem = yaml::decode(&std::fs::read(file)?)?;
    ensure!(!pem.contains("PRIVATE KEY"), "it holds a private key; give the certificate alone");
    let sections: Vec<(SectionKind, Vec<u8>)> =
        PemObject::pem_slice_iter(pem.as_bytes()).collect::<Result<_, _>>()?;
    ensure!(
        sections.iter().any(|(kind, _)| *kind == SectionKind::Certificate),
        "it holds no PEM certificate"
    );
    Ok(pem.into())
}

fn name(text: &str) -> anyhow::Result<String> {
    ensure!(is_dns_label(text), "use at most 63 lower-case letters, digits and `-`");
    Ok(text.into())
}
