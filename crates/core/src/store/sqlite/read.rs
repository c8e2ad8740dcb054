//! Queries, and rows as records.

use rusqlite::{Connection, OptionalExtension, Params, Result, Row, params};
use smol_str::SmolStr;

use super::sql::{self, Whereabouts};
use crate::data::{AccountId, Timestamp};
use crate::store::{Body, Book, Depth, Filter, Lane, LaneHead, Record, Standing, Status};

pub(super) fn get(db: &Connection, book: Book, id: i64) -> Result<Option<Record>> {
    one(db, sql::of(book).get, [id])
}

pub(super) fn find(db: &Connection, book: Book, key: &str) -> Result<Option<Record>> {
    one(db, sql::of(book).find, [key])
}

pub(super) fn queued(
    db: &Connection,
    book: Book,
    lane: &Lane,
    after: i64,
    limit: usize,
) -> Result<Vec<Record>> {
    let place = params![lane.account.as_str(), &*lane.name, after];
    db.prepare_cached(sql::of(book).queued)?.query_map(place, record)?.take(limit).collect()
}

/// Seeks from lane to lane, so that the cost does not grow with how deep each one is.
pub(super) fn lanes(
    db: &Connection,
    book: Book,
    account: &AccountId,
    mut after: SmolStr,
    limit: usize,
) -> Result<Vec<LaneHead>> {
    let _snapshot = db.unchecked_transaction()?;
    let mut next_lane = db.prepare_cached(sql::of(book).next_lane)?;
    let mut heads = Vec::new();
    while heads.len() < limit {
        let head = next_lane.query_row([account.as_str(), &after], |row| {
            Ok(LaneHead { name: text(row, 0)?.into(), due: time(row, 1)? })
        });
        let Some(head) = head.optional()? else { break };
        after = head.name.clone();
        heads.push(head);
    }
    Ok(heads)
}

pub(super) fn list(db: &Connection, book: Book, filter: &Filter) -> Result<Vec<Record>> {
    let sql = sql::of(book);
    let query = match filter.state.as_ref().map(|state| sql::whereabouts(book, state)) {
        Some(Whereabouts::Rare) => sql.list_rare,
        // The lanes have to be sorted for each page, which a deep backlog makes dearer than a scan.
        Some(Whereabouts::Lanes) if !has_deep_backlog(db, book)? => sql.list_open,
        _ => sql.list,
    };
    db.prepare_cached(query)?
        .query_map(params![filter.after, filter.state.as_deref()], record)?
        .take(filter.limit)
        .collect()
}

pub(super) fn depths(db: &Connection, book: Book) -> Result<Vec<Depth>> {
    let depth = |row: &Row<'_>| {
        Ok(Depth {
            account: text(row, 0)?.into(),
            state: text(row, 1)?.into(),
            count: row.get::<_, i64>(2)?.unsigned_abs(),
            oldest: time(row, 3)?,
        })
    };
    let sql = sql::of(book);
    let query = if has_deep_backlog(db, book)? { sql.depths_of_many } else { sql.depths };
    db.prepare_cached(query)?.query_map([], depth)?.collect()
}

fn has_deep_backlog(db: &Connection, book: Book) -> Result<bool> {
    db.prepare_cached(sql::of(book).many_open)?.exists([])
}

pub(super) fn value(
    db: &Connection,
    account: &AccountId,
    key: &str,
    now: Timestamp,
) -> Result<Option<String>> {
    db.prepare_cached(
        "SELECT value FROM value WHERE account = ? AND key = ? AND (expires IS NULL OR expires > ?)",
    )?
    .query_row(params![account.as_str(), key, now.as_millis()], |row| row.get(0))
    .optional()
}

pub(super) fn values(
    db: &Connection,
    account: &AccountId,
    prefix: &str,
    now: Timestamp,
) -> Result<Vec<(String, String)>> {
    // No UTF-8 text holds the byte FF, so it sorts after every key that has the prefix.
    db.prepare_cached(
        "SELECT key, value FROM value
         WHERE account = ?1 AND key >= ?2 AND key < ?2 || x'FF' AND (expires IS NULL OR expires > ?3)
         ORDER BY key",
    )?
    .query_map(params![account.as_str(), prefix, now.as_millis()], |row| row.try_into())?
    .collect()
}

pub(super) fn last_change(db: &Connection) -> Result<i64> {
    db.query_row("SELECT coalesce(max(seq), 0) FROM change", [], |row| row.get(0))
}

pub(super) fn changes_after(db: &Connection, seq: i64) -> Result<Vec<(i64, String)>> {
    db.prepare_cached("SELECT seq, change FROM change WHERE seq > ? ORDER BY seq")?
        .query_map([seq], |row| row.try_into())?
        .collect()
}

fn one(db: &Connection, query: &str, params: impl Params) -> Result<Option<Record>> {
    db.prepare_cached(query)?.query_row(params, record).optional()
}

fn record(row: &Row<'_>) -> Result<Record> {
    let body = match row.get(10)? {
        Some(format) => Some(Body { format, content: row.get(11)?, wire: row.get(12)? }),
        None => None,
    };
    Ok(Record {
        id: row.get(0)?,
        revision: row.get(1)?,
        lane: Lane { account: text(row, 2)?.into(), name: text(row, 3)?.into() },
        key: row.get(4)?,
        created: time(row, 5)?,
        status: Status {
            standing: Standing::from_code(row.get(6)?),
            state: text(row, 7)?.into(),
            at: time(row, 8)?,
            progress: row.get(9)?,
        },
        body,
    })
}

fn text<'row>(row: &'row Row<'_>, column: usize) -> Result<&'row str> {
    Ok(row.get_ref(column)?.as_str()?)
}

fn time(row: &Row<'_>, column: usize) -> Result<Timestamp> {
    row.get(column).map(Timestamp::from_millis)
}
