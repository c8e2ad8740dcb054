//! The bot's messages as a person's client shows them.

use chatpost::Conversation;
use chatpost_testkit::contract::Shown;
use serde_json::{Value, json};

use super::BOT;
use super::world::{Stored, World};

const INLINE: [&str; 5] = ["a", "code", "del", "em", "strong"];
const BLOCKS: [&str; 8] = ["blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6"];

impl World {
    /// The bot's messages in exactly this conversation, each with its content after edits.
    pub(super) fn posts(&self, at: &Conversation) -> Vec<(&Stored, &Value)> {
        let is_post = |it: &&Stored| {
            it.event["sender"] == BOT
                && (it.event["type"] == "m.room.message" && it.event["content"] != json!({}))
                && it.relation("m.replace").is_none()
                && it.relation("m.thread") == at.thread.as_ref().map(|root| root.as_str())
        };
        let events = self.timeline(at.chat.as_str(), 0).into_iter().map(|(_, it)| it);
        events
            .filter(is_post)
            .map(|post| match self.edit_of(post) {
                Some(edit) => (post, &edit.event["content"]["m.new_content"]),
                None => (post, &post.event["content"]),
            })
            .collect()
    }

    pub(super) fn shown(&self, at: &Conversation) -> Vec<Shown> {
        let show = |(post, content): (&Stored, &Value)| {
            let (text, links) = match content["formatted_body"].as_str() {
                Some(html) if content["format"] == "org.matrix.custom.html" => render(html),
                _ => (content["body"].as_str().unwrap_or_default().into(), Vec::new()),
            };
            let (original, edit) = (&post.event["content"], self.edit_of(post));
            let relation = &original["m.relates_to"];
            let reply_to = relation["m.in_reply_to"]["event_id"].as_str();
            Shown {
                id: Some(post.id().into()),
                text,
                links,
                pings: pings(original) || edit.is_some_and(|it| pings(&it.event["content"])),
                silent: original["msgtype"] == "m.notice",
                reply_to: reply_to.filter(|_| relation["is_falling_back"] != true).map(Into::into),
                quote: None,
            }
        };
        self.posts(at).into_iter().map(show).collect()
    }
}

/// The default push rules go by the text unless the message has `m.mentions`.
fn pings(content: &Value) -> bool {
    match content.get("m.mentions") {
        Some(named) => named["room"] == true || named["user_ids"].get(0).is_some(),
        None => content["body"].as_str().is_some_and(|body| body.contains('@')),
    }
}

/// The text and the links' targets. It panics at HTML that is not well formed.
fn render(html: &str) -> (String, Vec<String>) {
    let (mut text, mut links, mut open) = (String::new(), Vec::new(), Vec::new());
    for piece in format!("br>{html}").split('<') {
        let (tag, words) = piece.split_once('>').expect("a tag ends");
        let name = tag.split(' ').next().unwrap_or_default().trim_start_matches('/');
        assert!(name == "br" || INLINE.contains(&name) || BLOCKS.contains(&name), "<{tag}>");
        if tag.starts_with('/') {
            assert_eq!(open.pop(), Some(name.to_owned()), "{html}");
        } else if name != "br" {
            open.push(name.to_owned());
        }
        if name == "br" || BLOCKS.contains(&name) && !text.ends_with('\n') {
            text.push('\n');
        }
        links.extend(tag.strip_prefix("a href=\"").map(|url| unescape(url.trim_end_matches('"'))));
        let verbatim = open.iter().any(|name| name == "pre");
        for character in unescape(words).chars() {
            match character {
                ' ' | '\n' if !verbatim && text.ends_with([' ', '\n']) => {}
                '\n' if !verbatim => text.push(' '),
                _ => text.push(character),
            }
        }
    }
    assert!(open.is_empty(), "{html}");
    (text.trim_matches('\n').replace('\u{A0}', " "), links)
}

fn unescape(text: &str) -> String {
    let entities =
        [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&nbsp;", "\u{A0}"), ("&amp;", "&")];
    entities.iter().fold(text.into(), |text: String, (entity, meant)| text.replace(entity, meant))
}
