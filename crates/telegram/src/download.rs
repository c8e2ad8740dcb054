//! Fetching a file that someone sent. Its address holds the token, and so is always the API's own.

use chatpost::adapter::Bytes;
use chatpost::{Attachment, Failure, FailureKind, Refusal};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use serde_json::json;

use crate::api::Api;

#[derive(Deserialize)]
struct File {
    file_path: Option<String>,
    #[serde(default)]
    file_size: usize,
}

pub(crate) async fn download(api: &Api, file: &Attachment, limit: usize) -> Result<Bytes, Failure> {
    let file: File = api.call_named("getFile", &json!({ "file_id": file.handle })).await?;
    Refusal::check_size("the attachment, in bytes,", file.file_size, limit)?;
    let path = file.file_path.as_deref().and_then(url_path).ok_or_else(|| {
        let detail = "the Bot API gave no path to download from; one run with --local never does";
        Failure::not_posted(FailureKind::Permission, detail)
    })?;
    api.download(&path, limit).await
}

/// `file_path` as it goes in a URL, if it stays under the bot's own files.
fn url_path(file_path: &str) -> Option<String> {
    const ESCAPED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'_').remove(b'-');
    let stays = file_path.split('/').all(|segment| !matches!(segment, "" | "." | ".."));
    stays.then(|| utf8_percent_encode(file_path, ESCAPED).to_string())
}

#[cfg(test)]
mod tests {
    use super::url_path;

    #[test]
    fn a_path_stays_under_the_bots_own_files() {
        assert_eq!(url_path("photos/file_1.jpg").as_deref(), Some("photos/file_1.jpg"));
        assert_eq!(url_path("%2e%2e\\a?b#é").as_deref(), Some("%252e%252e%5Ca%3Fb%23%C3%A9"));
        for path in ["", "/var/a", "../a", "a/../../b", "//example.org/a", "http://example.org/a"] {
            assert_eq!(url_path(path), None, "{path}");
        }
    }
}
