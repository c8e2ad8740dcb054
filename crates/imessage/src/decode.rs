//! Rows as events.

use chatpost::adapter::Decoded;
use chatpost::{Attachment, Event, EventKind, MediaKind, Quoted, ReplyRoute, Sender};

use crate::address::{self, party};
use crate::history::{self, Row};

/// Stands in a text where an attachment is.
const ATTACHMENT: char = '\u{FFFC}';

#[derive(Debug, Clone)]
pub(crate) struct Decoder {
    pub(crate) own_handles: Vec<String>,
    /// In lower case.
    pub(crate) names: Vec<String>,
}

impl Decoder {
    pub(crate) fn decode(&self, raw: &str) -> Decoded {
        let row: Row = match serde_json::from_str(raw) {
            Ok(row) => row,
            Err(error) => return Decoded::unreadable(None, error),
        };
        let text = readable(&row.text);
        let is_empty = text.trim().is_empty() && row.attachments.is_empty() && !row.is_reaction;
        let is_unlinked = row.chat_guid.is_empty();
        if row.chatpost_stale || is_empty || is_unlinked && row.is_from_me {
            return Decoded::Ignored;
        }
        if is_unlinked || row.guid.is_empty() || row.sender.is_empty() && !row.is_from_me {
            return Decoded::unreadable(None, "the message lacks a chat, a GUID or a sender");
        }
        // In a self chat the echo cache decides. Elsewhere, what the owner types is not for the bot.
        let in_self_chat = self.is_in_self_chat(&row);
        // imsg gives the account's own handle for a row that has none. That is not the owner speaking.
        let is_unsigned = self.is_own(&row, &row.sender);
        let by_chat = in_self_chat || is_unsigned && !row.is_group;
        let mut sender = Sender::new(party(if by_chat { &row.chat_guid } else { &row.sender }));
        sender.is_self = row.is_from_me && !in_self_chat || is_unsigned && row.is_group;
        sender.name = row.sender_name.clone();
        let mut event = Event::new(address::of_guid(&row.chat_guid), &*row.guid, sender, "");
        if row.is_reaction {
            // In a self chat, nothing tells the bot's tapbacks from the owner's.
            let (Some(emoji), Some(to), false) =
                (row.reaction_emoji, row.reacted_to_guid, in_self_chat)
            else {
                return Decoded::Ignored;
            };
            event.kind = EventKind::Reaction { emoji, added: row.is_reaction_add != Some(false) };
            event.message_id = to.into();
        } else {
            event.mentioned = self.is_named_in(&text);
            event.text = text;
            event.quoted = quoted(&row);
            event.attachments = row.attachments.into_iter().map(attachment).collect();
        }
        event.overheard = row.is_group && !event.mentioned;
        Decoded::Message {
            key: row.guid,
            event,
            route: Some(ReplyRoute::data(row.chat_guid.into())),
        }
    }

    pub(crate) fn is_in_self_chat(&self, row: &Row) -> bool {
        !row.is_group && self.is_own(row, &row.chat_guid)
    }

    fn is_own(&self, row: &Row, handle_or_chat: &str) -> bool {
        let handle = party(handle_or_chat);
        row.destination_caller_id.as_ref().is_some_and(|own| party(own) == handle)
            || self.own_handles.contains(&handle)
    }

    fn is_named_in(&self, text: &str) -> bool {
        let text = text.to_lowercase();
        // Scripts with no case mostly have no spaces between words either.
        let joins = |c: char| c.is_lowercase() || c.is_numeric();
        let stands_alone = |(at, name): (usize, &str)| {
            !text[..at].ends_with(joins) && !text[at + name.len()..].starts_with(joins)
        };
        self.names.iter().any(|name| text.match_indices(name.as_str()).any(stands_alone))
    }
}

fn quoted(row: &Row) -> Option<Quoted> {
    let sender = row.reply_to_sender.as_deref().filter(|it| !it.is_empty());
    Some(Quoted::new(
        row.thread_originator_guid.as_deref().filter(|it| !it.is_empty())?.into(),
        sender.map(|it| party(it).into()),
        row.reply_to_text.as_deref().map(readable),
    ))
}

fn attachment(file: history::Attachment) -> Attachment {
    let kind = match file.mime_type.as_deref().unwrap_or_default() {
        "image/heic" | "image/heif" => MediaKind::Image,
        mime => MediaKind::of(mime),
    };
    let size = file.total_bytes.or(file.byte_size).and_then(|size| size.try_into().ok());
    Attachment::new(
        kind,
        file.transfer_name.unwrap_or_default(),
        size.filter(|&size| size > 0),
        file.original_path.or(file.path).unwrap_or_default(),
    )
}

/// A row's text, as its author wrote it.
pub(crate) fn readable(text: &str) -> String {
    text.trim_start_matches(is_junk).replace(ATTACHMENT, "")
}

/// What the header of an archived text can leave at the start of it.
pub(crate) fn is_junk(c: char) -> bool {
    c.is_control() && !c.is_ascii_whitespace() || matches!(c, '\u{FEFF}' | '\u{FFFD}'..='\u{FFFF}')
}
