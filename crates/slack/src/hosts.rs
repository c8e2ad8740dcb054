//! Which addresses are Slack's own. A file's address can be anyone's choice.

use chatpost::http::Endpoint;
use url::Url;

/// Whether `url` is the API's own, or with TLS under its domain, as `files.slack.com` is.
pub(crate) fn is_slacks(api: &Endpoint, url: &str) -> bool {
    let base = Url::parse(&api.to_string()).ok();
    let under = base.as_ref().and_then(Url::domain).map(|domain| format!(".{domain}"));
    api.owns(url, under.as_deref().as_slice())
}

/// Whether `url` is where Slack keeps files, such as `/files-pri/…`. Elsewhere on its hosts, a
/// request with the token could be a call of the Web API.
pub(crate) fn is_a_file(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| url.path().starts_with("/files-"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_slacks_own_hosts_are_trusted() {
        let api = Endpoint::parse("api_url", "https://slack.com").unwrap();
        for (url, trusted) in [
            ("https://files.slack.com/files-pri/T1-F1/a.png", true),
            ("https://slack.com/a", true),
            ("http://files.slack.com/a", false),
            ("https://files.slack.com:8443/a", false),
            ("https://notslack.com/a", false),
            ("https://files.slack.com.example.org/a", false),
            ("https://files.slack.com@example.org/a", false),
            ("https://me@files.slack.com/a", false),
            ("a.png", false),
        ] {
            assert_eq!(is_slacks(&api, url), trusted, "{url}");
        }
        assert!(is_a_file("https://files.slack.com/files-tmb/T1-F1/audio_message.mp4"));
        assert!(!is_a_file("https://slack.com/files-pri/%2e%2e/api/auth.test"));
    }
}
