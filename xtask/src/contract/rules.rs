//! The dependency rules, which keep a one-channel bot from compiling any other channel.

use crate::workspace::{CORE, Dependency, Package, TESTKIT, Workspace};

/// The core features that a channel may switch on. The store is the application's choice.
const CHANNEL_FEATURES: [&str; 2] = ["http", "websocket"];

pub(super) fn broken(workspace: &Workspace, channels: &[String]) -> Vec<String> {
    let mut faults = Vec::new();
    for package in &workspace.packages {
        let is_channel = package.channel().is_some_and(|name| channels.iter().any(|it| it == name));
        if is_channel && !package.dependencies.iter().any(|it| it.name == CORE && it.kind.is_none())
        {
            faults.push(format!("{} does not depend on the core", package.name));
        }
        if is_channel || [CORE, TESTKIT].contains(&package.name.as_str()) {
            let fault =
                |dependency| Some(format!("{} {}", package.name, fault(package, dependency)?));
            faults.extend(package.dependencies.iter().filter_map(fault));
        }
    }
    faults
}

fn fault(package: &Package, dependency: &Dependency) -> Option<String> {
    let (name, for_users) = (dependency.name.as_str(), dependency.kind.is_none());
    let extra = |feature: &String| !CHANNEL_FEATURES.contains(&feature.as_str());
    match name {
        CORE if package.channel().is_some() && for_users => (dependency.uses_default_features
            || dependency.features.iter().any(extra))
        .then(|| format!("switches on more of the core than {}", CHANNEL_FEATURES.join(" and "))),
        TESTKIT if for_users && !dependency.optional => {
            Some("has the test kit outside its `fake` feature".into())
        }
        CORE | TESTKIT => None,
        _ => (name.starts_with("chatpost-") && name != package.name)
            .then(|| format!("depends on {name}")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_rule_catches_its_breach() {
        let dependency = |name, features: &[&str], kind: Option<&str>| json!({ "name": name, "features": features, "kind": kind, "optional": false, "uses_default_features": false });
        let package = |name, dependencies| json!({ "name": name, "version": "0.1.0", "manifest_path": "/crates/x/Cargo.toml", "features": {}, "dependencies": dependencies });
        let packages = [
            package("chatpost", vec![dependency("chatpost-good", &[], Some("dev"))]),
            package(
                "chatpost-good",
                vec![dependency(CORE, &["http"], None), dependency(TESTKIT, &[], Some("dev"))],
            ),
            package(
                "chatpost-greedy",
                vec![dependency(CORE, &["sqlite"], None), dependency(TESTKIT, &[], None)],
            ),
            package("chatpost-lost", vec![dependency("chatpost-good", &[], None)]),
        ];
        let workspace: Workspace =
            serde_json::from_value(json!({ "packages": packages, "target_directory": "" }))
                .unwrap();
        assert_eq!(
            broken(&workspace, &workspace.channels()),
            [
                "chatpost depends on chatpost-good",
                "chatpost-greedy switches on more of the core than http and websocket",
                "chatpost-greedy has the test kit outside its `fake` feature",
                "chatpost-lost does not depend on the core",
                "chatpost-lost depends on chatpost-good",
            ]
        );
    }
}
