//! Each kind of payload as the messages that show it.

use chatpost::text::{self, Writer};
use chatpost::{
    Button, ButtonAction, Card, Format, Location, Media, MediaKind, PartKind, Payload, Poll,
    Refusal, Text,
};
use serde_json::{Value, json};
use serenity::builder::{CreateActionRow, CreateButton, CreateEmbed, CreateMessage};

use crate::markup::MarkdownWriter;
use crate::outgoing::{EXTRAS, Outgoing};

const FILES_PER_MESSAGE: usize = 10;
/// A request may have 25 MiB, the form's own bytes included.
const BYTES_PER_MESSAGE: u64 = 24 << 20;
const BUTTONS_PER_ROW: usize = 5;
const POLL_HOURS: u32 = 24;
/// Discord refuses two buttons with one id, so a value follows this, its place and a colon.
const BUTTON_PREFIX: &str = "chatpost";

pub(crate) type Messages = Vec<(PartKind, Outgoing)>;

/// A message in serenity's own terms, for whatever chatpost does not model. It cannot have files.
pub fn native(message: &CreateMessage) -> Payload {
    Payload::Native(json!(message))
}

/// The value of the button with this id. One that no card made has its id as its value.
pub(crate) fn value_of(custom_id: &str) -> &str {
    let ours = custom_id.strip_prefix(BUTTON_PREFIX).and_then(|rest| rest.split_once(':'));
    ours.filter(|(place, _)| place.parse::<u8>().is_ok()).map_or(custom_id, |(_, value)| value)
}

pub(crate) struct Composer {
    pub(crate) writer: MarkdownWriter,
    /// What every message has.
    pub(crate) blank: Outgoing,
}

impl Composer {
    pub(crate) fn messages(&self, payload: &Payload) -> Result<Messages, Refusal> {
        match payload {
            Payload::Text(text) => Ok(self.text(text)),
            Payload::Media(media) => self.album(std::slice::from_ref(media)),
            Payload::Album(album) => self.album(album),
            Payload::Poll(poll) => Ok(self.poll(poll)),
            Payload::Card(card) => Ok(self.card(card)),
            Payload::Native(body) => self.native(body),
            other => Err(Refusal::unsupported(crate::CHANNEL, other.capability())),
        }
    }

    fn text(&self, text: &Text) -> Messages {
        self.pieces(text::render(text, &self.writer))
    }

    fn pieces(&self, pieces: Vec<String>) -> Messages {
        let message = |piece| (PartKind::Text, self.blank.clone().with("content", piece));
        pieces.into_iter().map(message).collect()
    }

    /// A message that gives way to `text` if it is refused.
    fn or_else(&self, text: &Text) -> Outgoing {
        let mut message = self.blank.clone();
        message.extras.instead = text::render(text, &self.writer);
        message
    }

    fn album(&self, album: &[Media]) -> Result<Messages, Refusal> {
        let (mut messages, mut rest) = (Vec::new(), album);
        while let Some(first) = rest.first() {
            let mut room = Some(BYTES_PER_MESSAGE);
            let fits = |media: &&Media| {
                room = room.zip(media.size()).and_then(|(room, size)| room.checked_sub(size));
                room.is_some()
            };
            let count = rest.iter().take(FILES_PER_MESSAGE).take_while(fits).count().max(1);
            messages.extend(match first.location()? {
                Location::Url(url) => self.on_the_web(first, &url),
                Location::Stored(_) => self.uploads(&rest[..count])?,
            });
            rest = &rest[count..];
        }
        Ok(messages)
    }

    fn uploads(&self, files: &[Media]) -> Result<Messages, Refusal> {
        let (mut message, mut listed, mut captions) = (self.blank.clone(), Vec::new(), Vec::new());
        for (id, media) in files.iter().enumerate() {
            let Location::Stored(file) = media.location()? else {
                return Err(Refusal::Invalid(format!("{} has not been stored", media.name)));
            };
            let name = chatpost::plain_file_name(&media.name);
            listed.push(json!({ "id": id, "filename": name }));
            message.extras.files.push((name, file));
            captions.extend(text::render(&media.caption_text(), &self.writer));
        }
        let joined = captions.join("\n\n");
        if self.writer.fullness(&joined) <= 1.0 {
            (message, captions) = (message.with("content", joined), Vec::new());
        }
        let first = (PartKind::Media, message.with("attachments", listed));
        Ok([first].into_iter().chain(self.pieces(captions)).collect())
    }

    /// Discord fetches only pictures.
    fn on_the_web(&self, media: &Media, url: &str) -> Messages {
        let Some(link) = media.as_text() else { return Vec::new() };
        let mut caption = text::render(&media.caption_text(), &self.writer);
        if media.kind != MediaKind::Image || caption.len() > 1 {
            return self.text(&link);
        }
        let message = self.or_else(&link).with("content", caption.pop().unwrap_or_default());
        vec![(PartKind::Media, message.with("embeds", json!([CreateEmbed::new().image(url)])))]
    }

    fn poll(&self, poll: &Poll) -> Messages {
        let fits = within(&poll.question, 300)
            && (1..=10).contains(&poll.options.len())
            && poll.options.iter().all(|option| within(option, 55));
        if !fits {
            return self.text(&poll.as_text());
        }
        let answers = poll.options.iter().map(|text| json!({ "poll_media": { "text": text } }));
        let (question, answers) = (json!({ "text": poll.question }), Vec::from_iter(answers));
        let body = json!({ "question": question, "answers": answers, "duration": POLL_HOURS });
        vec![(PartKind::Poll, self.or_else(&poll.as_text()).with("poll", body))]
    }

    fn card(&self, card: &Card) -> Messages {
        let Some(rows) = rows(&card.buttons) else { return self.text(&card.as_text()) };
        // A mention in an embed pings nobody.
        let mut messages = match self.embed(card).filter(|_| !self.writer.mentions) {
            Some(embed) => {
                vec![(PartKind::Card, self.blank.clone().with("embeds", json!([embed])))]
            }
            None => self.text(&card.body_text()),
        };
        let alone = messages.len() <= 1;
        let (_, last) = messages.pop().unwrap_or_else(|| (PartKind::Card, self.blank.clone()));
        let mut last = last.with("components", json!(rows));
        last.extras.instead = if alone {
            text::render(&card.as_text(), &self.writer)
        } else {
            let choices = card.only_buttons();
            let words = last.body.get("content").and_then(Value::as_str).map(str::to_owned);
            words.into_iter().chain(text::render(&choices.as_text(), &self.writer)).collect()
        };
        if !last.extras.instead.is_empty() {
            messages.push((PartKind::Card, last));
        }
        messages
    }

    /// `None` if the card is too large for one, or has nothing to put in one.
    fn embed(&self, card: &Card) -> Option<CreateEmbed> {
        let (mut embed, mut total) = (CreateEmbed::new(), 0);
        let mut spell = |text: &str, format, limit| {
            let piece = text::render_one(&Text::new(text, format), &self.writer)?;
            total += piece.encode_utf16().count();
            Some(piece).filter(|piece| within(piece, limit) && total <= 6000)
        };
        if !card.title.trim().is_empty() {
            embed = embed.title(spell(&card.title, Format::Plain, 256)?);
        }
        if !card.text.trim().is_empty() {
            embed = embed.description(spell(&card.text, Format::Markdown, 4096)?);
        }
        for (name, value) in &card.fields {
            let name = spell(name, Format::Plain, 256)?;
            embed = embed.field(name, spell(value, Format::Plain, 1024)?, true);
        }
        let shows = total > 0 || card.image.is_some();
        (shows && card.fields.len() <= 25)
            .then(|| card.image.iter().fold(embed, CreateEmbed::image))
    }

    fn native(&self, body: &Value) -> Result<Messages, Refusal> {
        let invalid = |why: &str| Refusal::Invalid(format!("a native Discord payload {why}"));
        let body = body.as_object().ok_or_else(|| invalid("is a Create Message object"))?;
        if body.get("attachments").and_then(Value::as_array).is_some_and(|it| !it.is_empty()) {
            return Err(invalid("cannot have files: send them as `Media`"));
        }
        let flags = [body, &self.blank.body].map(|it| it.get("flags").and_then(Value::as_u64));
        let flags = flags.into_iter().flatten().fold(0, |all, some| all | some);
        let mut message = self.blank.clone();
        let given = body.iter().filter(|(name, value)| *name != EXTRAS && !value.is_null());
        message.body.extend(given.map(|(name, value)| (name.clone(), value.clone())));
        Ok(vec![(PartKind::Native, message.with("flags", flags).with("enforce_nonce", true))])
    }
}

/// `None` if a label or an address is too long for a button.
fn rows(buttons: &[Button]) -> Option<Vec<CreateActionRow>> {
    let button = |(place, Button { label, action }): (usize, &Button)| {
        let button = match action {
            ButtonAction::Press(value) => {
                CreateButton::new(format!("{BUTTON_PREFIX}{place}:{value}"))
            }
            ButtonAction::Link(url) => within(url, 512).then(|| CreateButton::new_link(url))?,
        };
        within(label, 80).then(|| button.label(label))
    };
    let buttons: Vec<_> = buttons.iter().enumerate().map(button).collect::<Option<_>>()?;
    Some(
        buttons.chunks(BUTTONS_PER_ROW).map(|row| CreateActionRow::Buttons(row.to_vec())).collect(),
    )
}

fn within(text: &str, limit: usize) -> bool {
    !text.trim().is_empty() && text.encode_utf16().count() <= limit
}
