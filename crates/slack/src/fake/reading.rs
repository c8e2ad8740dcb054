//! The Web API's methods that read.

use serde_json::{Value, json};

use super::Answer;
use super::messages::Message;
use super::methods::channel;
use super::world::World;

/// Slack may give less than was asked for.
const PAGE_SIZE: usize = 50;

impl World {
    /// Newest first, and with no replies.
    pub(super) fn history(&self, arguments: &Value) -> Answer {
        let (channel, from) = (channel(&arguments["channel"])?, text(arguments, "cursor"));

        if let Some((_, error)) = self.settings.broken.iter().find(|(id, _)| *id == channel) {
            return Err(error);
        }
        let messages = self.messages.within(channel, None).rev();
        Ok(self.page(None, messages.filter(|it| from.is_empty() || *it.ts <= *from), arguments))
    }

    /// Oldest first, and always starting with the message that was named.
    pub(super) fn replies(&self, arguments: &Value) -> Answer {
        let (channel, ts) = (channel(&arguments["channel"])?, text(arguments, "ts"));
        let first = self.messages.find(channel, ts).ok_or("thread_not_found")?;
        let from = text(arguments, "cursor");
        let replies = self.messages.within(channel, Some(ts)).filter(|it| *it.ts >= *from);
        Ok(self.page(Some(first), replies, arguments))
    }

    /// Only a reply's has a query.
    pub(super) fn permalink(&self, arguments: &Value) -> Answer {
        let (channel, ts) = (channel(&arguments["channel"])?, text(arguments, "message_ts"));
        let thread = &self.messages.find(channel, ts).ok_or("message_not_found")?.thread;
        let query = thread.as_ref().map(|root| format!("?thread_ts={root}&cid={channel}"));
        let (id, query) = (ts.replace('.', ""), query.unwrap_or_default());
        let permalink = format!("{}/archives/{channel}/p{id}{query}", self.url);
        Ok(json!({ "channel": channel, "permalink": permalink }))
    }

    fn page<'a>(
        &self,
        first: Option<&'a Message>,
        messages: impl Iterator<Item = &'a Message>,
        arguments: &Value,
    ) -> Value {
        let shown = |message| {
            let mut json = self.json(message);
            if let Some(Value::Object(metadata)) = json.get_mut("metadata")
                && text(arguments, "include_all_metadata") != "true"
            {
                metadata.remove("event_payload");
            }
            json
        };
        let mut messages = messages.filter(|it| *it.ts > *text(arguments, "oldest"));
        let limit = text(arguments, "limit").parse().unwrap_or(100).min(PAGE_SIZE);
        let page: Vec<_> =
            first.into_iter().chain(messages.by_ref().take(limit)).map(shown).collect();
        let next = messages.next().map_or("", |message| &message.ts);
        let paging = json!({ "next_cursor": next });
        json!({ "messages": page, "has_more": !next.is_empty(), "response_metadata": paging })
    }

    pub(super) fn conversations(&self, arguments: &Value) -> Value {
        let wanted = |id: &&str| {
            let kind = if id.starts_with('D') { "im" } else { "public_channel" };
            text(arguments, "types").split(',').any(|it| it == kind)
                && *id >= text(arguments, "cursor")
        };
        let ids: Vec<_> = self.messages.channels().into_iter().filter(wanted).collect();
        let page: Vec<_> = ids.iter().take(PAGE_SIZE).map(|id| json!({ "id": id })).collect();
        let next = ids.get(PAGE_SIZE).unwrap_or(&"");
        json!({ "channels": page, "response_metadata": { "next_cursor": next } })
    }
}

fn text<'a>(arguments: &'a Value, name: &str) -> &'a str {
    arguments[name].as_str().unwrap_or_default()
}
