//! Connecting and migrating.

use chatpost::store::{PostgresStore, StoreErrorKind};
use chatpost_testkit::Cluster;
use chatpost_tests::{finish, snippets};
use futures_util::future::try_join_all;

use super::{Database, connect};
use crate::home;

#[tokio::test]
async fn workers_that_start_together_migrate_once_and_only_their_own_schema() {
    let database = Database::new().await;
    try_join_all((0..8).map(|_| PostgresStore::open(&database.url))).await.unwrap();
    let outside = "SELECT FROM pg_class WHERE relnamespace = 'public'::regnamespace";
    assert!(connect(&database.url).await.query(outside, &[]).await.unwrap().is_empty());
}

#[tokio::test]
async fn a_newer_schema_is_refused_by_name() {
    let database = Database::new().await;
    PostgresStore::open(&database.url).await.unwrap();
    let later = "INSERT INTO chatpost.migration SELECT max(number) + 1 FROM chatpost.migration";
    connect(&database.url).await.batch_execute(later).await.unwrap();
    assert_eq!(PostgresStore::open(&database.url).await.unwrap_err().kind, StoreErrorKind::Newer);
}

#[tokio::test]
async fn a_role_needs_no_more_than_a_schema_of_its_own() {
    let cluster = Cluster::start();
    let grant =
        "CREATE ROLE bot LOGIN PASSWORD 'hunter2'; CREATE SCHEMA chatpost AUTHORIZATION bot";
    connect(&cluster.url()).await.batch_execute(grant).await.unwrap();
    let (home, [store]) = (home(), snippets("docs/postgres.md", "toml"));
    home.configure(store + "[accounts.me]\nchannel = \"console\"");
    let mut send = home.command(&["send", "me:1", "hi"]);
    send.env("DATABASE_URL", cluster.url().replace("//chatpost", "//bot"));
    let ran = finish(send.spawn().unwrap()).await;
    assert_eq!(ran.code, 0, "{ran:?}");
}

#[tokio::test]
async fn a_wrong_password_is_named_and_not_repeated() {
    let (cluster, home) = (Cluster::start(), home());
    home.configure(format!("store = \"{}\"", cluster.url().replace("hunter2", "MARKER")));
    for command in ["doctor", "status"] {
        let ran = home.run(&["-v", command]).await;
        let told = ran.out + &ran.err;
        assert!(ran.code == 1 && told.contains("password authentication failed"), "{told}");
        assert!(!told.contains("MARKER"), "{told}");
    }
}

#[tokio::test]
async fn tls_is_used_and_the_certificate_checked() {
    let (cluster, home) = (Cluster::start(), home());
    let required = format!("{}?sslmode=require", cluster.url());
    let fault = async |url: &str| PostgresStore::open(url).await.unwrap_err().to_string();
    assert!(fault(&required).await.contains("does not support TLS"));

    crate::tls::make_certificates(&home);
    for (made, name) in [("server.pem", "data/server.crt"), ("server.key", "data/server.key")] {
        cluster.write(name, &std::fs::read_to_string(home.path(made)).unwrap());
    }
    cluster.write("data/pg_hba.conf", "hostssl all all 127.0.0.1/32 scram-sha-256");
    cluster.configure("ssl = on");
    cluster.crash();
    cluster.resume();

    assert!(fault(&cluster.url()).await.contains("no encryption"));
    assert!(fault(&required).await.contains("sslrootcert"));
    let trusted = format!("{}?sslrootcert={}", cluster.url(), home.path("ca.pem").display());
    assert!(fault(&trusted.replace("127.0.0.1", "localhost")).await.contains("not valid for name"));
    PostgresStore::open(&trusted).await.unwrap();
}
