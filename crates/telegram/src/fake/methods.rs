//! The methods that act on chats.

use serde_json::Value;

use super::form::Uploads;
use super::world::{Shown, Trouble, World, user};
use super::{Answer, BOT_ID, bad_request, content, error, text};

const GENERAL_TOPIC: i64 = 1;

impl World {
    pub(super) fn call(&mut self, method: &str, arguments: &Value, files: &Uploads) -> Answer {
        match method {
            "getme" => Ok(user(BOT_ID)),
            "sendmessage" => self.send_message(arguments),
            "sendphoto" | "sendanimation" | "sendvideo" | "sendaudio" | "sendvoice"
            | "senddocument" => self.send_file(&method["send".len()..], arguments, files),
            "sendmediagroup" => self.send_media_group(arguments, files),
            "sendpoll" => self.send_poll(arguments),
            "setmessagereaction" => self.set_message_reaction(arguments),
            "answercallbackquery" => self.answer_callback_query(arguments),
            "getfile" => self.get_file(arguments),
            "deletemessages" => self.delete_messages(arguments),
            "editmessagetext" => self.edit_message_text(arguments),
            "deletemessage" => self.delete_message(arguments),
            "sendchataction" => self.send_chat_action(arguments),
            "sendmessagedraft" => self.send_message_draft(arguments),
            "setwebhook" => self.updates.set_webhook(arguments),
            "getwebhookinfo" => Ok(self.updates.webhook_info()),
            _ => Err(error(404, "Not Found").into()),
        }
    }

    fn send_message(&mut self, arguments: &Value) -> Answer {
        let chat = self.reach(arguments)?;
        let (text, entities) = self.content(chat, arguments)?;
        self.post(chat, arguments, Shown { text, entities, ..Shown::default() })
    }

    pub(super) fn post(&mut self, chat: i64, arguments: &Value, shown: Shown) -> Answer {
        let shown = Shown { buttons: content::buttons(arguments)?, ..shown };
        Ok(self.post_all(chat, arguments, vec![shown])?.remove(0))
    }

    pub(super) fn post_all(
        &mut self,
        chat: i64,
        arguments: &Value,
        messages: Vec<Shown>,
    ) -> Answer<Vec<Value>> {
        let topic = self.topic(chat, arguments)?;
        let (reply_to, quote) = self.reply(chat, &arguments["reply_parameters"])?;
        self.count_against_rates(chat)?;
        let silent = arguments["disable_notification"] == true;
        let add = |shown| {
            let shown =
                Shown { from: BOT_ID, topic, reply_to, quote: quote.clone(), silent, ..shown };
            let id = self.chat(chat).add(shown);
            self.message_json(chat, id)
        };
        Ok(messages.into_iter().map(add).collect())
    }

    fn edit_message_text(&mut self, arguments: &Value) -> Answer {
        let chat = self.reach(arguments)?;
        let (text, entities) = self.content(chat, arguments)?;
        self.count_against_rates(chat)?;
        let id = arguments["message_id"].as_i64().unwrap_or_default();
        let message = self.chat(chat).messages.get_mut(&id);
        let message = message.ok_or_else(|| bad_request("message to edit not found"))?;
        if message.from != BOT_ID {
            return Err(bad_request("message can't be edited"));
        }
        if (&message.text, &message.entities) == (&text, &entities) {
            return Err(bad_request(
                "message is not modified: specified new message content and reply markup are exactly the same",
            ));
        }
        (message.text, message.entities) = (text, entities);
        Ok(self.message_json(chat, id))
    }

    fn send_message_draft(&mut self, arguments: &Value) -> Answer {
        let chat = self.reach(arguments)?;
        if chat < 0 || self.chat(chat).troubles.contains(&Trouble::RefusesDrafts) {
            return Err(bad_request("TEXTDRAFT_PEER_INVALID"));
        }
        if arguments["draft_id"].as_i64().unwrap_or(0) == 0 {
            return Err(bad_request("RANDOM_ID_INVALID"));
        }
        let (text, _) = self.content(chat, arguments)?;
        self.chat(chat).drafts.push(text);
        Ok(true.into())
    }

    fn delete_message(&mut self, arguments: &Value) -> Answer {
        let chat = self.reach(arguments)?;
        let id = arguments["message_id"].as_i64().unwrap_or_default();
        let removed = self.chat(chat).messages.remove(&id);
        removed.map(|_| true.into()).ok_or_else(|| bad_request("message to delete not found"))
    }

    fn delete_messages(&mut self, arguments: &Value) -> Answer {
        let chat = self.reach(arguments)?;
        let ids = arguments["message_ids"].as_array().filter(|ids| (1..=100).contains(&ids.len()));
        let ids = ids.ok_or_else(|| bad_request("message identifiers are not specified"))?;
        self.chat(chat).messages.retain(|&id, _| !ids.contains(&id.into()));
        Ok(true.into())
    }

    fn send_chat_action(&mut self, arguments: &Value) -> Answer {
        let chat = self.reach(arguments)?;
        self.topic(chat, arguments)?;
        if arguments["action"] != "typing" {
            return Err(bad_request("wrong parameter action in request"));
        }
        self.count_against_rates(chat).map(|()| true.into())
    }

    pub(super) fn content(&mut self, chat: i64, arguments: &Value) -> Answer<(String, Vec<Value>)> {
        let refuses = self.chat(chat).troubles.contains(&Trouble::RefusesEntities);
        if refuses && !arguments["entities"].is_null() {
            return Err(bad_request("ENTITIES_TOO_LONG"));
        }
        text::accept(arguments)
    }

    fn topic(&mut self, chat: i64, arguments: &Value) -> Answer<Option<i64>> {
        let Some(topic) = arguments["message_thread_id"].as_i64() else { return Ok(None) };
        let deleted = self.chat(chat).troubles.contains(&Trouble::TopicDeleted(topic));
        if deleted || topic == GENERAL_TOPIC {
            return Err(bad_request("message thread not found"));
        }
        Ok(Some(topic))
    }

    fn reply(&mut self, chat: i64, parameters: &Value) -> Answer<(Option<i64>, Option<String>)> {
        if parameters.is_null() {
            return Ok((None, None));
        }
        let id = parameters["message_id"].as_i64();
        let id = id.ok_or_else(|| bad_request("field \"message_id\" must be a valid Number"))?;
        match (self.chat(chat).messages.get(&id), parameters["quote"].as_str()) {
            (None, _) if parameters["allow_sending_without_reply"] == true => Ok((None, None)),
            (None, _) => Err(bad_request("message to be replied not found")),
            (Some(original), Some(quote)) if !original.text.contains(quote) => {
                Err(bad_request("QUOTE_TEXT_INVALID"))
            }
            (Some(_), quote) => Ok((Some(id), quote.map(Into::into))),
        }
    }
}
