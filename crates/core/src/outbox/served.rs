//! Files that a platform fetches from this application, each at an address that cannot be guessed.

use std::path::Path;

use http::{Response, header};
use uuid::Uuid;

use super::Outbox;
use crate::Error;
use crate::adapter::FileStream;
use crate::data::{Media, StoredFile, Timestamp, mime_of};
use crate::runtime::{decode, encode};
use crate::store::Write;

impl Outbox {
    /// Gives the file's address. With no time to serve it `until`, nothing is stored.
    pub(super) async fn serve(
        &self,
        base: &str,
        media: &Media,
        file: &StoredFile,
        until: Option<Timestamp>,
    ) -> Result<String, Error> {
        let (account, token) = (self.account.id.clone(), Uuid::new_v4().simple());
        // Platforms go by the extension. The rest of a name would only need escaping.
        let extension = Path::new(&media.name).extension().and_then(|it| it.to_str());
        let extension = extension.filter(|it| it.bytes().all(|byte| byte.is_ascii_alphanumeric()));
        let name = format!("{token}.{}", extension.unwrap_or("bin"));
        let url = format!("{base}/media/{account}/{name}");
        if until.is_some() {
            let put = Write::Put {
                account,
                key: format!("media/{name}"),
                value: Some(encode(file)),
                expires: until,
            };
            self.account.engine.store()?.commit(vec![put].into()).await?;
        }
        Ok(url)
    }

    /// The file that is served under this name, if there is one.
    pub(crate) async fn served(&self, name: &str) -> Result<Option<Response<FileStream>>, Error> {
        let (account, engine) = (&self.account, &self.account.engine);
        let file =
            engine.store()?.value(&account.id, &format!("media/{name}"), engine.now()).await?;
        let Some(file) = file.as_deref().map(decode::<StoredFile>).transpose()? else {
            return Ok(None);
        };
        let response = Response::builder()
            .header(header::CONTENT_TYPE, mime_of(name))
            .header(header::CONTENT_LENGTH, file.size)
            // A file may be HTML from anyone, and must not act as a page of this site.
            .header(header::CONTENT_SECURITY_POLICY, "sandbox")
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff");
        Ok(response.body(account.state.read(&file)).ok())
    }
}
