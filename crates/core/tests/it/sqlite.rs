//! The store suite on SQLite, and what is particular to a file.

use std::path::Path;
use std::sync::Arc;

use chatpost::store::{SqliteStore, StoreError, StoreErrorKind};
use chatpost::{Chatpost, Delivers, Error, MessageState};
use chatpost_testkit::store::Handles;
use chatpost_testkit::{ACCOUNT, Rig, Scripted, to};
use rusqlite::Connection;
use tempfile::TempDir;

use crate::{secs, states};

async fn open_twice() -> (Handles, TempDir) {
    let folder = TempDir::new().unwrap();
    let open = async || Arc::new(SqliteStore::open(folder.path().join("s.db")).await.unwrap());
    let (one, other) = tokio::join!(open(), open());
    ([one, other], folder)
}

chatpost_testkit::store_suite!(open_twice);

fn sql(path: &Path, statements: &str) -> Connection {
    let db = Connection::open(path).unwrap();
    db.execute_batch(statements).unwrap();
    db
}

#[tokio::test]
async fn a_file_that_cannot_be_used_is_refused_by_name_and_left_as_it_is() {
    let folder = TempDir::new().unwrap();
    let file = |name| folder.path().join(name);
    std::fs::write(file("garbage"), "not a database, but long enough to have a header ".repeat(9))
        .unwrap();
    sql(&file("foreign"), "CREATE TABLE theirs (x)");
    SqliteStore::open(file("newer")).await.unwrap();
    sql(&file("newer"), "PRAGMA user_version = 99");

    for (name, kind, words) in [
        ("garbage", StoreErrorKind::Corrupt, "not a database"),
        ("foreign", StoreErrorKind::Corrupt, "another program's database"),
        ("newer", StoreErrorKind::Newer, "version 99"),
        ("missing/s.db", StoreErrorKind::Inaccessible, "missing"),
    ] {
        let before = std::fs::read(file(name)).ok();
        let StoreError { kind: found, detail, .. } =
            SqliteStore::open(file(name)).await.unwrap_err();
        assert!(
            found == kind && detail.contains(words) && detail.contains(name),
            "{found}: {detail}"
        );
        assert_eq!(std::fs::read(file(name)).ok(), before);
    }
}

#[cfg(unix)]
#[tokio::test]
async fn the_files_are_private_and_a_link_leads_to_the_same_locks() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use chatpost::store::{Role, Store};

    let ([store, _], folder) = open_twice().await;
    let _lease = store.acquire(&"a".into(), Role::Sender).await.unwrap().unwrap();
    for entry in std::fs::read_dir(&folder).unwrap().map(Result::unwrap) {
        assert_eq!(entry.metadata().unwrap().permissions().mode() & 0o077, 0, "{entry:?}");
    }
    symlink(folder.path().join("s.db"), folder.path().join("link.db")).unwrap();
    let linked = SqliteStore::open(folder.path().join("link.db")).await.unwrap();
    assert!(linked.acquire(&"a".into(), Role::Sender).await.unwrap().is_none());
}

/// On the real clock, and on one thread: a wait for the lock on the runtime would stop the ticks.
#[tokio::test]
async fn a_locked_store_fails_a_send_without_stalling_the_runtime() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let post = Chatpost::builder()
        .sqlite(rig.path())
        .account(ACCOUNT, platform.adapter())
        .start()
        .await
        .unwrap();
    let lock = sql(&rig.path(), "BEGIN IMMEDIATE");
    let mut ticks = 0;
    let refused = tokio::select! {
        result = post.send(to("a").plain("x")) => result.unwrap_err(),
        () = async { loop { tokio::time::sleep(secs(1) / 20).await; ticks += 1 } } => unreachable!(),
    };
    assert!(refused.to_string().starts_with("the store is locked by another program"), "{refused}");
    assert!(ticks > 5 && platform.faults.calls().is_empty());

    drop(lock);
    post.send(to("a").plain("x")).await.unwrap().into_result().unwrap();
}

#[tokio::test]
async fn a_full_backlog_refuses_more_until_it_has_room() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let store = Arc::new(SqliteStore::open_with_backlog_limit(rig.path(), 3).await.unwrap());
    let builder = Chatpost::builder().store(store).delivers(Delivers::Nothing);
    let post = builder.account(ACCOUNT, platform.adapter()).start().await.unwrap();
    let queued = post.enqueue_all(["1", "2", "3"].map(|text| to("a").plain(text))).await;
    let refused = post.enqueue(to("a").plain("4")).await;
    assert!(
        matches!(refused, Err(Error::Store(error)) if error.kind == StoreErrorKind::BacklogFull)
    );

    queued[0].as_ref().unwrap().cancel().await.unwrap();
    post.enqueue(to("a").plain("4")).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_unreadable_record_is_set_aside_and_listed_and_its_lane_goes_on() {
    let (rig, platform) = (Rig::new(), Scripted::new());
    let storing = rig.builder().delivers(Delivers::Nothing).account(ACCOUNT, platform.adapter());
    storing
        .start()
        .await
        .unwrap()
        .enqueue_all(["1", "2", "3"].map(|text| to("a").plain(text)))
        .await;
    sql(
        &rig.path(),
        "UPDATE outbox SET progress = '{' WHERE id = 1; UPDATE outbox_body SET format = 2 WHERE id = 2",
    );

    let post = rig.start(platform.adapter()).await;
    post.drain().await.unwrap();
    assert_eq!(platform.visible("a"), ["3"]);
    use MessageState::{Sent, UnknownAfterSend};
    assert_eq!(states(&post).await, [UnknownAfterSend, UnknownAfterSend, Sent]);
    let newer = post.messages(None, None, 2).await.unwrap()[1].outcome.to_string();
    assert!(newer.contains("written by a newer chatpost"), "{newer}");

    // As after an upgrade to a release that knows the format.
    sql(&rig.path(), "UPDATE outbox_body SET format = 1");
    post.retry(chatpost::MessageId(2)).await.unwrap();
    post.drain().await.unwrap();
    assert_eq!(platform.visible("a"), ["3", "2"]);
}
