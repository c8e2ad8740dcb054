//! A database that a release wrote opens, whole, in every later one, and its work gets finished.
//!
//! `stores` has a dump for each format. To add one, set `CHATPOST_KEEP_STORE` to its absolute path.
//! The records' JSON is the same as on SQLite, whose fixture has every state of it.

use std::path::Path;
use std::time::Duration;

use chatpost::{
    Allow, Chatpost, Delivers, EventState, FailureKind, Media, MessageState, Turn, TurnError,
};
use chatpost_testkit::{Cluster, Fault, Mishap, Op, Scripted, eventually};
use tokio::process::Command;

use super::{message, start};

const CENTURY: Duration = Duration::from_hours(100 * 365 * 24);

async fn leave_work(url: &str) {
    let platform = Scripted::new();
    let post = start(url, &platform, Delivers::Everything).await;
    post.send(message("sent").key("kept")).await.unwrap().into_result().unwrap();
    for mishap in [Mishap::Refused(FailureKind::Permission), Mishap::Reset] {
        platform.faults.on(Op::Send).inject(Fault::Before(mishap));
        post.send(message("unsent")).await.unwrap().into_result().unwrap_err();
    }
    let (started, mut running) = tokio::sync::mpsc::channel(1);
    serve(&post, async move |_| {
        started.send(()).await?;
        std::future::pending().await
    });
    ["running", "pending"].iter().for_each(|text| platform.say("inbox", "ann", text));
    running.recv().await;
    eventually(|| platform.acks().len() == 2).await;
    post.abort().await;

    let post = start(url, &platform, Delivers::Nothing).await;
    let queued = message("queued").payload(Media::bytes("a.txt", "file")).expires_in(CENTURY);
    post.enqueue(queued).await.unwrap();
    post.shutdown().await;
}

async fn finish(dump: &Path) {
    use MessageState::*;
    let (cluster, platform) = (Cluster::start(), Scripted::new());
    run(Command::new("psql").args([&cluster.url(), "--set=ON_ERROR_STOP=1", "--file"]).arg(dump))
        .await;
    let post = start(&cluster.url(), &platform, Delivers::Everything).await;
    post.send(message("sent").key("kept")).await.unwrap().into_result().unwrap();
    post.drain().await.unwrap();
    let messages = post.messages(None, None, 9).await.unwrap();
    let states = Vec::from_iter(messages.iter().map(|it| it.state));
    assert_eq!(states, [Sent, Failed, UnknownAfterSend, Sent], "{}", dump.display());
    assert_eq!(platform.visible("chat"), ["queued", "a.txt (4 bytes)"]);

    serve(&post, async |turn: Turn| Ok(turn.text().to_owned()));
    eventually(|| platform.visible("inbox") == ["running", "pending"]).await;
    assert_eq!(post.events(Some(EventState::Handled), None, 9).await.unwrap().len(), 2);
}

fn serve<F>(post: &Chatpost, handler: impl FnOnce(Turn) -> F + Clone + Send + Sync + 'static)
where
    F: Future<Output = Result<String, TurnError>> + Send + 'static,
{
    let post = post.clone();
    tokio::spawn(async move { post.serve(Allow::anyone(), handler).await });
}

async fn run(command: &mut Command) {
    let ran = command.output().await.unwrap();
    assert!(ran.status.success(), "{ran:?}");
}

#[tokio::test]
async fn a_database_of_this_version_is_finished() {
    let (cluster, folder) = (Cluster::start(), tempfile::tempdir().unwrap());
    leave_work(&cluster.url()).await;
    let dump =
        std::env::var("CHATPOST_KEEP_STORE").map_or(folder.path().join("dump.sql"), Into::into);
    run(Command::new("pg_dump").args([&cluster.url(), "--no-owner", "--file"]).arg(&dump)).await;
    finish(&dump).await;
}

#[tokio::test]
async fn so_is_that_of_each_release() {
    let dumps = Path::new(env!("CARGO_MANIFEST_DIR")).join("interop/postgres/stores").read_dir();
    let dumps = Vec::from_iter(dumps.unwrap().map(|dump| dump.unwrap().path()));
    assert!(!dumps.is_empty());
    for dump in dumps {
        finish(&dump).await;
    }
}
