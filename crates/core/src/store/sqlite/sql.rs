//! The statements that exist once for each book.
//!
//! Queries repeat `standing < 2` beside `standing = 0`, because SQLite uses a partial index only
//! when it sees the index's own condition.

use crate::store::Book;

pub(super) struct Statements {
    pub(super) next_id: &'static str,
    pub(super) lowest_id: &'static str,
    pub(super) count_open: &'static str,
    pub(super) insert: &'static str,
    pub(super) put_body: &'static str,
    pub(super) erase_body: &'static str,
    pub(super) update: &'static str,
    pub(super) move_lane: &'static str,
    pub(super) revision: &'static str,
    pub(super) lane_is_busy: &'static str,
    pub(super) get: &'static str,
    pub(super) find: &'static str,
    pub(super) queued: &'static str,
    pub(super) next_lane: &'static str,
    pub(super) list: &'static str,
    pub(super) list_rare: &'static str,
    pub(super) list_open: &'static str,
    pub(super) many_open: &'static str,
    pub(super) depths: &'static str,
    /// Reads the rows in the order that they are stored, and not by lane.
    pub(super) depths_of_many: &'static str,
    pub(super) aged_bodies: &'static str,
    pub(super) aged_records: &'static str,
    pub(super) delete: &'static str,
    pub(super) raise_floor: &'static str,
}

macro_rules! select {
    ($book:literal, $join:literal, $($rest:literal),*) => {
        concat!(
            "SELECT id, revision, account, lane, key, created, standing, state, at, progress, ",
            "format, content, wire FROM ",
            $book,
            " ",
            $join,
            " ",
            $book,
            "_body USING (id) ",
            $($rest),*
        )
    };
}

/// Takes `?1` the id to start after, `?2` the cutoff and `?3` the page size.
macro_rules! aged {
    ($($from:literal),*) => {
        concat!(
            "SELECT r.id, r.revision, r.key IS NOT NULL, r.created < ?2, ",
            "r.standing = 2 AND r.at < ?2 AND NOT EXISTS ",
            "(SELECT 1 FROM inbox e WHERE e.id = r.event AND e.standing < 2) FROM ", $($from),*
        )
    };
}

#[rustfmt::skip]
macro_rules! statements {
    ($book:literal, $rare:literal) => {
        Statements {
            next_id: concat!("SELECT max(id, coalesce((SELECT max(id) FROM ", $book, "), 0)) + 1 ",
                "FROM id_floor WHERE book = '", $book, "'"),
            lowest_id: concat!("SELECT min(id) FROM ", $book),
            count_open: concat!("SELECT count(*) FROM ", $book, " WHERE standing < 2 AND standing = 0"),
            insert: concat!("INSERT OR FAIL INTO ", $book, " VALUES (?, 0, ?, ?, ?, ?, ?, ?, ?, ?, ?) ",
                "ON CONFLICT (key) WHERE key IS NOT NULL DO NOTHING"),
            put_body: concat!("INSERT OR REPLACE INTO ", $book, "_body VALUES (?, ?, ?, ?)"),
            erase_body: concat!("DELETE FROM ", $book, "_body WHERE id = ?"),
            update: concat!("UPDATE OR FAIL ", $book, " SET revision = revision + 1, ",
                "standing = ?, state = ?, at = ?, progress = ? WHERE id = ? AND revision = ?"),
            move_lane: concat!("UPDATE OR FAIL ", $book, " SET lane = ? WHERE id = ?"),
            revision: concat!("SELECT 1 FROM ", $book, " WHERE id = ? AND revision = ?"),
            lane_is_busy: concat!("SELECT 1 FROM ", $book,
                " WHERE standing < 2 AND standing = 0 AND account = ? AND lane = ?"),
            get: select!($book, "LEFT JOIN", "WHERE id = ?"),
            find: select!($book, "LEFT JOIN", "WHERE key = ?"),
            queued: select!($book, "LEFT JOIN",
                "WHERE standing < 2 AND standing = 0 AND account = ? AND lane = ? AND id > ? ORDER BY id"),
            next_lane: concat!("SELECT lane, at FROM ", $book, " WHERE standing < 2 AND standing = 0 ",
                "AND account = ? AND lane > ? ORDER BY lane, id LIMIT 1"),
            list: select!($book, "CROSS JOIN", "WHERE id > ?1 AND (?2 IS NULL OR state = ?2) ORDER BY id"),
            list_rare: select!($book, "CROSS JOIN", "WHERE id > ?1 AND state = ?2 AND ", $rare, " ORDER BY id"),
            list_open: concat!(select!($book, "CROSS JOIN", "WHERE state = ?2 AND id IN "),
                "(SELECT id FROM ", $book, " INDEXED BY ", $book, "_lane ",
                "WHERE standing < 2 AND standing = 0 AND id > ?1) ORDER BY id"),
            many_open: concat!("SELECT 1 FROM ", $book,
                " WHERE standing < 2 AND standing = 0 LIMIT 1 OFFSET 10000"),
            depths: concat!("SELECT account, state, count(*), min(created) FROM ", $book,
                " WHERE standing < 2 GROUP BY account, state ORDER BY account, state"),
            depths_of_many: concat!("SELECT account, state, count(*), min(created) FROM ", $book,
                " NOT INDEXED WHERE standing < 2 AND id >= (SELECT min(+id) FROM ", $book,
                " WHERE standing < 2) GROUP BY account, state ORDER BY account, state"),
            aged_bodies: aged!($book, "_body b CROSS JOIN ", $book,
                " r ON r.id = b.id WHERE b.id > ?1 ORDER BY b.id LIMIT ?3"),
            aged_records: aged!($book, " r WHERE r.id > ?1 ORDER BY r.id LIMIT ?3"),
            delete: concat!("DELETE FROM ", $book, " WHERE id = ?"),
            raise_floor: concat!("UPDATE id_floor SET id = max(id, ?) WHERE book = '", $book, "'"),
        }
    };
}

pub(super) fn of(book: Book) -> &'static Statements {
    match book {
        Book::Outbox => {
            &statements!("outbox", "state <> 'queued' AND state <> 'sending' AND state <> 'sent'")
        }
        Book::Inbox => &statements!("inbox", "state = 'dead_letter'"),
    }
}

/// Where the records of one state are found.
pub(super) enum Whereabouts {
    /// Among the open ones.
    Lanes,
    /// In the index of the states that few pass through.
    Rare,
    History,
}

pub(super) fn whereabouts(book: Book, state: &str) -> Whereabouts {
    match (book, state) {
        (Book::Outbox, "queued" | "sending") | (Book::Inbox, "pending" | "running") => {
            Whereabouts::Lanes
        }
        (Book::Inbox, "dead_letter") => Whereabouts::Rare,
        (Book::Outbox, "sent") | (Book::Inbox, _) => Whereabouts::History,
        (Book::Outbox, _) => Whereabouts::Rare,
    }
}
