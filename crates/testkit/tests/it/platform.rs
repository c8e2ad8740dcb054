//! A platform in memory that has every capability.

use std::sync::Arc;

use chatpost::adapter::PartKey;
use chatpost::text::Limit;
use chatpost::{
    Attachment, Button, ButtonAction, Conversation, Event, EventKind, MediaKind, MessageAdapter,
    Origin, Payload, PlatformId, Sender,
};
use chatpost_testkit::contract::{Act, Echo, Facts, Shown, ShownFile, Subject};
use chatpost_testkit::{Faults, Webhooks};
use parking_lot::Mutex;

use crate::liar::{Liar, Lie};

pub(crate) const TOKEN: &str = "the-secret-token";
pub(crate) const LIMIT: Limit = Limit::bytes(300);

#[derive(Clone)]
pub(crate) struct Platform {
    pub(crate) lie: Lie,
    pub(crate) faults: Faults,
    pub(crate) world: Arc<Mutex<World>>,
    pub(crate) webhooks: Option<Webhooks>,
}

#[derive(Default)]
pub(crate) struct World {
    pub(crate) unreachable: bool,
    pub(crate) posts: Vec<Post>,
    /// Each event, and whether it has been acked.
    pub(crate) events: Vec<(Event, bool)>,
    pub(crate) webhooks: Option<Webhooks>,
}

pub(crate) struct Post {
    pub(crate) at: Conversation,
    pub(crate) key: Option<PartKey>,
    pub(crate) origin: Origin,
    /// `None` once it is deleted.
    pub(crate) shown: Option<Shown>,
    pub(crate) content: Option<Payload>,
    pub(crate) file: Option<ShownFile>,
}

impl World {
    pub(crate) fn tell(
        &mut self,
        at: &Conversation,
        sender: &str,
        text: &str,
        origin: Option<Origin>,
    ) -> PlatformId {
        let mut event =
            Event::new(at.clone(), format!("e{}", self.events.len()), Sender::new(sender), text);
        (event.sender.is_bot, event.origin) = (sender != "ann", origin);
        self.happen(event)
    }

    /// The sender's name stands in for the id that a platform gives each event.
    fn happen(&mut self, mut event: Event) -> PlatformId {
        event.sender.name = Some(self.events.len().to_string());
        self.deliver(event.clone());
        event.message_id
    }

    fn contents(&self) -> impl Iterator<Item = &Payload> {
        self.posts.iter().filter_map(|post| post.content.as_ref())
    }

    fn deliver(&mut self, event: Event) {
        if let Some(webhooks) = &self.webhooks {
            webhooks.push(&[("authorization", TOKEN)], serde_json::to_string(&event).unwrap());
        }
        self.events.push((event, false));
    }
}

impl Platform {
    pub(crate) fn new(lie: Lie, webhook: bool) -> Self {
        let webhooks = webhook.then(Webhooks::default);
        let world = Arc::new(Mutex::new(World { webhooks: webhooks.clone(), ..World::default() }));
        Self { lie, faults: Faults::default(), world, webhooks }
    }
}

impl Subject for Platform {
    fn facts(&self) -> Facts {
        let mut facts = Facts::new(LIMIT, Echo::Author);
        facts.mentions = vec!["@all"];
        facts.native_payload = Some("native".into());
        facts
    }

    fn adapter(&self) -> Box<dyn MessageAdapter> {
        Liar::new(self.clone()).into()
    }

    fn describe_adapter(&self) -> String {
        String::new()
    }

    fn faults(&self) -> &Faults {
        &self.faults
    }

    fn set_reachable(&self, reachable: bool) {
        self.world.lock().unreachable = !reachable;
    }

    fn chat(&self) -> Conversation {
        "direct".into()
    }

    fn thread(&self) -> Option<Conversation> {
        Some(Conversation { chat: "group".into(), thread: Some("t".into()) })
    }

    fn shown(&self, at: &Conversation) -> Vec<Shown> {
        let world = self.world.lock();
        world
            .posts
            .iter()
            .filter(|post| post.at == *at)
            .filter_map(|post| post.shown.clone())
            .collect()
    }

    fn say(&self, at: &Conversation, text: &str) -> PlatformId {
        self.world.lock().tell(at, "ann", text, None)
    }

    fn act(&self, at: &Conversation, act: Act<'_>) {
        let mut event = Event::new(at.clone(), "e0", Sender::new("ann"), "");
        (event.kind, event.text) = match act {
            Act::Press { label } => {
                match self.buttons(at).into_iter().rfind(|it| it.label == label) {
                    Some(Button { action: ButtonAction::Press(value), .. }) => {
                        (EventKind::Press { value: value.clone() }, value)
                    }
                    other => panic!("{other:?} cannot be pressed"),
                }
            }
            Act::Command { name, arguments } => {
                (EventKind::Command { name: name.into() }, format!("/{name} {arguments}"))
            }
            Act::Attach { name, bytes } => {
                let (kind, handle) = (MediaKind::Document, format!("{bytes:?}"));
                event.attachments.push(Attachment::new(kind, name.into(), None, handle));
                Default::default()
            }
            Act::Edit { text } => (EventKind::Edited, text.into()),
            Act::Delete => (EventKind::Deleted, String::new()),
            Act::React { emoji, added } => {
                (EventKind::Reaction { emoji: emoji.into(), added }, String::new())
            }
        };
        self.world.lock().happen(event);
    }

    fn files(&self, _: &Conversation) -> Vec<ShownFile> {
        self.world.lock().posts.iter().filter_map(|post| post.file.clone()).collect()
    }

    fn buttons(&self, _: &Conversation) -> Vec<Button> {
        let buttons = |content: &Payload| match content {
            Payload::Card(card) => card.buttons.clone(),
            _ => Vec::new(),
        };
        self.world.lock().contents().flat_map(buttons).collect()
    }

    fn reactions(&self, _: &Conversation, on: &PlatformId) -> Vec<String> {
        let emoji = |content: &Payload| match content {
            Payload::Reaction(reaction) if reaction.to == *on => Some(reaction.emoji.clone()),
            _ => None,
        };
        Vec::from_iter(self.world.lock().contents().find_map(emoji))
    }

    fn redeliver(&self) {
        let mut world = self.world.lock();
        let (event, _) =
            world.events.iter().rfind(|(event, _)| !event.sender.is_bot).unwrap().clone();
        world.deliver(event);
    }

    fn copy_as_another_bot(&self, at: &Conversation) {
        let mut world = self.world.lock();
        let last = world.posts.last().unwrap();
        let (text, origin) = (last.shown.clone().unwrap().text, last.origin);
        world.tell(at, "another bot", &text, Some(origin));
    }

    fn unacked(&self) -> Option<usize> {
        Some(match &self.webhooks {
            Some(webhooks) => webhooks.unacked().len(),
            None => self.world.lock().events.iter().filter(|(_, acked)| !acked).count(),
        })
    }

    fn webhooks(&self) -> Option<&Webhooks> {
        self.webhooks.as_ref()
    }
}
