//! Messages in the application's own transactions.

use chatpost::store::Staged;
use chatpost::{Delivers, Media};
use chatpost_testkit::{Cluster, Scripted, eventually};
use chatpost_tests::snippets;
use tokio_postgres::error::SqlState;

use super::{Database, connect, message, start};

#[tokio::test]
async fn a_staged_message_exists_exactly_when_its_transaction_commits() {
    let (database, platform) = (Database::new().await, Scripted::new());
    let worker = start(&database.url, &platform, Delivers::Everything).await;
    let shop = start(&database.url, &platform, Delivers::Nothing).await;
    let mut client = connect(&database.url).await;

    for (texts, commits) in [(["no", "never"], false), (["one", "two"], true)] {
        let transaction = client.transaction().await.unwrap();
        for text in texts {
            let staged = shop.stage(message(text)).await.unwrap();
            transaction.execute(Staged::SQL, &[&staged.argument()]).await.unwrap();
        }
        // An open transaction holds nobody up.
        worker.send(message("meanwhile")).await.unwrap().into_result().unwrap();
        if commits {
            transaction.commit().await.unwrap();
        }
    }
    eventually(|| platform.visible("chat") == ["meanwhile", "meanwhile", "one", "two"]).await;
}

#[tokio::test]
async fn a_staged_key_posts_once_and_fails_the_commit_of_a_different_message() {
    let (database, platform) = (Database::new().await, Scripted::new());
    let post = start(&database.url, &platform, Delivers::Everything).await;
    let client = connect(&database.url).await;
    let run = async |text| {
        let invoice = message(text).payload(Media::bytes("invoice.txt", "12 €")).key("order-1");
        client.execute(Staged::SQL, &[&post.stage(invoice).await.unwrap().argument()]).await
    };
    run("paid").await.unwrap();
    run("paid").await.unwrap();
    let refusal = run("refunded").await.unwrap_err();
    assert!(refusal.as_db_error().unwrap().message().contains("different message"));
    post.drain().await.unwrap();
    assert_eq!(platform.visible("chat").len(), 2, "the text and the file");
}

#[tokio::test]
async fn a_savepoint_undoes_a_staged_message_and_no_session_setting_does() {
    let (database, platform) = (Database::new().await, Scripted::new());
    let post = start(&database.url, &platform, Delivers::Everything).await;
    let client = connect(&database.url).await;
    for (before, text) in [
        ("BEGIN ISOLATION LEVEL SERIALIZABLE", "one"),
        ("SAVEPOINT a", "undone"),
        ("ROLLBACK TO a", "two"),
        ("COMMIT; SET session_replication_role = replica; SET search_path = ''", "three"),
    ] {
        client.batch_execute(before).await.unwrap();
        let staged = post.stage(message(text)).await.unwrap();
        client.execute(Staged::SQL, &[&staged.argument()]).await.unwrap();
    }
    post.drain().await.unwrap();
    assert_eq!(platform.visible("chat"), ["one", "two", "three"]);
}

#[tokio::test]
async fn a_key_that_is_newer_than_the_snapshot_asks_for_the_usual_retry() {
    let (database, platform) = (Database::new().await, Scripted::new());
    let post = start(&database.url, &platform, Delivers::Everything).await;
    let client = connect(&database.url).await;
    let levels = ["REPEATABLE READ", "SERIALIZABLE"];
    for level in levels {
        let staged = post.stage(message(level).key(level)).await.unwrap();
        for outcome in [Err(Some(SqlState::T_R_SERIALIZATION_FAILURE)), Ok(())] {
            client.batch_execute(&format!("BEGIN ISOLATION LEVEL {level}")).await.unwrap();
            client.execute(Staged::SQL, &[&staged.argument()]).await.unwrap();
            post.send(message(level).key(level)).await.unwrap().into_result().unwrap();
            assert_eq!(
                client.batch_execute("COMMIT").await.map_err(|it| it.code().cloned()),
                outcome
            );
        }
    }
    post.drain().await.unwrap();
    assert_eq!(platform.visible("chat"), levels);
}

#[tokio::test]
async fn another_role_needs_two_grants_reads_nothing_and_has_its_commit_synced() {
    let (cluster, platform) = (Cluster::start(), Scripted::new());
    let post = start(&cluster.url(), &platform, Delivers::Everything).await;
    let admin = connect(&cluster.url()).await;
    let role = "CREATE ROLE shop LOGIN PASSWORD 'hunter2';
        ALTER DATABASE postgres SET synchronous_commit = off";
    admin.batch_execute(role).await.unwrap();
    let [grants] =
        snippets("docs/postgres.md", "sql").map(|it| it.replace("the_application", "shop"));
    let (usage, execute) = grants.split_once('\n').unwrap();
    admin.batch_execute(usage).await.unwrap();
    let shop = connect(&cluster.url().replace("//chatpost", "//shop")).await;
    let staged = post.stage(message("paid")).await.unwrap();
    shop.execute(Staged::SQL, &[&staged.argument()]).await.unwrap_err();

    admin.batch_execute(execute).await.unwrap();
    shop.batch_execute("SELECT FROM chatpost.record").await.unwrap_err();
    let syncs =
        async || -> String { shop.query_one("SHOW synchronous_commit", &[]).await.unwrap().get(0) };
    shop.batch_execute("BEGIN").await.unwrap();
    shop.execute(Staged::SQL, &[&staged.argument()]).await.unwrap();
    assert_eq!(syncs().await, "on");
    shop.batch_execute("COMMIT").await.unwrap();
    assert_eq!(syncs().await, "off");
    eventually(|| platform.visible("chat") == ["paid"]).await;
}
