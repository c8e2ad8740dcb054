//! Presses, slash commands and reactions as events.

use chatpost::adapter::Decoded;
use chatpost::{Conversation, Event, EventKind, ReplyRoute, Sender};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::Bot;
use crate::mrkdwn::readable;
use crate::post::Recipient;
use crate::{address, emoji};

/// A link's button and a native payload's menus have no value, and start no turn.
pub(crate) fn press(payload: &Value) -> serde_json::Result<Decoded> {
    let (action, message) = (&payload["actions"][0], &payload["message"]);
    let (Some(value), Some(channel)) =
        (action["value"].as_str(), payload["channel"]["id"].as_str())
    else {
        return Ok(Decoded::Ignored);
    };
    let user = <&str>::deserialize(&payload["user"]["id"])?;
    let ts = <&str>::deserialize(&payload["container"]["message_ts"])?;
    let key = format!("{ts}/press/{user}/{}", <&str>::deserialize(&action["action_ts"])?);
    // Where the card is, even if a thread has since begun under it: a turn may be waiting there.
    let thread = message["thread_ts"].as_str().filter(|root| *root != ts);
    let at = Conversation { chat: channel.into(), thread: thread.map(Into::into) };
    let mut event = Event::new(at, ts, Sender::new(user), value);
    event.sender.name = payload["user"]["username"].as_str().map(Into::into);
    event.kind = EventKind::Press { value: value.into() };
    let team = payload["user"]["team_id"].as_str();
    let route = team.map(|team| json!(Recipient { user: user.into(), team: team.into() }));
    Ok(Decoded::Message { key, event, route: route.map(ReplyRoute::data) })
}

pub(crate) fn command(payload: &Value) -> serde_json::Result<Decoded> {
    #[derive(Deserialize)]
    struct Command<'a> {
        command: &'a str,
        #[serde(default)]
        text: &'a str,
        user_id: &'a str,
        user_name: Option<String>,
        channel_id: &'a str,
        trigger_id: &'a str,
    }
    let it = Command::deserialize(payload)?;
    let text = format!("{} {}", it.command, readable(it.text));
    // A command is no message, so it has no `ts`.
    let mut event =
        Event::new(it.channel_id, it.trigger_id, Sender::new(it.user_id), text.trim_end());
    event.sender.name = it.user_name;
    event.kind = EventKind::Command { name: it.command.trim_start_matches('/').into() };
    Ok(Decoded::Message { key: format!("command/{}", it.trigger_id), event, route: None })
}

pub(crate) fn reaction(event: &Value, added: bool, bot: &Bot) -> serde_json::Result<Decoded> {
    #[derive(Deserialize)]
    struct Reaction<'a> {
        user: &'a str,
        reaction: &'a str,
        item_user: Option<&'a str>,
        event_ts: &'a str,
    }
    let item = &event["item"];
    let (Some(channel), Some(ts)) = (item["channel"].as_str(), item["ts"].as_str()) else {
        return Ok(Decoded::Ignored);
    };
    let Reaction { user, reaction, item_user, event_ts } = Reaction::deserialize(event)?;
    let direct = address::is_direct(channel, None);
    let thread = item["thread_ts"].as_str().filter(|root| *root != ts);
    let mut event =
        Event::new(address::answer_in(channel, direct, thread, ts), ts, Sender::new(user), "");
    event.sender.is_self = user == bot.user_id;
    event.overheard = !direct && item_user != Some(&bot.user_id);
    event.kind = EventKind::Reaction { emoji: emoji::named(reaction), added };
    let key = format!("{ts}/reaction/{user}/{reaction}/{added}/{event_ts}");
    Ok(Decoded::Message { key, event, route: None })
}
