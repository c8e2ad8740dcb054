//! Copies a message's files into the store, a chunk at a time, so that the originals can go and a
//! queue of them takes no memory.

use std::io::Read;
use std::time::Duration;

use bytes::Bytes;

use super::Outbox;
use crate::Error;
use crate::data::{
    Capability, Digest, FileId, Media, MediaSource, Message, Payload, Refusal, StoredFile,
    Timestamp, check_web_url,
};
use crate::store::Write;

const CHUNK_BYTES: usize = 512 << 10;
/// How long after a message would expire its files are served. Some platforms fetch a file only
/// when someone looks at it.
const SERVED_FOR: Duration = Duration::from_hours(7 * 24);

impl Outbox {
    /// Stores each file that is not stored yet. One that no record comes to use is pruned after
    /// the message would have expired.
    pub(crate) async fn store_files(&self, message: &mut Message) -> Result<(), Error> {
        let (until, dry_run) = (self.expiry_of(message), message.dry_run);
        for media in message.payloads.iter_mut().flat_map(Payload::media_mut) {
            self.account.require(Capability::Media)?;
            let served = self.account.profile.media_by_url;
            let base = match (&media.source, &self.account.engine.settings.public_url) {
                (MediaSource::Url(url), _) => {
                    check_web_url(url)?;
                    continue;
                }
                (MediaSource::Stored(_) | MediaSource::Served(..), _) => continue,
                (_, None) if served => {
                    let (channel, name) = (self.account.profile.channel, &media.name);
                    let reason = format!(
                        "{channel} takes files only by URL: set `public_url` to send {name}"
                    );
                    return Err(Refusal::Invalid(reason).into());
                }
                (_, base) => base.as_ref().filter(|_| served),
            };
            let until = if served { until + SERVED_FOR } else { until };
            let file = self.copy(media, (!dry_run).then_some(until)).await?;
            media.source = match base {
                Some(base) => MediaSource::Served(
                    self.serve(base, media, &file, (!dry_run).then_some(until)).await?,
                    file,
                ),
                None => MediaSource::Stored(file),
            };
        }
        Ok(())
    }

    /// With no time to keep it `until`, it is only measured.
    async fn copy(&self, media: &Media, until: Option<Timestamp>) -> Result<StoredFile, Error> {
        let limit = self.account.profile.max_file_bytes;
        let check = |size: u64| Refusal::check_size("the file, in bytes,", size as usize, limit);
        let (mut reader, length) = open(&media.source).await?;
        check(length)?;
        let mut file = StoredFile { id: FileId::random(), size: 0, digest: Digest::default() };
        for index in 0.. {
            let (rest, bytes) = next_chunk(reader, &media.name).await?;
            if bytes.is_empty() {
                break;
            }
            (reader, file.size, file.digest) =
                (rest, file.size + bytes.len() as u64, file.digest.and(&bytes));
            // It may be growing, or be a pipe.
            check(file.size)?;
            if let Some(until) = until {
                let chunk = Write::PutChunk { file: file.id, index, bytes, until };
                self.account.engine.store()?.commit(vec![chunk].into()).await?;
            }
        }
        if file.size == 0 {
            return Err(Refusal::Invalid(format!("the file {} is empty", media.name)).into());
        }
        Ok(file)
    }
}

type Reader = Box<dyn Read + Send>;

/// And the length, as far as that is known.
async fn open(source: &MediaSource) -> Result<(Reader, u64), Refusal> {
    match source.clone() {
        MediaSource::Path(path) => {
            let name = path.display().to_string();
            off_runtime(&name, move || {
                let file = std::fs::File::open(path)?;
                let length = file.metadata()?.len();
                Ok((Box::new(file) as Reader, length))
            })
            .await
        }
        MediaSource::Bytes(bytes) => {
            let length = bytes.len() as u64;
            Ok((Box::new(std::io::Cursor::new(bytes)), length))
        }
        _ => Ok((Box::new(std::io::empty()), 0)),
    }
}

async fn next_chunk(mut reader: Reader, name: &str) -> Result<(Reader, Bytes), Refusal> {
    off_runtime(name, move || {
        let mut chunk = Vec::new();
        reader.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut chunk)?;
        Ok((reader, chunk.into()))
    })
    .await
}

async fn off_runtime<T: Send + 'static>(
    name: &str,
    read: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Result<T, Refusal> {
    let result = tokio::task::spawn_blocking(read).await.unwrap_or_else(|error| Err(error.into()));
    result.map_err(|error| Refusal::Invalid(format!("cannot read {name}: {error}")))
}
