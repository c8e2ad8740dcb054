//! The manual's commands for a backup, with `sqlite3` and with PostgreSQL's own programs.

use chatpost_testkit::Cluster;
use chatpost_tests::{finish, snippets};
use serde_json::Value;

use crate::home;

const ACCOUNT: &str = "[accounts.me]\nchannel = \"console\"";

/// Checks that a restored store has what was sent before the backup, and no more.
async fn restores(store: &str, url: &str, backup: &str, restore: &str) {
    let home = home();
    home.configure(format!("{store}\n{ACCOUNT}"));
    let script = format!(
        "chatpost send me:1 before >&2\n{backup}\nchatpost send me:1 after >&2\n{restore}\n\
         chatpost doctor >&2\nchatpost outbox list --json"
    );
    let ran = finish(home.shell(&script).env("DATABASE_URL", url).spawn().unwrap()).await;
    let texts: Vec<Value> = ran.json().iter().map(|message| message["text"].clone()).collect();
    assert_eq!(texts, ["before"], "{ran:?}");
}

#[tokio::test]
async fn of_sqlite() {
    let [_, backup] = snippets("docs/operations.md", "sh");
    let backup = backup.replace("/var/lib/chatpost/", "").replace("/backup/", "");
    let restore = "rm -f chatpost.db-wal chatpost.db-shm; install -m 600 chatpost-*.db chatpost.db";
    restores("", "", &backup, restore).await;
}

#[tokio::test]
async fn of_postgres() {
    let ([store], cluster) = (snippets("docs/postgres.md", "toml"), Cluster::start());
    let [backup, restore] = snippets("docs/postgres.md", "sh");
    restores(&store, &cluster.url(), &backup, &restore).await;
}
