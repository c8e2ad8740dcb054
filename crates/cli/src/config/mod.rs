//! The config file, or what stands in for it: the environment.

mod store;

use std::env::VarError;
use std::net::SocketAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use chatpost::{AccountOptions, Builder, Chatpost, Delivers, MessageAdapter, Overlap, Secret};
pub(crate) use store::StoreAt;

use crate::channels::{self, CHANNELS, Site};
use crate::exit::usage;
use crate::input::text_of;
use crate::table::Table;

const DEFAULT_FILE: &str = "chatpost.toml";
const BURST_WINDOW: Duration = Duration::from_millis(1500);

pub(crate) struct Setup {
    pub(crate) store: StoreAt,
    pub(crate) listen: Option<SocketAddr>,
    pub(crate) admin_listen: Option<SocketAddr>,
    public_url: Option<String>,
    pub(crate) accounts: Vec<Account>,
    /// Accounts whose secret is not in this environment, which is a fault only where one is needed.
    pub(crate) unavailable: Vec<(String, anyhow::Error)>,
}

pub(crate) struct Account {
    pub(crate) name: String,
    pub(crate) adapter: Box<dyn MessageAdapter>,
    pub(crate) options: AccountOptions,
    pub(crate) allow: Vec<String>,
}

impl Setup {
    pub(crate) fn load(file: Option<&Path>) -> Result<Self> {
        let path = file.unwrap_or(Path::new(DEFAULT_FILE));
        let bad_file =
            |fault: &dyn std::fmt::Display| usage(format!("{}: {fault}", path.display()));
        match std::fs::read(path) {
            Ok(bytes) => Self::parse(path, text_of(&bytes).map_err(|fault| bad_file(&fault))?),
            Err(error) if file.is_none() && error.kind() == std::io::ErrorKind::NotFound => {
                Self::from_env()
            }
            Err(error) => Err(bad_file(&error)),
        }
    }

    pub(crate) fn with_all_accounts(mut self) -> Result<Self> {
        self.unavailable.pop().map_or(Ok(self), |(_, fault)| Err(fault))
    }

    /// Leaves the other accounts for other processes to own. If there is no such account, all stay,
    /// so that the error can name them.
    pub(crate) fn with_account(mut self, name: &str) -> Result<Self> {
        self.unavailable.retain(|(account, _)| account == name);
        if self.accounts.iter().any(|account| account.name == name) {
            self.accounts.retain(|account| account.name == name);
        }
        self.with_all_accounts()
    }

    /// The store alone, which needs no account's secret.
    pub(crate) fn open_store(
        &self,
    ) -> impl Future<Output = Result<Chatpost, chatpost::Error>> + use<> {
        self.store.add_to(Chatpost::builder()).delivers(Delivers::Nothing).start()
    }

    /// A builder with the store and every account.
    pub(crate) fn builder(self, delivers: Delivers) -> Builder {
        let store = self.store.clone();
        store.add_to(self.builder_without_store()).delivers(delivers)
    }

    pub(crate) fn builder_without_store(self) -> Builder {
        let builder =
            self.public_url.as_deref().into_iter().fold(Chatpost::builder(), Builder::public_url);
        self.accounts.into_iter().fold(builder, Account::add_to)
    }

    pub(crate) fn secrets(&self) -> Vec<Secret> {
        let accounts = self.accounts.iter().flat_map(|account| account.adapter.profile().secrets);
        accounts.chain(self.store.secret()).collect()
    }

    fn from_env() -> Result<Self> {
        let mut accounts = Vec::new();
        for channel in CHANNELS {
            if let Some(adapter) = (channel.from_env)()? {
                let (options, allow) = (AccountOptions::default(), Vec::new());
                accounts.push(Account { name: channel.name.into(), adapter, options, allow });
            }
        }
        Ok(Self {
            store: StoreAt::default(),
            listen: None,
            admin_listen: None,
            public_url: None,
            accounts,
            unavailable: Vec::new(),
        })
    }

    fn parse(path: &Path, text: &str) -> Result<Self> {
        let mut top = Table::parse(path, text)?;
        let store = StoreAt::parse(&mut top, path)?;
        let listen = top.optional_address("listen")?;
        let admin_listen = top.optional_address("admin_listen")?;
        let public_url: Option<String> = top.optional("public_url")?;
        let (mut accounts, mut unavailable) = (Vec::new(), Vec::new());
        for (name, table) in top.tables("accounts")? {
            let base = public_url.as_deref().map(|url| url.trim_end_matches('/'));
            let site = Site {
                listens: listen.is_some(),
                webhook_url: base.map(|url| format!("{url}/webhook/{name}")),
            };
            match Account::parse(name.clone(), table, &site) {
                Ok(account) => accounts.push(account),
                Err(fault) if fault.is::<VarError>() => unavailable.push((name, usage(fault))),
                Err(fault) => return Err(fault),
            }
        }
        top.finish()?;
        Ok(Self { store, listen, admin_listen, public_url, accounts, unavailable })
    }
}

impl Account {
    fn add_to(builder: Builder, account: Self) -> Builder {
        builder.account_with(account.name, account.adapter, account.options)
    }

    fn parse(name: String, mut table: Table<'_>, site: &Site) -> Result<Self> {
        chatpost::AccountId::from(name.as_str()).check().map_err(|fault| table.fault("", fault))?;
        let channel: String = table.required("channel")?;
        let channel = channels::named(&channel).map_err(|fault| table.fault("channel", fault))?;
        let overlap = match table.optional::<String>("overlap")?.as_deref() {
            None | Some("queue") => Overlap::Queue,
            Some("burst") => Overlap::Burst(BURST_WINDOW),
            Some("interrupt") => Overlap::Interrupt,
            Some(_) => return Err(table.fault("overlap", "it must be queue, burst or interrupt")),
        };
        let options = table
            .optional("bot_budget")?
            .into_iter()
            .fold(AccountOptions::default(), AccountOptions::bot_budget)
            .overlap(overlap)
            .on_unknown(table.optional("on_unknown")?.unwrap_or_default())
            .anchor(table.optional("anchor")?.unwrap_or(false))
            .pacing(table.optional("pacing")?.unwrap_or(true))
            .allow_bots(table.optional("allow_bots")?.unwrap_or(false))
            .reply_prefix(table.optional::<String>("reply_prefix")?.unwrap_or_default());
        let allow = table.ids("allow")?;
        let adapter = (channel.from_table)(&mut table, site)?;
        table.finish()?;
        Ok(Self { name, adapter, options, allow })
    }
}
