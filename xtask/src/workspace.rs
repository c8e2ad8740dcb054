//! What cargo knows about the workspace.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use xshell::Shell;

pub(crate) const CORE: &str = "chatpost";
pub(crate) const TESTKIT: &str = "chatpost-testkit";

#[derive(Deserialize)]
pub(crate) struct Workspace {
    pub(crate) packages: Vec<Package>,
    #[serde(rename = "target_directory")]
    pub(crate) target: PathBuf,
}

#[derive(Deserialize)]
pub(crate) struct Package {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) manifest_path: PathBuf,
    pub(crate) dependencies: Vec<Dependency>,
    features: BTreeMap<String, Vec<String>>,
    /// `None` if it may be published anywhere.
    publish: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub(crate) struct Dependency {
    pub(crate) name: String,
    /// `None` for an ordinary one.
    pub(crate) kind: Option<String>,
    pub(crate) optional: bool,
    pub(crate) uses_default_features: bool,
    pub(crate) features: Vec<String>,
}

impl Workspace {
    pub(crate) fn read(shell: &Shell) -> anyhow::Result<Self> {
        let metadata = crate::cargo(shell, "metadata --format-version 1 --no-deps").read()?;
        Ok(serde_json::from_str(&metadata)?)
    }

    pub(crate) fn channels(&self) -> Vec<String> {
        let mut channels: Vec<_> =
            self.packages.iter().filter_map(Package::channel).map(String::from).collect();
        channels.sort_unstable();
        channels
    }
}

impl Package {
    pub(crate) fn is_published(&self) -> bool {
        self.publish.is_none()
    }

    /// The flag for each feature but `default`.
    pub(crate) fn feature_flags(&self) -> impl Iterator<Item = String> {
        let features = self.features.keys().filter(|it| *it != "default");
        features.map(|feature| format!("--features={}/{feature}", self.name))
    }

    /// Every package under `crates` is a channel, but for the core, the test kit and the CLI.
    pub(crate) fn channel(&self) -> Option<&str> {
        let under_crates =
            self.manifest_path.ancestors().nth(2).is_some_and(|it| Path::ends_with(it, "crates"));
        self.name
            .strip_prefix("chatpost-")
            .filter(|name| under_crates && !["testkit", "cli"].contains(name))
    }
}
