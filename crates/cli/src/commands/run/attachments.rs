//! A message's files, on disk for as long as its command runs.

use chatpost::{Error, Turn, TurnError, plain_file_name};
use tempfile::TempDir;

#[derive(Default)]
pub(super) struct Attachments {
    /// One path a line.
    pub(super) paths: std::ffi::OsString,
    _folder: Option<TempDir>,
}

impl Attachments {
    pub(super) async fn download(turn: &Turn) -> Result<Self, TurnError> {
        let attachments = &turn.event().attachments;
        if attachments.is_empty() {
            return Ok(Self::default());
        }
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let (folder, mut paths) = (builder.prefix("chatpost-").tempdir()?, Vec::new());
        for (attachment, number) in attachments.iter().zip(1..) {
            let bytes = turn.download(attachment).await.map_err(|error| match error {
                Error::Refused(_) => TurnError::permanent(error),
                _ => error.into(),
            })?;
            // The photos of an album share a name.
            let path =
                folder.path().join(format!("{number}-{}", plain_file_name(&attachment.name)));
            tokio::fs::write(&path, bytes).await?;
            paths.push(path.into_os_string());
        }
        Ok(Self { paths: paths.join("\n".as_ref()), _folder: Some(folder) })
    }
}
