//! A team's grants, cut down to its ceiling's. What a grant leaves out, it takes from there.

use wadmit_sdk::__syntax::Pointer;

use crate::{
    config::{
        grant::{LookupGrant, RegistryGrant},
        team::Team,
    },
    kinds::ResourceName,
};

pub(super) fn lookups(
    asked: &[LookupGrant],
    team: &Team,
    breach: &mut dyn FnMut(String, String),
) -> Vec<LookupGrant> {
    let (mut granted, of) = (Vec::new(), &team.name);
    for (index, asked) in asked.iter().enumerate() {
        let name = ResourceName::of(asked);
        let ceiling = Vec::from_iter(team.lookups.iter().filter(|it| ResourceName::of(it) == name));
        let common = Vec::from_iter(ceiling.iter().filter_map(|most| common(asked, most, team)));
        match asked.namespaces.iter().find(|it| !team.namespaces.contains(it)) {
            _ if common.iter().any(|common| is_whole(asked, common)) => {}
            _ if ceiling.is_empty() => breach(
                format!("lookups/{index}/resource"),
                format!("the ceiling of team {of} has no {name} in its `lookups`"),
            ),
            Some(outside) => breach(
                format!("lookups/{index}/namespaces"),
                format!("{outside} is not among the namespaces of team {of}: {}", team.namespaces),
            ),
            None => breach(
                format!("lookups/{index}"),
                format!("the ceiling of team {of} grants {name} only with {}", bounds(&ceiling)),
            ),
        }
        granted.extend(common);
    }
    granted
}

/// What both grant, within the team's namespaces. `None` if that is nothing.
fn common(asked: &LookupGrant, most: &LookupGrant, team: &Team) -> Option<LookupGrant> {
    let is_in = |most: &[String], name: &String| most.is_empty() || most.contains(name);
    let is_held = |grant: &LookupGrant, pointer: &String| {
        let pair = LookupGrant::cached(&[grant]).ok().zip(Pointer::parse(pointer).ok());
        grant.fields.is_empty() || pair.is_some_and(|(cached, pointer)| cached.holds(&pointer))
    };
    let mut common = LookupGrant {
        namespaces: within(&asked.namespaces, &most.namespaces, |name| {
            team.namespaces.contains(name) && is_in(&most.namespaces, name)
        })?,
        names: within(&asked.names, &most.names, |name| is_in(&most.names, name))?,
        fields: within(&asked.fields, &most.fields, |pointer| is_held(most, pointer))?,
        team_namespaces: Some(team.namespaces.clone()),
        ..asked.clone()
    };
    let index = within(&asked.index, &most.index, |_| true).unwrap_or_default();
    common.index = index.into_iter().filter(|pointer| is_held(&common, pointer)).collect();
    Some(common)
}

/// Those that are `asked` for and allowed, or the `most` if none is asked for. `None` if all are refused.
fn within(
    asked: &[String],
    most: &[String],
    allows: impl Fn(&String) -> bool,
) -> Option<Vec<String>> {
    if asked.is_empty() {
        return Some(most.to_vec());
    }
    Some(Vec::from_iter(asked.iter().filter(|it| allows(it)).cloned())).filter(|it| !it.is_empty())
}

fn lists(grant: &LookupGrant) -> [(&'static str, &[String]); 3] {
    [("namespaces", &grant.namespaces), ("names", &grant.names), ("fields", &grant.fields)]
}

/// Whether nothing that was `asked` for is missing from `common`.
fn is_whole(asked: &LookupGrant, common: &LookupGrant) -> bool {
    lists(asked).iter().zip(lists(common)).all(|(asked, common)| asked.1.len() <= common.1.len())
        && asked.index.len() <= common.index.len()
}

fn bounds(ceiling: &[&LookupGrant]) -> String {
    let each = ceiling.iter().map(|grant| {
        let given = lists(grant).into_iter().filter(|(_, list)| !list.is_empty());
        Vec::from_iter(given.map(|(key, list)| format!("{key}: [{}]", list.join(", ")))).join(", ")
    });
    Vec::from_iter(each.map(|keys| format!("`{keys}`"))).join(" or ")
}

/// A login goes only to the hosts that the ceiling names, and only where its own CAs vouch for them.
pub(super) fn registries(
    asked: &[RegistryGrant],
    team: &Team,
    breach: &mut dyn FnMut(String, String),
) -> Vec<RegistryGrant> {
    let (mut granted, of) = (Vec::new(), &team.name);
    for (index, asked) in asked.iter().enumerate() {
        let (host, mut breach) =
            (&asked.host, |key: &str, why| breach(format!("registries/{index}/{key}"), why));
        let Some(most) = team.registries.iter().find(|most| most.host == *host) else {
            breach("host", format!("the ceiling of team {of} has no {host} in its `registries`"));
            continue;
        };
        let is_allowed = |host: &String| most.auth_hosts.contains(host);
        if let Some(other) = asked.auth_hosts.iter().find(|host| !is_allowed(host)) {
            breach("authHosts", format!("the ceiling of team {of} has no {other} for {host}"));
        }
        let auth_hosts =
            within(&asked.auth_hosts, &most.auth_hosts, is_allowed).unwrap_or_default();
        let trusted_root = most.trusted_root.clone();
        if asked.trusted_root.is_some() && asked.trusted_root != trusted_root {
            breach("trustedRoot", format!("is set by the ceiling of team {of}; take it out"));
        }
        let grant = match asked.ca_folder {
            Some(_) => {
                RegistryGrant { auth_secret: None, auth_hosts, trusted_root, ..asked.clone() }
            }
            None => RegistryGrant { auth_hosts, ..most.clone() },
        };
        if asked.auth_secret.is_some() && asked.auth_secret != most.auth_secret {
            breach("authSecret", format!("the ceiling of team {of} has no such login for {host}"));
        } else if asked.auth_secret.is_some() && grant.auth_secret.is_none() {
            breach("caFile", "the ceiling's login is used only with the ceiling's `caFile`".into());
        }
        granted.push(grant);
    }
    granted
}
