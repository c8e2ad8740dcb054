//! The user's command as a handler: one process for each turn, and no shell.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use chatpost::{Answer, BoxError, Secret, Turn, TurnError};
use futures_util::stream::{self, BoxStream, StreamExt};
use tokio::io::AsyncWriteExt;
use tokio::process::{Child, Command};
use tokio::time::{Instant, timeout_at};

use super::attachments::Attachments;
use crate::exit::usage;
use crate::input::chunks;

/// Something that the command left running in the background may keep its output open for ever.
const OUTPUT_AFTER_EXIT: Duration = Duration::from_secs(2);

pub(super) struct Program {
    path: PathBuf,
    arguments: Vec<OsString>,
    /// The variables that hold an account's secret, under whatever name.
    withheld: Vec<OsString>,
}

impl Program {
    /// `None` if no command was given. One that does not exist is refused now, not once a turn.
    pub(super) fn new(
        mut command: Vec<OsString>,
        secrets: &[Secret],
    ) -> anyhow::Result<Option<Self>> {
        if command.is_empty() {
            return Ok(None);
        }
        let name = command.remove(0);
        let path = which::which(&name).map_err(|_| not_runnable(name.as_ref()))?;
        let holds_secret = |value: &OsString| {
            let value = value.to_string_lossy();
            secrets.iter().map(Secret::expose).any(|secret| match secret.len() {
                // So short a secret is part of all sorts of innocent values.
                ..8 => value.trim() == secret,
                _ => value.contains(secret),
            })
        };
        let withheld = std::env::vars_os().filter(|(_, value)| holds_secret(value));
        Ok(Some(Self {
            path,
            arguments: command,
            withheld: withheld.map(|(name, _)| name).collect(),
        }))
    }

    pub(super) async fn answer(&self, turn: &Turn) -> Result<Answer, TurnError> {
        let files = Attachments::download(turn).await?;
        let mut family =
            Family(self.command(turn).env("CHATPOST_ATTACHMENTS", &files.paths).spawn()?);
        let pipes = family.0.stdin.take().zip(family.0.stdout.take());
        let (mut stdin, stdout) = pipes.ok_or("the command has no pipes")?;
        // Apart from the reading, or each could wait for the other. A command need not read it all.
        let text = turn.text().to_owned();
        tokio::spawn(async move { stdin.write_all(text.as_bytes()).await });

        let running =
            Running { family, output: chunks(stdout).fuse().boxed(), exited: None, _files: files };
        Ok(Answer::stream(stream::try_unfold(running, async |mut running| {
            Ok::<_, BoxError>(running.next_output().await?.map(|text| (text, running)))
        })))
    }

    fn command(&self, turn: &Turn) -> Command {
        let mut command = Command::new(&self.path);
        for name in &self.withheld {
            command.env_remove(name);
        }
        command
            .args(&self.arguments)
            .env("CHATPOST_ACCOUNT", turn.target().account.as_str())
            .env("CHATPOST_CONVERSATION", turn.event().conversation.to_string())
            .env("CHATPOST_SENDER", turn.sender().id.as_str())
            .env("CHATPOST_MESSAGE_ID", turn.event().message_id.as_str())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        // In a group of its own, so that Ctrl-C lets it finish and a time-out reaches its children.
        #[cfg(unix)]
        command.process_group(0);
        command
    }
}

fn not_runnable(name: &Path) -> anyhow::Error {
    let cause = if name.is_file() {
        "make it executable with `chmod +x`, and give it as a path, as in ./bot"
    } else if name.to_string_lossy().contains(' ') {
        "there is no shell, so give each word apart, or use `sh -c`"
    } else {
        "there is no such file, nor such a program on the PATH"
    };
    usage(format!("cannot run {}: {cause}", name.display()))
}

struct Running {
    family: Family,
    output: BoxStream<'static, Result<String, BoxError>>,
    exited: Option<Instant>,
    _files: Attachments,
}

impl Running {
    /// `None` only once the command has succeeded.
    async fn next_output(&mut self) -> Result<Option<String>, BoxError> {
        if self.exited.is_none() {
            tokio::select! {
                biased;
                Some(text) = self.output.next() => return text.map(Some),
                status = self.family.0.wait() => match status? {
                    status if status.success() => self.exited = Some(Instant::now()),
                    status => return Err(format!("the command ended with {status}").into()),
                },
            }
        }
        let deadline = self.exited.unwrap_or_else(Instant::now) + OUTPUT_AFTER_EXIT;
        timeout_at(deadline, self.output.next()).await.unwrap_or_default().transpose()
    }
}

/// A command and whatever it has started. All of them are killed if the turn is cut short.
struct Family(Child);

impl Drop for Family {
    fn drop(&mut self) {
        // A command that has been waited for has no id any more.
        #[cfg(unix)]
        if let Some(group) =
            self.0.id().and_then(|id| rustix::process::Pid::from_raw(id.try_into().ok()?))
        {
            rustix::process::kill_process_group(group, rustix::process::Signal::KILL).ok();
        }
    }
}
