//! Cards as Flex Messages.

use chatpost::text::{self, Limit};
use chatpost::{Button, ButtonAction, Card, Media};
use serde_json::{Value, json};
use url::Url;

use crate::content::{self, Item, WRITER};

const MAX_BUBBLE_BYTES: usize = 30_000;
const MAX_LINK_LENGTH: usize = 1000;
const BUTTON_LABEL: Limit = Limit::utf16(40);
const DISPLAY_TEXT: Limit = Limit::utf16(300);
/// Of the text in the notification. It is within LINE's 1,500 however that is counted.
const SUMMARY_CHARS: usize = 400;

/// The richest form that fits: one bubble, text with a bubble of buttons, or text alone. Each holds
/// the next, for if it is refused.
pub(crate) fn items(card: &Card) -> Vec<Item> {
    let as_text = || content::of_text(&card.as_text());
    let Some(buttons) = card.buttons.iter().map(button).collect::<Option<Vec<_>>>() else {
        return as_text();
    };
    let mut apart = content::of_text(&card.body_text());
    if !buttons.is_empty() {
        let choices = card.only_buttons();
        let Some(message) = bubble(&choices, &buttons) else { return as_text() };
        apart.push(Item { message, instead: content::of_text(&choices.as_text()) });
    }
    match bubble(card, &buttons) {
        Some(message) => vec![Item { message, instead: apart }],
        None => apart,
    }
}

fn bubble(card: &Card, buttons: &[Value]) -> Option<Value> {
    let mut rest = Card::new(&card.text);
    rest.fields.clone_from(&card.fields);
    let (title, words) = (card.title.trim(), text::render(&rest.body_text(), &WRITER));
    if words.len() > 1 {
        return None;
    }
    let mut contents = Vec::new();
    if !title.is_empty() {
        contents.push(json!({ "type": "text", "text": title, "wrap": true, "weight": "bold" }));
    }
    contents.extend(words.iter().map(|text| json!({ "type": "text", "text": text, "wrap": true })));
    contents.extend_from_slice(buttons);

    let labels = Vec::from_iter(card.buttons.iter().map(|it| it.label.trim())).join(" / ");
    let summaries = [title, words.first().map_or("", |it| it.trim()), &labels];
    let summary = summaries.into_iter().find(|it| !it.is_empty())?;
    let summary: String = summary.chars().take(SUMMARY_CHARS).collect();

    let body =
        json!({ "type": "box", "layout": "vertical", "spacing": "md", "contents": contents });
    let mut bubble = json!({ "type": "bubble", "body": body });
    if let Some(image) = &card.image {
        bubble["hero"] = hero(image)?;
    }
    (bubble.to_string().len() <= MAX_BUBBLE_BYTES)
        .then(|| json!({ "type": "flex", "altText": summary, "contents": bubble }))
}

/// A tap opens the picture, so one that is too large for a bubble can still be seen.
fn hero(url: &str) -> Option<Value> {
    let url = content::fetchable(url).filter(|_| content::may_be_picture(&Media::url(url)))?;
    Some(json!({ "type": "image", "url": url, "size": "full", "action": open(&url)? }))
}

fn button(Button { label, action }: &Button) -> Option<Value> {
    let mut action = match action {
        ButtonAction::Link(url) => open(url)?,
        // Without `displayText`, a press leaves no trace in the chat.
        ButtonAction::Press(value) if DISPLAY_TEXT.fullness(label) <= 1.0 => {
            json!({ "type": "postback", "data": value, "displayText": label })
        }
        ButtonAction::Press(value) => json!({ "type": "postback", "data": value }),
    };
    if BUTTON_LABEL.fullness(label) <= 1.0 {
        action["label"] = label.as_str().into();
        return Some(json!({ "type": "button", "height": "sm", "action": action }));
    }
    // Text takes an action too, and has room for any label.
    Some(json!({
        "type": "text", "text": label, "wrap": true, "align": "center", "color": "#42659A",
        "action": action,
    }))
}

fn open(url: &str) -> Option<Value> {
    let url = String::from(Url::parse(url).ok()?);
    (url.len() <= MAX_LINK_LENGTH).then(|| json!({ "type": "uri", "uri": url }))
}
