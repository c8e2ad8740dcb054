//! Finds out whether a part was posted, once its nonce can no longer be relied on.
//!
//! History does not show nonces, so there a part is known by what it shows. Each receipt claims its
//! message, which keeps another part with the same words from being taken for this one.

use std::fmt::Display;
use std::time::Duration;

use chatpost::adapter::{Call, ChannelState, Reconciliation, Request, StateChange};
use chatpost::{Failure, FailureKind, PartReceipt, Timestamp};
use serde::Deserialize;
use serde_json::{Map, Value};
use serenity::model::id::{ChannelId, MessageId, UserId};

use crate::api::{Api, Content, Identified};
use crate::outgoing::Outgoing;
use crate::send::{Reference, Sent};
use crate::{address, decode, interaction, plan, snowflake};

const MARK_LIFETIME: Duration = Duration::from_hours(7 * 24);
/// How far the clocks of Discord's own machines may be apart.
const CLOCK_MARGIN: Duration = Duration::from_secs(5);
const MAX_PAGES: usize = 20;

struct Wanted {
    message: Outgoing,
    reference: Option<Reference>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(flatten)]
    sent: Sent,
    author: Identified<UserId>,
    #[serde(rename = "type", default)]
    kind: u32,
    #[serde(flatten)]
    body: Map<String, Value>,
}

/// Marks a message as belonging to a part that has its receipt.
pub(crate) fn claim(message: impl Display) -> StateChange {
    StateChange::put(format!("claimed/{message}"), "").expiring(MARK_LIFETIME)
}

/// Keeps the nonce that the Gateway showed on one of the bot's own messages.
pub(crate) fn echo(nonce: &str, message: MessageId) -> StateChange {
    StateChange::put(format!("echo/{nonce}"), message.to_string()).expiring(MARK_LIFETIME)
}

pub(crate) async fn look_up(
    api: &Api,
    Request { conversation, part, state, .. }: Request<'_>,
    since: Timestamp,
) -> Result<Reconciliation, Failure> {
    if let Some(id) = state.get(&format!("echo/{}", plan::nonce(part))).await? {
        return Ok(Reconciliation::Sent(PartReceipt::with_id(id)));
    }
    let channel = address::channel(conversation)?;
    let message: Outgoing = part.body()?;
    if let Some(id) = message.extras.fills {
        return interaction::look_up(api, channel, id).await;
    }
    let reference =
        message.body.get("message_reference").and_then(|it| Reference::deserialize(it).ok());
    let wanted = Wanted { message, reference };
    let newest =
        api.call::<Vec<Sent>>(Call::LookUp, channel, "/messages?limit=1", Content::None).await?;
    // Ids follow Discord's clock, which ours may be far from.
    let age = state.now().since(since) + CLOCK_MARGIN;
    let start = snowflake::before(newest.date.unwrap_or(state.now()) - age);
    match newest.body.first() {
        None => without_history(api, channel, start).await,
        Some(newest) if newest.id <= start => Ok(Reconciliation::NotSent),
        // The claims of that time have lapsed.
        Some(_) if age >= MARK_LIFETIME => Ok(Reconciliation::Unresolved),
        Some(newest) => scan(api, state, channel, (start, newest.id), &wanted).await,
    }
}

/// An empty page is also what a bot without read access gets, so it proves nothing. The channel
/// itself can still show that nobody has posted.
async fn without_history(
    api: &Api,
    channel: ChannelId,
    start: MessageId,
) -> Result<Reconciliation, Failure> {
    #[derive(Deserialize)]
    struct Channel {
        // It may be null, but a missing field says nothing.
        #[serde(deserialize_with = "Option::deserialize")]
        last_message_id: Option<MessageId>,
    }
    let channel = api.get::<Value>(&format!("/channels/{channel}")).await?.body;
    Ok(match Channel::deserialize(channel) {
        Ok(it) if it.last_message_id.is_none_or(|last| last <= start) => Reconciliation::NotSent,
        _ => Reconciliation::Unresolved,
    })
}

async fn scan(
    api: &Api,
    state: &ChannelState,
    channel: ChannelId,
    (mut after, newest): (MessageId, MessageId),
    wanted: &Wanted,
) -> Result<Reconciliation, Failure> {
    let (bot, mut unclaimed) = (api.user().await?, Vec::new());
    for _ in 0..MAX_PAGES {
        let page: Vec<Listed> = api.messages_after(channel, after).await?;
        let last = page.iter().map(|it| it.sent.id).max().filter(|&last| last > after);
        let cut_short =
            || Failure::new(FailureKind::Transient, "the history changed as it was read");
        for message in page {
            let may_be_it = message.author.id == bot
                && message.sent.id > after
                && decode::is_spoken(message.kind);
            if may_be_it && state.get(&format!("claimed/{}", message.sent.id)).await?.is_none() {
                unclaimed.push(message);
            }
        }
        after = last.ok_or_else(cut_short)?;
        let mut alike = unclaimed.iter().filter(|message| wanted.is_like(message));
        match (alike.next(), alike.next()) {
            (Some(only), None) => return Ok(Reconciliation::Sent(only.sent.receipt())),
            (None, _) if after < newest => {}
            // Any message of the bot's that no part claims may be this one, altered by Discord.
            _ if unclaimed.is_empty() => return Ok(Reconciliation::NotSent),
            _ => break,
        }
    }
    Ok(Reconciliation::Unresolved)
}

impl Wanted {
    /// Discord trims a text, and posts the reply to a deleted message as no reply.
    fn is_like(&self, message: &Listed) -> bool {
        let reference = &message.sent.message_reference;
        let sizes = list(&message.body, "attachments").map(|file| file["size"].as_u64());
        words(&message.body) == words(&self.message.body)
            && sizes.eq(self.message.extras.files.iter().map(|(_, file)| Some(file.size)))
            && (reference.is_none() || *reference == self.reference)
    }
}

/// The texts that are the same in a request and in the message that it makes.
fn words(message: &Map<String, Value>) -> Vec<&str> {
    // The other types are previews of links, which Discord adds.
    let embeds =
        list(message, "embeds").filter(|it| it["type"].as_str().is_none_or(|it| it == "rich"));
    let embeds = embeds.flat_map(|it| [&it["title"], &it["description"], &it["image"]["url"]]);
    let buttons = list(message, "components").filter_map(|row| row["components"].as_array());
    let buttons = buttons.flatten().map(|button| &button["custom_id"]);
    let question = message.get("poll").map(|poll| &poll["question"]["text"]);
    let all = message.get("content").into_iter().chain(question).chain(embeds).chain(buttons);
    all.filter_map(Value::as_str).map(str::trim).filter(|text| !text.is_empty()).collect()
}

fn list<'a>(message: &'a Map<String, Value>, name: &str) -> impl Iterator<Item = &'a Value> {
    message.get(name).and_then(Value::as_array).into_iter().flatten()
}
