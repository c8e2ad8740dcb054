//! A real PostgreSQL. Each test starts a cluster of its own, or makes a database on the server that
//! `CHATPOST_TEST_POSTGRES` names, unless it has to restart or reconfigure that.

mod leases;
mod library;
mod opening;
mod plans;
mod releases;
mod staging;
mod workers;

use std::sync::Arc;

use chatpost::store::{PostgresStore, Store};
use chatpost::{Chatpost, Delivers, Message};
use chatpost_testkit::store::Handles;
use chatpost_testkit::{Cluster, Scripted};
use tokio_postgres::{Client, NoTls};

chatpost_testkit::store_suite!(two_handles);

struct Database {
    url: String,
    host: Host,
}

enum Host {
    Own { _cluster: Cluster },
    Shared { server: String, name: String },
}

impl Database {
    async fn new() -> Self {
        let Ok(server) = std::env::var("CHATPOST_TEST_POSTGRES") else {
            let cluster = Cluster::start();
            return Self { url: cluster.url(), host: Host::Own { _cluster: cluster } };
        };
        let name = format!("chatpost_test_{:x}", fastrand::u64(..));
        connect(&server).await.batch_execute(&format!("CREATE DATABASE {name}")).await.unwrap();
        let separator = if server.contains('?') { '&' } else { '?' };
        let url = format!("{server}{separator}dbname={name}");
        Self { url, host: Host::Shared { server, name } }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        let Host::Shared { server, name } = &self.host else { return };
        let (server, remove) = (server.clone(), format!("DROP DATABASE {name} WITH (FORCE)"));
        // The test's own runtime cannot be waited on from inside it.
        let removing = std::thread::spawn(move || {
            let runtime = tokio::runtime::Runtime::new().unwrap();
            runtime.block_on(async { connect(&server).await.batch_execute(&remove).await.unwrap() })
        });
        assert!(removing.join().is_ok() || std::thread::panicking(), "{name} is left behind");
    }
}

/// As the application would, apart from chatpost.
async fn connect(url: &str) -> Client {
    let (client, connection) = tokio_postgres::connect(url, NoTls).await.unwrap();
    tokio::spawn(connection);
    client
}

async fn two_handles() -> (Handles, Database) {
    let database = Database::new().await;
    let open =
        async || Arc::new(PostgresStore::open(&database.url).await.unwrap()) as Arc<dyn Store>;
    ([open().await, open().await], database)
}

async fn start(url: &str, platform: &Scripted, delivers: Delivers) -> Chatpost {
    let builder = Chatpost::builder().postgres(url).delivers(delivers);
    builder.account("a", platform.adapter()).start().await.unwrap()
}

fn message(text: &str) -> Message {
    Message::to("a:chat".parse().unwrap()).markdown(text)
}
