//! `new-channel`: a small channel crate that works, to be turned into a real one.

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::cargo;
use crate::workspace::Workspace;

macro_rules! template {
    ($($path:literal),* $(,)?) => {
        [$(($path, include_str!(concat!("../template/", $path, ".in")))),*]
    };
}

const TEMPLATE: [(&str, &str); 12] = template![
    "Cargo.toml",
    "README.md",
    "examples/echo.rs",
    "src/config.rs",
    "src/errors.rs",
    "src/fake.rs",
    "src/lib.rs",
    "src/plan.rs",
    "src/receive.rs",
    "src/send.rs",
    "tests/it/contract.rs",
    "tests/it/main.rs",
];

/// Names that are taken by other packages and test binaries, or that make no type's name.
const RESERVED: [&str; 17] = [
    "bench",
    "call",
    "config",
    "core",
    "crash",
    "draft",
    "error",
    "event",
    "interop",
    "it",
    "part",
    "profile",
    "self",
    "simulation",
    "soak",
    "source",
    "tests",
];

pub(crate) fn run(shell: &Shell, name: &str) -> Result<()> {
    let plain = name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.len() <= 32
        && name.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    ensure!(
        plain,
        "a channel's name is up to 32 lower-case letters and digits, such as `mattermost`"
    );
    let folder = format!("crates/{name}");
    ensure!(!shell.path_exists(&folder) && !RESERVED.contains(&name), "the name {name} is taken");

    let type_name = name[..1].to_uppercase() + &name[1..];
    for (path, text) in TEMPLATE {
        let text = text
            .replace("%name%", name)
            .replace("%Name%", &type_name)
            .replace("%NAME%", &name.to_uppercase());
        shell.write_file(format!("{folder}/{path}"), text)?;
    }
    // Lines break differently with a longer or shorter name.
    cargo(shell, "fmt --package").arg(format!("chatpost-{name}")).quiet().run()?;
    println!(
        "Wrote {folder}. Try `cargo xtask contract-check {name}`, and go on with CONTRIBUTING.md."
    );
    Ok(())
}

/// Shows, in a scratch copy of the workspace, that a new channel passes at once, and that one which
/// lies is named.
pub(crate) fn prove(shell: &Shell) -> Result<()> {
    let target = Workspace::read(shell)?.target;
    let (scratch, copy) = (target.join("scratch-workspace"), Shell::new()?);
    shell.remove_path(&scratch)?;
    for file in
        xshell::cmd!(shell, "git ls-files --cached --others --exclude-standard").read()?.lines()
    {
        if shell.path_exists(file) {
            copy.write_file(scratch.join(file), shell.read_binary_file(file)?)?;
        }
    }
    copy.change_dir(&scratch);
    // The dependencies that are built already serve the copy too.
    copy.set_var("CARGO_TARGET_DIR", &target);

    run(&copy, "acme")?;
    cargo(
        &copy,
        "clippy --workspace --all-features --lib --example acme-echo --test acme -- -D warnings",
    )
    .run()?;
    let check = crate::contract::Args::only("acme");
    crate::contract::run(&copy, &check)?;

    let adapter = copy.read_file("crates/acme/src/lib.rs")?;
    copy.write_file(
        "crates/acme/src/lib.rs",
        adapter.replace("[Capability::Text,", "[Capability::Text, Capability::Silent,"),
    )?;
    let verdict = crate::contract::run(&copy, &check)
        .err()
        .map(|error| error.to_string())
        .unwrap_or_default();
    ensure!(
        verdict.contains("acme (polling), silent:"),
        "a false capability was not caught: {verdict}"
    );
    Ok(shell.remove_path(&scratch)?)
}
