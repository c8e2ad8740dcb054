//! `outside`: uses the crates as a stranger would, from a git URL and as they are packaged.
//!
//! The projects are in `tests/outside`. They have no lock file, so they get the newest of each
//! dependency.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::cargo;
use crate::workspace::{CORE, Package, Workspace};

const CLI: &str = "chatpost-cli";
const PACKAGED_FILES: [&str; 3] = ["README.md", "LICENSE-MIT", "LICENSE-APACHE"];
/// Each README whose first Rust snippet is a file of the projects.
const SNIPPETS: [(&str, &str); 3] = [
    ("README.md", "bot/main.rs"),
    ("crates/core/README.md", "app/alert.rs"),
    ("crates/testkit/README.md", "app/tests/it/handler.rs"),
];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Step {
    /// Build the README's bot and install the CLI, from a git URL
    Git,
    /// The same, from the packaged crates
    Packaged,
    /// Test an application and a new channel on the packaged crates
    App,
    /// Check the packaged crates' features, alone and together
    Features,
}

/// Runs these steps, or all of them.
pub(crate) fn run(checkout: &Shell, steps: &[Step]) -> Result<()> {
    let Workspace { packages, target } = Workspace::read(checkout)?;
    let crates = Vec::from_iter(packages.into_iter().filter(Package::is_published));
    let target = target.join("outside");
    let (folder, shell) = (tempfile::tempdir()?, Shell::new()?);
    shell.change_dir(folder.path());
    shell.set_var("CARGO_TARGET_DIR", &target);
    shell.set_var("CARGO_INCREMENTAL", "0");
    shell.set_var("CARGO_PROFILE_DEV_DEBUG", "false");
    lay_out(checkout, &shell, &crates, &target)?;

    let wanted = |step| steps.is_empty() || steps.contains(&step);
    if wanted(Step::Git) {
        let url = snapshot(checkout, &target)?;
        let manifest = shell.read_file("bot/Cargo.toml")?;
        let manifest = manifest.replace("\"0.1\"", &format!("{{ git = {url:?} }}"));
        shell.write_file("from-git/Cargo.toml", manifest)?;
        shell.copy_file("bot/main.rs", "from-git")?;
        let _inside = shell.push_dir("from-git");
        bot_and_cli(&shell, &["--git", &url, CLI])?;
    }
    if wanted(Step::Packaged) {
        // The bot's build has just locked the newest versions. Asking a mirror of the registry
        // again could get an index that lacks one of them.
        bot_and_cli(&shell, &["--locked", "--path", "packaged/chatpost-cli"])?;
    }
    if wanted(Step::App) {
        cargo(&shell, "test -p app -p chatpost-acme --test it --test acme").run()?;
    }
    if wanted(Step::Features) {
        features(&shell, &crates)?;
    }
    Ok(())
}

/// Copies the projects to `shell`'s folder, and unpacks the crates beside them.
fn lay_out(checkout: &Shell, shell: &Shell, crates: &[Package], target: &Path) -> Result<()> {
    let projects = checkout.current_dir().join("tests/outside/.");
    cmd!(shell, "cp -Rp {projects} .").run()?;
    for (readme, file) in SNIPPETS {
        let text = checkout.read_file(readme)?;
        let block = text.split("```").find(|it| it.starts_with("rust"));
        let (_, code) = block
            .and_then(|it| it.split_once('\n'))
            .with_context(|| format!("{readme} has no Rust snippet"))?;
        shell.write_file(file, code)?;
    }

    let package = "package --workspace --no-verify --allow-dirty --quiet --target-dir";
    cargo(checkout, package).arg(target).run()?;
    let mut manifest = shell.read_file("Cargo.toml")?;
    for it in crates {
        unpack(shell, it, target)?;
        manifest += &format!("{0} = {{ path = \"packaged/{0}\" }}\n", it.name);
    }
    shell.write_file("Cargo.toml", manifest)?;
    crate::new_channel::run(shell, "acme")
}

fn unpack(shell: &Shell, it: &Package, target: &Path) -> Result<()> {
    let Package { name, version, manifest_path, .. } = it;
    let archive = target.join(format!("package/{name}-{version}.crate"));
    let folder = shell.create_dir(format!("packaged/{name}"))?;
    cmd!(shell, "tar -xzf {archive} -C {folder} --strip-components 1").quiet().run()?;
    for file in PACKAGED_FILES {
        ensure!(folder.join(file).is_file(), "{name} is packaged without a {file}");
    }
    // Packaged files all have one old time, so cargo would not rebuild what has changed.
    for file in cmd!(shell, "tar -tzf {archive}").read()?.lines() {
        let file = file.split_once('/').map_or(file, |(_, file)| file);
        if let Ok(original) = manifest_path.with_file_name(file).metadata() {
            File::open(folder.join(file))?.set_modified(original.modified()?)?;
        }
    }
    Ok(())
}

/// Commits the files as they are now to a repository of their own, and gives its URL.
fn snapshot(checkout: &Shell, target: &Path) -> Result<String> {
    let repository = target.join("chatpost.git");
    cmd!(checkout, "git init --quiet --bare {repository}").run()?;
    let git = || {
        let author = ["-c", "user.name=xtask", "-c", "user.email=", "-c", "commit.gpgsign=false"];
        cmd!(checkout, "git --git-dir {repository} --work-tree . {author...}").quiet()
    };
    git().args(["add", "--all"]).run()?;
    if !git().args(["status", "--porcelain"]).read()?.is_empty() {
        git().args(["commit", "--quiet", "--no-verify", "--message", "Snapshot"]).run()?;
    }
    Ok(format!("file://{}", repository.display()))
}

/// Both run with no channel's variables, so neither reaches a platform.
fn bot_and_cli(shell: &Shell, source: &[&str]) -> Result<()> {
    cargo(shell, "build --package bot").run()?;
    let bot = Path::new(&shell.var("CARGO_TARGET_DIR")?).join("debug/bot");
    let complaint = shell.cmd(bot).env_clear().ignore_status().read_stderr()?;
    ensure!(complaint.contains("TELEGRAM_BOT_TOKEN"), "with no token, the bot said: {complaint}");

    let install = "install --debug --no-default-features --features telegram --root installed";
    cargo(shell, install).args(source).run()?;
    let chatpost = shell.current_dir().join("installed/bin/chatpost");
    let run = cmd!(shell, "{chatpost} run -- cat").env_clear().env("PATH", shell.var("PATH")?);
    let answer = run.stdin("an echo\n").read()?;
    ensure!(answer.contains("an echo"), "`run -- cat` answered: {answer}");
    Ok(())
}

/// Each library is checked bare, and the core with each feature alone. Each feature of the CLI is
/// checked beside all of the others' features, so that cargo checks their dependencies only once.
fn features(shell: &Shell, crates: &[Package]) -> Result<()> {
    let check = || cargo(shell, "check --quiet --no-default-features");
    let (cli, libraries): (Vec<_>, Vec<_>) = crates.iter().partition(|it| it.name == CLI);
    let mut everything = vec![format!("--package={CLI}")];
    for library in libraries {
        let package = format!("--package={}", library.name);
        check().arg(&package).run()?;
        for flag in library.feature_flags() {
            if library.name == CORE {
                check().args([&package, &flag]).run()?;
            }
            everything.push(flag);
        }
        everything.push(package);
    }
    let flags: Vec<_> = cli.iter().flat_map(|it| it.feature_flags()).collect();
    for flags in flags.chunks(1).chain([&[], &flags[..]]) {
        eprintln!("checking {CLI} with {flags:?}");
        check().args(&everything).args(flags).quiet().run()?;
    }
    Ok(())
}
