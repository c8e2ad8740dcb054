//! Every check, cheapest first.

use xshell::Shell;

use crate::cargo;

pub(crate) fn run(shell: &Shell) -> anyhow::Result<()> {
    cargo(shell, "fmt --all --check").run()?;
    cargo(shell, "clippy --locked --workspace --all-targets --all-features -- -D warnings")
        .run()?;
    cargo(
        shell,
        "clippy --workspace --test interop --test crash --test soak --all-features -- -D warnings",
    )
    .run()?;
    crate::fuzz::lint(shell)?;
    cargo(shell, "check --workspace").run()?;
    cargo(shell, "check --package chatpost --no-default-features").run()?;
    cargo(shell, "doc --workspace --all-features --no-deps")
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()?;
    cargo(shell, "test --workspace").run()?;
    crate::contract::run(shell, &Default::default())?;
    cargo(shell, crate::CRASH_TEST).run()?;
    crate::new_channel::prove(shell)?;
    crate::outside::run(shell, &[])?;
    crate::interop::run(shell, &[])
}
