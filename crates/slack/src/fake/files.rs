//! Uploads, and the addresses that Slack hands out.

use chatpost_testkit::http::{Request, Response, binary, json};
use serde_json::{Value, json};

use super::messages::Message;
use super::methods::channel;
use super::world::{File, World};
use super::{Answer, BOT_USER, TOKEN, header};

fn index_of(id: &str) -> Option<usize> {
    id.strip_prefix('F')?.parse().ok()
}

impl World {
    pub(super) fn store_file(&mut self, name: &str, bytes: &[u8]) -> usize {
        let (name, length, bytes) = (name.into(), bytes.len(), Some(bytes.into()));
        self.files.push(File { name, length, bytes, completed: true, dropped: false });
        self.files.len() - 1
    }

    pub(super) fn file_json(&self, index: usize) -> Value {
        let File { name, length, .. } = &self.files[index];
        let url = format!("{}/files-pri/F{index}", self.url);
        json!({ "id": format!("F{index}"), "name": name, "size": length, "url_private": url })
    }

    fn file(&self, id: &Value) -> Answer<usize> {
        let exists = |&index: &usize| self.files.get(index).is_some_and(|it| !it.dropped);
        id.as_str().and_then(index_of).filter(exists).ok_or("file_not_found")
    }

    pub(super) fn upload_url(&mut self, arguments: &Value) -> Answer {
        let name = arguments["filename"].as_str().ok_or("invalid_arguments")?.into();
        let length = arguments["length"].as_str().and_then(|it| it.parse().ok());
        let length = length.filter(|&length| length > 0).ok_or("invalid_arguments")?;
        let id = format!("F{}", self.files.len());
        self.files.push(File { name, length, bytes: None, completed: false, dropped: false });
        Ok(json!({ "upload_url": format!("{}/upload/{id}", self.url), "file_id": id }))
    }

    pub(super) fn complete_upload(&mut self, arguments: &Value) -> Answer {
        let listed = arguments["files"].as_str().and_then(|it| serde_json::from_str(it).ok());
        let listed: Vec<Value> = listed.ok_or("invalid_arguments")?;
        let files: Vec<_> = listed.iter().map(|it| self.file(&it["id"])).collect::<Answer<_>>()?;
        if !(1..=10).contains(&files.len()) {
            return Err("invalid_arguments");
        } else if files.iter().any(|&it| self.files[it].completed || self.files[it].bytes.is_none())
        {
            return Err("file_not_found");
        }
        let channel = channel(&arguments["channel_id"]).map_err(|_| "invalid_channel")?;
        let thread = self.thread(channel, arguments)?;
        files.iter().for_each(|&index| self.files[index].completed = true);
        let comment = arguments["initial_comment"].as_str().unwrap_or_default();
        let message =
            Message { files, ..Message::new(channel, thread.as_deref(), BOT_USER, comment) };
        if self.settings.holds_shares {
            self.held_shares.push(message);
        } else {
            self.add(message);
        }
        Ok(json!({ "files": listed }))
    }

    pub(super) fn file_info(&self, arguments: &Value) -> Answer {
        let index = self.file(&arguments["file"])?;
        let mut file = self.file_json(index);
        file["shares"] = json!({});
        for message in self.messages.by_ts.values().filter(|it| it.files.contains(&index)) {
            let kind = if message.channel.starts_with('C') { "public" } else { "private" };
            file["shares"][kind][&message.channel] =
                json!([{ "ts": message.ts, "thread_ts": message.thread }]);
        }
        Ok(json!({ "file": file }))
    }

    /// `None` for a call of the Web API.
    pub(super) fn serve_address(&mut self, request: &Request) -> Option<Response> {
        let (kind, id) = request.uri().path()[1..].split_once('/')?;
        let file = index_of(id).and_then(|index| self.files.get_mut(index));
        let status = match (kind, file) {
            ("api", _) => return None,
            ("upload", Some(file)) if file.length == request.body().len() => {
                file.bytes = Some(request.body().to_vec());
                200
            }
            ("files-pri", Some(File { bytes: Some(bytes), .. })) => {
                let known = header(request, "authorization").strip_prefix("Bearer ") == Some(TOKEN);
                let target = match &self.settings.files_moved_to {
                    None if known => return Some(binary(bytes.clone())),
                    target => target.as_deref().unwrap_or("/signin"),
                };
                let mut response = json(302, &Value::Null);
                response.headers_mut().insert("location", target.parse().ok()?);
                return Some(response);
            }
            ("commands", _) => {
                let body: Value = serde_json::from_slice(request.body()).unwrap_or_default();
                let Some(text) = body["text"].as_str() else { return Some(json(400, &body)) };
                let channel = id.split('/').next()?;
                self.add(Message::new(channel, None, BOT_USER, text));
                200
            }
            _ => 404,
        };
        Some(json(status, &json!({ "ok": status == 200 })))
    }
}
