//! The files that people send. No address in an event is ever fetched.

use chatpost::adapter::Bytes;
use chatpost::http::Method;
use chatpost::{Attachment, Failure, Refusal};

use crate::api::{Api, PUBLIC_API};

/// LINE keeps files on a host of their own. Any other server stands for both hosts.
pub(crate) fn host(api: &str) -> &str {
    if api == PUBLIC_API { "https://api-data.line.me" } else { api }
}

pub(crate) async fn fetch(files: &Api, file: &Attachment, limit: usize) -> Result<Bytes, Failure> {
    files.http.download(files.request(Method::GET, &path(&file.handle)?), limit).await
}

fn path(message: &str) -> Result<String, Refusal> {
    if message.is_empty() || !message.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
        return Err(Refusal::Invalid("the attachment's handle is not a LINE message id".into()));
    }
    Ok(format!("/v2/bot/message/{message}/content"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_the_content_path_of_the_configured_server() {
        assert_eq!(host(PUBLIC_API), "https://api-data.line.me");
        assert_eq!(host("http://127.0.0.1:9"), "http://127.0.0.1:9");
        assert_eq!(path("42").ok().as_deref(), Some("/v2/bot/message/42/content"));
        for handle in ["", "..", "1/../2", "1?x", "1#", "%2e", "https://example.org"] {
            assert!(path(handle).is_err(), "{handle}");
        }
    }
}
