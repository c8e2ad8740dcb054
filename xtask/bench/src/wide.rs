//! Every feature, in milliseconds, through the library and the command line.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use chatpost::store::{Cutoffs, SqliteStore, Store};
use chatpost::{AccountOptions, Media, Timestamp};
use chatpost_telegram::Config;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Map, Value, json};

use crate::engine::{message, on, send, serve_echoes};
use crate::meter::millis;
use crate::null::Null;
use crate::telegram::{Server, TOKEN};

const CHANNELS: [&str; 10] = [
    "telegram",
    "discord",
    "slack",
    "imessage",
    "tlon",
    "line",
    "zalo",
    "nostr",
    "matrix",
    "googlechat",
];

struct Shell<'a> {
    cli: &'a Path,
    folder: PathBuf,
}

impl Shell<'_> {
    async fn time(&self, arguments: &str, input: &[u8]) -> Result<f64> {
        let file = self.folder.join("input");
        std::fs::write(&file, input)?;
        let mut command = Command::new(self.cli);
        command.args(arguments.split(' ')).current_dir(&self.folder).env_clear();
        command.stdin(std::fs::File::open(file)?).stdout(Stdio::null());
        millis(async {
            let ran = command.output()?;
            // `status` exits with 1 when no worker is up.
            ensure!(ran.status.success() || arguments == "status", "{arguments}: {ran:?}");
            Ok(())
        })
        .await
    }
}

pub(crate) async fn run(cli: &Path, scale: usize, store: &str) -> Result<Value> {
    let (server, folder) = (Server::start()?, Path::new(store).parent().context("no folder")?);
    let account = format!("channel = \"telegram\"\ntoken = {TOKEN:?}\napi_url = {:?}", server.url);
    let config = format!("store = {store:?}\n[accounts.bot]\n{account}\npacing = false");
    std::fs::write(folder.join("chatpost.toml"), config)?;
    let (shell, mut figures) = (Shell { cli, folder: folder.into() }, Map::new());
    let mut note = |name: &str, millis: f64| figures.insert(name.into(), json!(millis));

    let text = document(10_000 * scale);
    for channel in CHANNELS {
        let time = shell.time(&format!("render --channel {channel}"), text.as_bytes()).await?;
        note(&format!("`render` for {channel}, 10 kB"), time);
    }

    let mut lines = Vec::new();
    for _ in 0..20_000 * scale {
        let (to, key) =
            (format!("bot:{}", fastrand::usize(1..=2000 * scale)), fastrand::u128(..).to_string());
        writeln!(lines, "{}", json!({ "to": to, "key": key, "text": document(200) }))?;
    }
    let stored = shell.time("send --batch --no-wait", &lines).await?;
    note("`send --batch --no-wait`, 20,000 lines with random keys", stored);
    note("`status`, with those queued", shell.time("status", b"").await?);
    note("`outbox drain` of those, to Telegram", shell.time("outbox drain", b"").await?);
    note("`send --batch` of the same keys again", shell.time("send --batch", &lines).await?);
    for command in [
        "send bot:1 Hello",
        "status",
        "outbox list --state failed",
        "outbox list --state queued",
        "outbox list --json",
    ] {
        note(&format!("`{command}`, with those finished"), shell.time(command, b"").await?);
    }
    let file = Vec::from_iter(std::iter::repeat_with(|| fastrand::u8(..)).take(500_000 * scale));
    std::fs::write(folder.join("report.bin"), &file)?;
    note("`send --file`, 0.5 MB", shell.time("send bot:1 --file report.bin", b"").await?);

    let (pruned, now) = (SqliteStore::open(store).await?, Timestamp::from(SystemTime::now()));
    let long_ago = now - Duration::from_hours(1);
    for (name, age) in
        [("Pruning, with none of those old", long_ago), ("Pruning all of those", now)]
    {
        note(
            name,
            millis(async { Ok(pruned.prune(Cutoffs { now, records: age, keys: age }).await?) })
                .await?,
        );
    }

    let post = on(&format!("{store}-library")).account("bot", Null::default()).start().await?;
    let keyed = (0..2000 * scale)
        .map(|n| message(n % 256).markdown(document(200)).key(fastrand::u128(..).to_string()));
    let sends =
        stream::iter(Vec::from_iter(keyed)).map(|it| send(post.clone(), it)).buffer_unordered(256);
    note("Library: 2,000 sends with random keys", millis(sends.try_collect::<()>()).await?);
    let file = message(0).payload(Media::path(folder.join("report.bin")));
    let telegram = Config::new(TOKEN).api_url(&server.url).webhook_secret("secret").build()?;
    let unpaced = AccountOptions::default().pacing(false);
    let post =
        on(&format!("{store}-webhooks")).account_with("bot", telegram, unpaced).start().await?;
    note("Library: a file of 0.5 MB", millis(send(post.clone(), file)).await?);
    note("Library: 1,000 webhooks, answered", millis(webhooks(&post, 1000 * scale)).await?);
    Ok(figures.into())
}

async fn webhooks(post: &chatpost::Chatpost, count: usize) -> Result<()> {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/webhook/bot", listener.local_addr()?);
    tokio::spawn(axum::serve(listener, post.webhook_router()).into_future());
    serve_echoes(post);
    let (client, mut outcomes) = (reqwest::Client::builder().no_proxy().build()?, post.outcomes());
    let requests = stream::iter(0..count).map(|number| {
        let person = json!({ "id": number % 1000 + 2, "type": "private", "is_bot": false, "first_name": "Ann" });
        let message = json!({ "message_id": number + 1, "date": 1, "chat": person, "from": person, "text": "Hi" });
        let request = client.post(&url).header("x-telegram-bot-api-secret-token", "secret");
        let answer = request.json(&json!({ "update_id": number, "message": message })).send();
        async { anyhow::Ok(answer.await?.error_for_status().map(drop)?) }
    });
    let answers = async {
        for _ in 0..count {
            outcomes.next().await.context("chatpost has stopped")??.1.into_result()?;
        }
        Ok(())
    };
    // As many connections as Telegram opens by default.
    tokio::try_join!(requests.buffer_unordered(40).try_collect::<()>(), answers).map(drop)
}

/// Random Markdown, so that nothing can have been tuned to it.
fn document(size: usize) -> String {
    const PIECES: [&str; 16] = [
        "the ",
        "measurement ",
        "of ",
        "naïve ",
        "数据 ",
        "🙂 ",
        "**bold** ",
        "*so* ",
        "`a_b` ",
        "[this](https://example.org/a?b=c) ",
        "2 < 3. ",
        "\n\n",
        "\n- ",
        "\n\n## Next\n\n",
        "\n\n```\nlet x = 1;\n```\n\n",
        "\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n",
    ];
    let mut text = String::from("Now ");
    while text.len() < size {
        text += PIECES[fastrand::usize(..PIECES.len()).min(fastrand::usize(..PIECES.len()))];
    }
    text
}
