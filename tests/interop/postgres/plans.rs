//! What a query reads does not grow with the store.

use chatpost::Timestamp;
use chatpost::store::{Book, Cutoffs, Filter, Lane, PostgresStore, Store, Update, Write};
use chatpost_testkit::Cluster;

use super::connect;
use crate::until;

const ROWS: i64 = 200_000;

/// A third each are queued in ten deep lanes, sent, and kept only for their key.
fn fill(from: i64, to: i64) -> String {
    format!(
        "INSERT INTO chatpost.record
        SELECT nextval('chatpost.ids'), 0, NULL, n, n, 0, least(n % 3 * 2, 2), nullif(n % 3, 2),
            'a', CASE n % 3 WHEN 0 THEN 'queued' ELSE 'sent' END, (n % 10)::text::bytea,
            n::text::bytea, '', '', ''
        FROM generate_series({from}, {to}) n;
        INSERT INTO chatpost.value SELECT 'a', n::text::bytea, '', n FROM generate_series({from}, {to}) n;"
    )
}

async fn use_every_query(store: &PostgresStore) {
    let (account, never) = ("a".into(), Timestamp::from_millis(0));
    let lane = Lane { account: "a".into(), name: "3".into() };
    for (book, state, after) in [
        (Book::Outbox, Some("failed"), 0),
        (Book::Outbox, Some("sent"), ROWS / 2),
        (Book::Outbox, None, ROWS / 2),
        (Book::Inbox, None, 0),
    ] {
        store.list(book, Filter { state: state.map(Into::into), after, limit: 10 }).await.unwrap();
    }
    store.queued(Book::Outbox, &lane, ROWS / 2, 10).await.unwrap();
    store.lanes(Book::Outbox, &account, "", 10).await.unwrap();
    store.find(Book::Outbox, "absent").await.unwrap();
    store.value(&account, "absent", never).await.unwrap();
    store.values(&account, "absent", never).await.unwrap();
    store.prune(Cutoffs { now: never, records: never, keys: never }).await.unwrap();
    let first = store.get(Book::Outbox, 1).await.unwrap().unwrap();
    let writes = vec![
        Write::Update(Update::status(Book::Outbox, 1, first.revision, first.status)),
        Write::Erase { book: Book::Outbox, id: 1 },
        Write::Clear { account, prefix: "absent".into() },
    ];
    store.commit(writes.into()).await.unwrap();
}

#[tokio::test]
async fn plans_made_while_the_store_was_tiny_scan_nothing_once_it_is_large() {
    let cluster = Cluster::start();
    let client = connect(&cluster.url()).await;
    let store = PostgresStore::open(&cluster.url()).await.unwrap();
    let stale = "ALTER TABLE chatpost.record SET (autovacuum_enabled = off);
        ALTER TABLE chatpost.value SET (autovacuum_enabled = off); ANALYZE";
    client.batch_execute(&(fill(1, 1) + stale)).await.unwrap();
    use_every_query(&store).await;
    client.batch_execute(&fill(2, ROWS)).await.unwrap();
    use_every_query(&store).await;

    // A session reports its counts as it ends.
    drop(store);
    let sessions = "SELECT FROM pg_stat_activity WHERE application_name = 'chatpost'";
    until(async || client.query(sessions, &[]).await.unwrap().is_empty()).await;
    let read = "SELECT ((SELECT sum(seq_tup_read) FROM pg_stat_user_tables)
        + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes))::bigint";
    let read: i64 = client.query_one(read, &[]).await.unwrap().get(0);
    assert!((50..1000).contains(&read), "{read} rows were read");
}
