//! One table of the config file. Each fault names the file and the line, and never quotes the
//! line, which may hold a token.

use std::fmt::Display;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use anyhow::{Error, Result};
use chatpost::Secret;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use crate::exit::usage;

/// How alike an unknown key and a known one have to be for a suggestion, from 0 to 1.
const SIMILAR: f64 = 0.8;

pub(crate) struct Table<'a> {
    file: File<'a>,
    /// Where the table starts, in bytes.
    start: usize,
    entries: DeTable<'a>,
    /// The keys that have been asked for. Any other is a mistake.
    known: Vec<&'static str>,
    /// The keys of the file's top, which fall into the last table when they are added at its end.
    outer: Vec<&'static str>,
}

#[derive(Clone, Copy)]
struct File<'a> {
    path: &'a Path,
    text: &'a str,
}

impl File<'_> {
    fn fault(self, at: usize, fault: impl Display) -> Error {
        let line = 1 + self.text.bytes().take(at).filter(|&byte| byte == b'\n').count();
        usage(format!("{}:{line}: {fault}", self.path.display()))
    }

    /// What a copy from a web page has left on a line, which TOML's own message would not name.
    fn left_by_pasting(self, at: usize) -> Option<&'static str> {
        let start = self.text.get(..at)?.rfind('\n').map_or(0, |newline| newline + 1);
        let line = self.text[start..].lines().next()?;
        if line.starts_with("```") {
            return Some("this is a Markdown code fence; remove it");
        }
        let before_any_string = line.split(['"', '\'', '#']).next()?;
        before_any_string
            .contains('\u{A0}')
            .then_some("this line has a no-break space; type an ordinary one")
    }
}

impl<'a> Table<'a> {
    pub(crate) fn parse(path: &'a Path, text: &'a str) -> Result<Self> {
        let file = File { path, text };
        let entries = DeTable::parse(text).map_err(|error| {
            let at = error.span().map_or(0, |span| span.start);
            file.fault(at, file.left_by_pasting(at).unwrap_or(error.message()))
        })?;
        let (known, outer) = Default::default();
        Ok(Self { file, start: 0, entries: entries.into_inner(), known, outer })
    }

    pub(crate) fn optional<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<Option<T>> {
        let read = |value| T::deserialize(ValueDeserializer::from(value));
        self.value(key).map(read).transpose().map_err(|error| self.fault(key, error.message()))
    }

    pub(crate) fn required<T: DeserializeOwned>(&mut self, key: &'static str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| self.missing(key))
    }

    /// A string, or `{ env = "NAME" }`.
    pub(crate) fn optional_secret(&mut self, key: &'static str) -> Result<Option<Secret>> {
        #[derive(Deserialize)]
        #[serde(
            untagged,
            deny_unknown_fields,
            expecting = "expected a string, or { env = \"NAME\" }"
        )]
        enum Given {
            Text(String),
            Variable { env: String },
        }
        match self.optional(key)? {
            Some(Given::Variable { env }) => match std::env::var(&env) {
                Ok(secret) => Ok(Some(secret.into())),
                // A token that was put where its variable's name belongs is not repeated.
                Err(_) if !env.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') => {
                    Err(self.fault(key, "`env` takes the name of an environment variable"))
                }
                Err(unset) => {
                    let fault =
                        self.fault(key, format!("the environment variable {env} is not set"));
                    Err(Error::new(unset).context(fault.to_string()))
                }
            },
            Some(Given::Text(secret)) => Ok(Some(secret.into())),
            None => Ok(None),
        }
    }

    pub(crate) fn secret(&mut self, key: &'static str) -> Result<Secret> {
        self.optional_secret(key)?.ok_or_else(|| self.missing(key))
    }

    /// A path, which is relative to the config file.
    pub(crate) fn optional_path(&mut self, key: &'static str) -> Result<Option<PathBuf>> {
        Ok(self.optional::<PathBuf>(key)?.map(|path| self.file.path.with_file_name("").join(path)))
    }

    /// An id, quoted or not.
    pub(crate) fn optional_id(&mut self, key: &'static str) -> Result<Option<String>> {
        Ok(self.optional(key)?.map(Id::into_text))
    }

    /// A list of ids, quoted or not.
    pub(crate) fn ids(&mut self, key: &'static str) -> Result<Vec<String>> {
        let ids = self.shaped::<Vec<Id>>(key, r#"a list, as in ["a", "b"]"#)?;
        Ok(ids.into_iter().flatten().map(Id::into_text).collect())
    }

    /// An address to listen on.
    pub(crate) fn optional_address(&mut self, key: &'static str) -> Result<Option<SocketAddr>> {
        self.shaped(key, r#"an IP address and a port, as in "127.0.0.1:8080""#)
    }

    /// The tables under `key`, by name.
    pub(crate) fn tables(&mut self, key: &'static str) -> Result<Vec<(String, Table<'a>)>> {
        let (file, outer) = (self.file, self.known.clone());
        let table = |value: Spanned<DeValue<'a>>| match (value.span().start, value.into_inner()) {
            (start, DeValue::Table(entries)) => {
                Ok(Table { file, start, entries, known: Vec::new(), outer: outer.clone() })
            }
            (start, _) => Err(file.fault(start, format!("expected a table, as in [{key}.NAME]"))),
        };
        let Some(parent) = self.value(key).map(table).transpose()? else { return Ok(Vec::new()) };
        parent
            .entries
            .into_iter()
            .map(|(name, it)| Ok((name.into_inner().into(), table(it)?)))
            .collect()
    }

    /// A fault in the value of `key` or, if there is none, in the table as a whole.
    pub(crate) fn fault(&self, key: &str, fault: impl Display) -> Error {
        match self.entries.get(key) {
            Some(value) => self.file.fault(value.span().start, format!("`{key}`: {fault}")),
            None => self.file.fault(self.start, fault),
        }
    }

    /// Puts a channel's complaint about a setting on that setting's line.
    pub(crate) fn blame(&self, error: &chatpost::Error) -> Error {
        match error {
            chatpost::Error::Setting { name, fault } if self.entries.contains_key(*name) => {
                self.fault(name, fault)
            }
            error => self.fault("", error),
        }
    }

    /// Refuses any key that nobody asked for.
    pub(crate) fn finish(self) -> Result<()> {
        let unknown = self.entries.keys().find(|key| !self.known.contains(&key.get_ref().as_ref()));
        let Some(key) = unknown else { return Ok(()) };
        let advice = match most_like(key.get_ref(), self.known.iter().copied()) {
            _ if self.outer.contains(&key.get_ref().as_ref()) => {
                "move it to the top of the file, before any [table]".into()
            }
            Some(known) => format!("did you mean `{known}`?"),
            None => format!("the keys here are {}", self.known.join(", ")),
        };
        Err(self.file.fault(key.span().start, format!("unknown key `{key}`; {advice}")))
    }

    /// For a value whose own error would not say what to write.
    fn shaped<T: DeserializeOwned>(&mut self, key: &'static str, shape: &str) -> Result<Option<T>> {
        self.optional(key).map_err(|_| self.fault(key, format!("expected {shape}")))
    }

    fn missing(&self, key: &str) -> Error {
        let others = self.entries.keys().map(|key| key.get_ref().as_ref());
        match most_like(key, others.filter(|other| !self.known.contains(other))) {
            Some(typo) => self.fault(typo, format!("unknown key; did you mean `{key}`?")),
            None => self.fault(key, format!("`{key}` is missing from this table")),
        }
    }

    fn value(&mut self, key: &'static str) -> Option<Spanned<DeValue<'a>>> {
        if !self.known.contains(&key) {
            self.known.push(key);
        }
        self.entries.get(key).cloned()
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a whole number")]
enum Id {
    Text(String),
    Number(i64),
}

impl Id {
    fn into_text(self) -> String {
        match self {
            Self::Text(id) => id,
            Self::Number(id) => id.to_string(),
        }
    }
}

fn most_like<'a>(word: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored = candidates.map(|candidate| (strsim::jaro(word, candidate), candidate));
    scored
        .filter(|(score, _)| *score > SIMILAR)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|best| best.1)
}
