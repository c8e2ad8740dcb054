//! A server for encrypted files.

use std::sync::Arc;

use aes_gcm::AesGcm;
use aes_gcm::aead::consts::U16;
use aes_gcm::aead::{Aead, KeyInit};
use aes_gcm::aes::Aes256;
use chatpost::adapter::async_trait;
use chatpost_testkit::http::{FakeApi, FakeServer, Request, Response, binary, json, redirect};
use chatpost_testkit::{Faults, Op};
use nostr::event::UnsignedEvent;
use parking_lot::Mutex;

use super::Person;

/// A file server on loopback, until it is dropped. It redirects `/moved?URL` to that URL.
#[derive(Debug)]
pub struct Storage {
    /// Its faults and calls.
    pub faults: Faults,
    server: FakeServer,
    files: Arc<Files>,
}

#[derive(Debug, Default)]
struct Files(Mutex<Vec<(String, Vec<u8>)>>);

impl Storage {
    /// Starts a server with no files.
    pub fn start() -> Self {
        let (files, faults) = (Arc::new(Files::default()), Faults::default());
        Self { server: FakeServer::start(files.clone(), faults.clone()), faults, files }
    }

    /// Its base URL.
    pub fn url(&self) -> String {
        self.server.url()
    }

    /// Encrypts and stores a file, and gives the rumor in which `sender` tells the bot of it.
    pub fn upload(&self, sender: &Person, name: &str, bytes: &[u8]) -> UnsignedEvent {
        let (key, nonce) = ([fastrand::u8(..); 32], fastrand::u128(..).to_be_bytes());
        let sealed = AesGcm::<Aes256, U16>::new(&key.into()).encrypt(&nonce.into(), bytes);
        self.files.0.lock().push((format!("/{name}"), sealed.expect("it is not too long")));
        let tags = [
            ["file-type", "application/pdf"],
            ["encryption-algorithm", "aes-gcm"],
            ["decryption-key", &hex::encode(key)],
            ["decryption-nonce", &hex::encode(nonce)],
        ];
        sender.rumor(15, &format!("{}/{name}", self.url()), &tags)
    }
}

#[async_trait]
impl FakeApi for Files {
    fn classify(&self, _: &Request) -> (Op, String) {
        (Op::Other, String::new())
    }

    async fn handle(&self, request: Request) -> Response {
        if let ("/moved", Some(to)) = (request.uri().path(), request.uri().query()) {
            return redirect(to);
        }
        match self.0.lock().iter().rfind(|(path, _)| path == request.uri().path()) {
            Some((_, sealed)) => binary(sealed.clone()),
            None => json(404, &"no such file".into()),
        }
    }
}
