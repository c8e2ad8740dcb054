//! Builds `tests/fuzz` with libFuzzer's instrumentation, on the stable toolchain, and runs it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::cargo;
use crate::workspace::Workspace;

const TARGETS: [&str; 4] = ["render", "target", "decode", "webhook"];
/// Naming the target keeps the instrumentation out of build scripts, which could not link with it.
const BUILD: &str = "build --manifest-path tests/fuzz/Cargo.toml --target";
const RUSTFLAGS: &str = "--cfg=fuzzing -Cpasses=sancov-module \
    -Cllvm-args=-sanitizer-coverage-level=4 \
    -Cllvm-args=-sanitizer-coverage-inline-8bit-counters \
    -Cllvm-args=-sanitizer-coverage-pc-table \
    -Cllvm-args=-sanitizer-coverage-trace-compares";
/// An input that takes longer, or more memory, is a finding.
const LIMITS: [&str; 3] = ["-timeout=20", "-rss_limit_mb=1024", "-max_len=4096"];

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only these targets
    #[arg(value_name = "TARGET", value_parser = TARGETS, default_values = TARGETS)]
    targets: Vec<String>,
    /// How long each target runs
    #[arg(long, value_name = "N", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u16).range(1..))]
    seconds: u16,
}

pub(crate) fn run(shell: &Shell, args: &Args) -> Result<()> {
    let folder = Workspace::read(shell)?.target.join("fuzz");
    let fuzzer = build(shell, &folder)?;
    let time = format!("-max_total_time={}", args.seconds);
    for target in &args.targets {
        let corpus = shell.create_dir(folder.join("corpus").join(target))?;
        let findings = shell.create_dir(folder.join("findings"))?.join(format!("{target}-"));
        let (seeds, findings) = (seeds(shell, target)?, findings.display().to_string());
        let fuzz = cmd!(shell, "{fuzzer} {LIMITS...} {time} -artifact_prefix={findings}");
        let fuzz = fuzz.args(["-verbosity=0", "-print_final_stats=1"]).arg(corpus).args(seeds);
        fuzz.env("CHATPOST_FUZZ", target).run().with_context(|| {
            let again = format!("CHATPOST_FUZZ={target} {} {findings}…", fuzzer.display());
            format!("`{target}` failed; to repeat a finding, run {again}")
        })?;
    }
    Ok(())
}

/// The fuzzer is outside the workspace, whose lints would not notice that it no longer builds.
pub(crate) fn lint(shell: &Shell) -> Result<()> {
    use_shipped_versions(shell)?;
    cargo(shell, "fmt --check --manifest-path tests/fuzz/Cargo.toml").run()?;
    let clippy = cargo(shell, "clippy --manifest-path tests/fuzz/Cargo.toml --target-dir");
    Ok(clippy.arg(Workspace::read(shell)?.target).args(["--", "-D", "warnings"]).run()?)
}

fn use_shipped_versions(shell: &Shell) -> Result<()> {
    Ok(shell.copy_file("Cargo.lock", "tests/fuzz")?)
}

fn build(shell: &Shell, folder: &Path) -> Result<PathBuf> {
    use_shipped_versions(shell)?;
    let host = cmd!(shell, "rustc --print host-tuple").read()?;
    let build = cargo(shell, BUILD).arg(&host).arg("--target-dir").arg(folder);
    build.env("RUSTFLAGS", RUSTFLAGS).run().context("cannot build the fuzzer")?;
    Ok(folder.join(host).join("debug/chatpost-fuzz"))
}

/// A folder of seeds is named after its target or, for `decode`, after a channel.
fn seeds(shell: &Shell, target: &str) -> Result<Vec<PathBuf>> {
    let owner = |folder: &Path| TARGETS.into_iter().find(|name| folder.ends_with(name));
    let folders = shell.read_dir("tests/fuzz/seeds")?.into_iter();
    Ok(folders.filter(|folder| owner(folder).unwrap_or("decode") == target).collect())
}
