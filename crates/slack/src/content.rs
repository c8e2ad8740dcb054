//! Each kind of payload as posts.

use chatpost::text::{self, Writer};
use chatpost::{Card, Location, Media, MediaKind, Payload, Refusal, Text};
use serde_json::Value;

use crate::mrkdwn::MrkdwnWriter;
use crate::post::{Content, Post, Upload};
use crate::upload::MAX_FILES;
use crate::{address, blocks, emoji};

pub(crate) struct Composer {
    pub(crate) writer: MrkdwnWriter,
    /// What all of the message's posts have in common.
    pub(crate) blank: Post,
}

impl Composer {
    pub(crate) fn posts(&self, payload: &Payload) -> Result<Vec<Post>, Refusal> {
        Ok(match payload {
            Payload::Text(text) => self.text(text),
            Payload::Media(media) => self.media(std::slice::from_ref(media))?,
            Payload::Album(album) => self.media(album)?,
            Payload::Card(card) => self.card(card),
            Payload::Reaction(reaction) => {
                address::check_ts(reaction.to.as_str())?;
                let (ts, name) = (reaction.to.as_str().into(), emoji::name_of(&reaction.emoji)?);
                vec![self.post(String::new(), Content::Reaction { ts, name })]
            }
            Payload::Native(Value::Object(fields)) => {
                vec![self.post(String::new(), Content::Native(fields.clone()))]
            }
            Payload::Native(_) => {
                let form = "a native Slack payload is an object of `chat.postMessage` arguments";
                return Err(Refusal::Invalid(form.into()));
            }
            other => {
                return Err(Refusal::unsupported(crate::CHANNEL, other.capability()));
            }
        })
    }

    fn post(&self, text: String, content: Content) -> Post {
        Post { text, content, ..self.blank.clone() }
    }

    fn text(&self, text: &Text) -> Vec<Post> {
        let pieces = text::render(text, &self.writer).into_iter();
        pieces.map(|piece| self.post(piece, Content::Text)).collect()
    }

    /// Stored files that follow each other share a message.
    fn media(&self, album: &[Media]) -> Result<Vec<Post>, Refusal> {
        let mut posts = Vec::new();
        let runs = album.chunk_by(|a, b| a.size().is_some() == b.size().is_some());
        for group in runs.flat_map(|run| run.chunks(MAX_FILES)) {
            let (mut files, mut captions) = (Vec::new(), Vec::new());
            for media in group {
                match media.location()? {
                    Location::Url(url) => posts.extend(self.on_the_web(media, &url)),
                    Location::Stored(file) => {
                        files.push(Upload { name: media.name.clone(), file, id: None });
                        captions.extend(text::render(&media.caption_text(), &self.writer));
                    }
                }
            }
            let comment = captions.join("\n");
            if self.writer.fullness(&comment) > 1.0 {
                posts.push(self.post(String::new(), Content::Files(files)));
                posts.extend(captions.into_iter().map(|piece| self.post(piece, Content::Text)));
            } else if !files.is_empty() {
                posts.push(self.post(comment, Content::Files(files)));
            }
        }
        Ok(posts)
    }

    /// Slack fetches only pictures. Anything else is a link.
    fn on_the_web(&self, media: &Media, url: &str) -> Vec<Post> {
        let link = media.as_text().map(|text| self.text(&text)).unwrap_or_default();
        let caption = text::render(&media.caption_text(), &self.writer);
        let blocks = blocks::picture(url, &media.name, &caption);
        self.blocks_or(blocks.filter(|_| media.kind == MediaKind::Image), link)
    }

    /// As one message, or else as text with the buttons under it, or else as text alone.
    fn card(&self, card: &Card) -> Vec<Post> {
        let mut buttons = Card::default();
        buttons.buttons.clone_from(&card.buttons);
        let mut apart = self.text(&card.body_text());
        if !card.buttons.is_empty() {
            let listed = self.text(&buttons.as_text());
            apart.extend(self.blocks_or(blocks::card(&buttons, &self.writer), listed));
        }
        self.blocks_or(blocks::card(card, &self.writer), apart)
    }

    /// The text that would stand in for the blocks is also their notification.
    fn blocks_or(&self, blocks: Option<Vec<Value>>, instead: Vec<Post>) -> Vec<Post> {
        let Some(blocks) = blocks else { return instead };
        let text = instead.first().map(|post| post.text.clone()).unwrap_or_default();
        vec![self.post(text, Content::Blocks { blocks, instead })]
    }
}
