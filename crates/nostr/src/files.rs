//! Files that people send (kind 15): encrypted, at a URL of the sender's choosing.

use aes_gcm::aead::consts::{U12, U16};
use aes_gcm::aead::{Aead, KeyInit, Nonce};
use aes_gcm::{AesGcm, aes::Aes256};
use chatpost::adapter::Bytes;
use chatpost::http::{HttpClient, Method};
use chatpost::{Attachment, Failure, FailureKind, Media, MediaKind, public};
use nostr::event::UnsignedEvent;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use crate::envelope::values;

/// What encryption adds to a file.
const TAG_BYTES: usize = 16;

#[derive(Debug, Clone)]
pub(crate) struct Files {
    /// Those that the settings name. Any other has to be public.
    pub(crate) servers: Vec<HttpClient>,
    /// Whether the bot never leaves this machine.
    pub(crate) is_local: bool,
}

#[derive(Serialize, Deserialize)]
struct Handle {
    url: String,
    algorithm: String,
    key: String,
    nonce: String,
}

pub(crate) fn attachment(rumor: &UnsignedEvent) -> Attachment {
    let tag = |name| values(&rumor.tags, name).next().unwrap_or_default();
    let handle = Handle {
        url: rumor.content.trim().into(),
        algorithm: tag("encryption-algorithm").into(),
        key: tag("decryption-key").into(),
        nonce: tag("decryption-nonce").into(),
    };
    Attachment::new(
        MediaKind::of(tag("file-type")),
        Media::url(&handle.url).name,
        tag("size").parse().ok(),
        json!(handle).to_string(),
    )
}

impl Files {
    pub(crate) async fn download(&self, file: &Attachment, limit: usize) -> Result<Bytes, Failure> {
        let Handle { url, algorithm, key, nonce } = serde_json::from_str(&file.handle)
            .map_err(|_| invalid("the attachment is not one of Nostr's"))?;
        if algorithm != "aes-gcm" {
            return Err(invalid("the attachment is not encrypted with aes-gcm"));
        }
        let sealed = self.fetch(&url, limit.saturating_add(TAG_BYTES)).await?;
        let [key, nonce] = [key, nonce].map(|text| hex::decode(text).unwrap_or_default());
        let file = match nonce.len() {
            12 => decrypt::<AesGcm<Aes256, U12>>(&key, &nonce, &sealed),
            16 => decrypt::<AesGcm<Aes256, U16>>(&key, &nonce, &sealed),
            _ => None,
        };
        file.map(Bytes::from).ok_or_else(|| invalid("the attachment does not open with its key"))
    }

    async fn fetch(&self, url: &str, limit: usize) -> Result<Bytes, Failure> {
        let origin = |url: &str| Url::parse(url).ok().map(|url| url.origin());
        let is_there = |server: &&HttpClient| origin(&server.endpoint().to_string()) == origin(url);
        match self.servers.iter().find(is_there) {
            Some(server) => server.download(server.request_to(Method::GET, url)?, limit).await,
            None if self.is_local => {
                let detail = "a bot whose relays are all on this machine uses only `file_servers`";
                Err(Failure::not_posted(FailureKind::Permission, detail))
            }
            None => public::download(url, limit).await,
        }
    }
}

/// `nonce` has the length that the cipher takes.
fn decrypt<C: KeyInit + Aead>(key: &[u8], nonce: &[u8], sealed: &[u8]) -> Option<Vec<u8>> {
    C::new_from_slice(key).ok()?.decrypt(Nonce::<C>::from_slice(nonce), sealed).ok()
}

fn invalid(detail: &str) -> Failure {
    Failure::not_posted(FailureKind::InvalidPayload, detail)
}
