//! Cards and pictures as `cardsV2`.

use chatpost::{Button, ButtonAction};
use serde_json::{Value, json};

/// The parameter that holds a button's value.
pub(crate) const VALUE: &str = "value";
/// The parameter that is there if the card was sent to a thread.
pub(crate) const IN_THREAD: &str = "in_thread";

pub(crate) fn of(widgets: &[Value]) -> Value {
    json!([{ "cardId": "chatpost", "card": { "sections": [{ "widgets": widgets }] } }])
}

/// Titles and fields go here too, because a header and a label cut a long text short.
pub(crate) fn paragraph(markdown: &str) -> Value {
    json!({ "textParagraph": { "text": markdown, "textSyntax": "MARKDOWN" } })
}

/// `None` if Chat would not fetch it.
pub(crate) fn image(url: &str, description: &str) -> Option<Value> {
    let image = json!({ "imageUrl": url, "altText": description });
    url.starts_with("https://").then(|| json!({ "image": image }))
}

pub(crate) fn buttons(buttons: &[Button], function: &str, in_thread: bool) -> Option<Value> {
    let button = |Button { label, action }: &Button| {
        let on_click = match action {
            ButtonAction::Link(url) => json!({ "openLink": { "url": url } }),
            ButtonAction::Press(value) => {
                let mut parameters = vec![json!({ "key": VALUE, "value": value })];
                parameters.extend(in_thread.then(|| json!({ "key": IN_THREAD, "value": "true" })));
                json!({ "action": { "function": function, "parameters": parameters } })
            }
        };
        json!({ "text": label, "onClick": on_click })
    };
    let buttons: Vec<_> = buttons.iter().map(button).collect();
    (!buttons.is_empty()).then(|| json!({ "buttonList": { "buttons": buttons } }))
}
