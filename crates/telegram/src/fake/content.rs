//! The methods for what is not text: files, polls, keyboards and reactions.

use chatpost::Poll;
use serde_json::{Value, json};

use super::form::Uploads;
use super::world::{File, Shown, Trouble, World};
use super::{Answer, bad_request, error};

const MAX_CAPTION: usize = 1024;
const MAX_PHOTO_BYTES: usize = 10 << 20;
const MAX_FILE_BYTES: usize = 50 << 20;
/// Some of those that Telegram allows, spelt as it spells them.
const REACTIONS: [&str; 6] = ["👍", "👎", "\u{2764}", "🔥", "🎉", "👀"];

impl World {
    pub(super) fn send_file(&mut self, kind: &str, arguments: &Value, files: &Uploads) -> Answer {
        let chat = self.reach(arguments)?;
        let source =
            arguments[kind].as_str().map_or_else(|| format!("attach://{kind}"), Into::into);
        let shown = self.file(chat, kind, &source, arguments, files)?;
        if self.cannot_process(chat, &shown) {
            return Err(bad_request("IMAGE_PROCESS_FAILED"));
        }
        self.post(chat, arguments, shown)
    }

    pub(super) fn send_media_group(&mut self, arguments: &Value, files: &Uploads) -> Answer {
        let chat = self.reach(arguments)?;
        let media = arguments["media"].as_array().filter(|it| (2..=10).contains(&it.len()));
        let media = media.ok_or_else(|| bad_request("wrong number of messages in an album"))?;
        let class = |item: &Value| item["type"].as_str().map(|it| it.replace("video", "photo"));
        let mut album = Vec::new();
        for item in media {
            let kind = item["type"].as_str().unwrap_or_default();
            if !["photo", "video", "audio", "document"].contains(&kind) {
                return Err(bad_request("can't parse InputMedia: type is unsupported"));
            }
            if class(item) != class(&media[0]) {
                return Err(bad_request("document can't be mixed with other media types"));
            }
            let source = item["media"].as_str().unwrap_or_default();
            album.push(self.file(chat, kind, source, item, files)?);
        }
        if album.iter().any(|shown| self.cannot_process(chat, shown)) {
            let inner = "with the error message \"IMAGE_PROCESS_FAILED\"";
            return Err(bad_request(&format!("failed to send message #1 {inner}")));
        }
        self.post_all(chat, arguments, album).map(Value::from)
    }

    fn cannot_process(&mut self, chat: i64, shown: &Shown) -> bool {
        shown.file.as_ref().is_some_and(|file| file.kind == "photo")
            && self.chat(chat).troubles.contains(&Trouble::RefusesPhotos)
    }

    fn file(
        &mut self,
        chat: i64,
        kind: &str,
        source: &str,
        fields: &Value,
        files: &Uploads,
    ) -> Answer<Shown> {
        if kind == "video" && self.chat(chat).troubles.contains(&Trouble::RefusesVideos) {
            return Err(bad_request("not enough rights to send videos to the chat"));
        }
        let (name, bytes) = match source.strip_prefix("attach://") {
            Some(field) => (files.get(field).cloned())
                .ok_or_else(|| bad_request(&format!("there is no {kind} in the request")))?,
            None if !source.starts_with("http") => {
                return Err(bad_request("wrong file identifier/HTTP URL specified"));
            }
            None if self.chat(chat).troubles.contains(&Trouble::CannotFetch) => {
                return Err(bad_request("failed to get HTTP URL content"));
            }
            None => (source.to_owned(), Vec::new()),
        };
        if bytes.len() > MAX_FILE_BYTES {
            return Err(error(413, "Request Entity Too Large").into());
        }
        if kind == "photo" && bytes.len() > MAX_PHOTO_BYTES {
            return Err(bad_request("file is too big for a photo"));
        }
        let (text, entities) = match &fields["caption"] {
            Value::Null => Default::default(),
            text => self
                .content(chat, &json!({ "text": text, "entities": fields["caption_entities"] }))?,
        };
        if text.chars().count() > MAX_CAPTION {
            return Err(bad_request("message caption is too long"));
        }
        let file = Some(File { kind: kind.into(), name, bytes });
        Ok(Shown { text, entities, file, ..Shown::default() })
    }

    pub(super) fn send_poll(&mut self, arguments: &Value) -> Answer {
        let chat = self.reach(arguments)?;
        if self.chat(chat).troubles.contains(&Trouble::RefusesPolls) {
            return Err(bad_request("not enough rights to send polls to the chat"));
        }
        let words = |text: &Value, most: usize| {
            let text = text.as_str().map(str::trim);
            let text = text.filter(|text| (1..=most).contains(&text.chars().count()));
            text.map(String::from).ok_or_else(|| bad_request("a poll's text is empty or too long"))
        };
        let options = arguments["options"].as_array().filter(|it| (1..=12).contains(&it.len()));
        let options = options.ok_or_else(|| bad_request("poll can't have more than 12 options"))?;
        let options =
            options.iter().map(|it| words(&it["text"], 100)).collect::<Answer<Vec<_>>>()?;
        let poll = Some(Poll::new(words(&arguments["question"], 300)?, options));
        self.post(chat, arguments, Shown { poll, ..Shown::default() })
    }

    pub(super) fn set_message_reaction(&mut self, arguments: &Value) -> Answer {
        let chat = self.reach(arguments)?;
        let id = arguments["message_id"].as_i64().unwrap_or_default();
        let message = self.chat(chat).messages.get_mut(&id);
        let message = message.ok_or_else(|| bad_request("message to react not found"))?;
        message.reaction = match arguments["reaction"].as_array().map(Vec::as_slice) {
            None | Some([]) => None,
            Some([one])
                if one["type"] == "emoji" && REACTIONS.iter().any(|it| one["emoji"] == *it) =>
            {
                one["emoji"].as_str().map(Into::into)
            }
            _ => return Err(bad_request("REACTION_INVALID")),
        };
        Ok(true.into())
    }

    pub(super) fn answer_callback_query(&mut self, arguments: &Value) -> Answer {
        let id = arguments["callback_query_id"].as_str().unwrap_or_default();
        let open = self.unanswered.remove(id);
        open.then(|| true.into())
            .ok_or_else(|| bad_request("query is too old or query ID is invalid"))
    }

    pub(super) fn get_file(&self, arguments: &Value) -> Answer {
        let id = arguments["file_id"].as_str().unwrap_or_default();
        let bytes = self.files.get(id).ok_or_else(|| bad_request("invalid file_id"))?;
        Ok(
            json!({ "file_id": id, "file_unique_id": id, "file_size": bytes.len(), "file_path": format!("files/{id}") }),
        )
    }
}

/// The buttons of a request's inline keyboard.
pub(super) fn buttons(arguments: &Value) -> Answer<Vec<Value>> {
    let rows = arguments["reply_markup"]["inline_keyboard"].as_array().into_iter().flatten();
    let check = |button: &Value| match (button["callback_data"].as_str(), button["url"].as_str()) {
        (Some(data), None) if (1..=64).contains(&data.len()) => Ok(button.clone()),
        (None, Some(url)) if url.split('/').nth(2).is_some_and(|host| host.contains('.')) => {
            Ok(button.clone())
        }
        (None, Some(url)) => Err(bad_request(&format!(
            "inline keyboard button URL '{url}' is invalid: Wrong HTTP URL"
        ))),
        _ => Err(bad_request("BUTTON_DATA_INVALID")),
    };
    rows.filter_map(Value::as_array).flatten().map(check).collect()
}
