//! Telegram, through crabline.

use chatpost_testkit::eventually;
use chatpost_tests::{Home, finish, signal};
use rustix::process::Signal;
use serde_json::json;

use crate::crabline::Crabline;
use crate::{free_address, home};

fn account(crabline: &Crabline) -> String {
    let (token, url) = (crabline.get("/botToken"), crabline.get("/baseUrl"));
    format!(
        "[accounts.tg]\nchannel = \"telegram\"\ntoken = \"{token}\"\napi_url = \"{url}\"\nallow = [\"100\"]\n"
    )
}

/// Asks across a restart, and expects each answer once and in order.
async fn converse(home: &Home, crabline: &Crabline) {
    let answers =
        || crabline.bodies("/sendMessage").iter().map(|it| it["text"].clone()).collect::<Vec<_>>();
    for (questions, total) in [(&["one", "two"][..], 2), (&["three"], 3)] {
        let bot = home.spawn(&["run", "--", "tr", "a-z", "A-Z"]);
        for question in questions {
            crabline.inject(json!({ "chatId": 100, "fromId": 100, "text": question })).await;
        }
        eventually(|| answers().len() >= total).await;
        signal(&bot, Signal::TERM);
        assert_eq!(finish(bot).await.code, 0);
    }
    assert_eq!(answers(), ["ONE", "TWO", "THREE"]);
    assert!(home.outbox().await.iter().all(|message| message["state"] == "sent"));
}

#[tokio::test]
async fn a_polling_bot_answers() {
    let home = home();
    let crabline = Crabline::start(&home, "telegram").await;
    home.configure(account(&crabline));
    converse(&home, &crabline).await;
}

#[tokio::test]
async fn a_webhook_bot_answers() {
    let home = home();
    let crabline = Crabline::start(&home, "telegram").await;
    let address = free_address();
    let top = format!("listen = \"{address}\"\npublic_url = \"http://{address}\"\n");
    home.configure(top + &account(&crabline) + "webhook_secret = \"s3cret\"");
    converse(&home, &crabline).await;
    assert_eq!(crabline.bodies("/getUpdates").len(), 0);
}

#[tokio::test]
async fn a_long_text_is_accepted_in_parts() {
    let home = home();
    let crabline = Crabline::start(&home, "telegram").await;
    home.configure(account(&crabline));
    let ran = home.pipe("😀 **word** ".repeat(1000), &["send", "tg:100", "--json"]).await;
    assert!(
        ran.code == 0 && ran.json()[0]["platform_ids"].as_array().unwrap().len() > 1,
        "{ran:?}"
    );
}
