//! Zalo, through crabline.

use chatpost_testkit::eventually;
use chatpost_tests::{Home, finish, signal};
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::crabline::Crabline;
use crate::proxy::LossyProxy;
use crate::{client, free_address, home, listening};

fn account(crabline: &Crabline) -> String {
    let (token, url) = (crabline.get("/botToken"), crabline.get("/baseUrl"));
    format!(
        "[accounts.zalo]\nchannel = \"zalo\"\ntoken = \"{token}\"\napi_url = \"{url}\"\nallow = [\"ann\"]\n"
    )
}

fn texts(crabline: &Crabline) -> Vec<Value> {
    crabline.bodies("/sendMessage").iter().map(|body| body["text"].clone()).collect()
}

/// Asks across a restart, and expects each answer once and in order. Crabline tries a webhook only
/// once, so each round waits for the `getWebhookInfo` that a bot makes when it is listening.
async fn converse(home: &Home, crabline: &Crabline) {
    for (questions, total) in [(&["one", "two"][..], 2), (&["three"], 3)] {
        let checks = crabline.bodies("/getWebhookInfo").len();
        let bot = home.spawn(&["run", "--", "tr", "a-z", "A-Z"]);
        eventually(|| crabline.bodies("/getWebhookInfo").len() > checks).await;
        crabline.inject(json!({ "chatId": "eve", "senderId": "eve", "text": "not allowed" })).await;
        for question in questions {
            crabline.inject(json!({ "chatId": "ann", "senderId": "ann", "text": question })).await;
        }
        eventually(|| texts(crabline).len() >= total).await;
        signal(&bot, Signal::TERM);
        assert_eq!(finish(bot).await.code, 0);
    }
    assert_eq!(texts(crabline), ["ONE", "TWO", "THREE"]);
    assert!(home.outbox().await.iter().all(|message| message["state"] == "sent"));
}

#[tokio::test]
async fn a_polling_bot_answers() {
    let home = home();
    let crabline = Crabline::start(&home, "zalo").await;
    home.configure(account(&crabline));
    converse(&home, &crabline).await;
    assert_eq!(crabline.bodies("/setWebhook").len(), 0);
}

#[tokio::test]
async fn a_webhook_bot_answers() {
    let (home, address) = (home(), free_address());
    let crabline = Crabline::start(&home, "zalo").await;
    let top = format!("listen = \"{address}\"\npublic_url = \"http://{address}\"\n");
    home.configure(top + &account(&crabline) + "webhook_secret = \"a-long-s3cret\"");
    converse(&home, &crabline).await;
    assert_eq!(crabline.bodies("/getUpdates").len(), 0);
}

#[tokio::test]
async fn a_photo_is_accepted_and_its_address_serves_it() {
    let (home, address) = (home(), free_address());
    let crabline = Crabline::start(&home, "zalo").await;
    let top = format!("listen = \"{address}\"\npublic_url = \"http://{address}\"\n");
    home.configure(top + &account(&crabline));
    std::fs::write(home.path("chart.png"), b"\x89PNG").unwrap();
    let _bot = home.spawn(&["run"]);
    listening(address).await;
    let ran = home.run(&["send", "zalo:ann", "--file", "chart.png", "Sales"]).await;
    assert_eq!(ran.code, 0, "{ran:?}");

    let url = crabline.bodies("/sendPhoto")[0]["photo"].as_str().unwrap().to_owned();
    assert!(url.starts_with(&format!("http://{address}/media/zalo/")), "{url}");
    assert_eq!(client().get(url).send().await.unwrap().bytes().await.unwrap(), b"\x89PNG"[..]);
}

#[tokio::test]
async fn a_part_whose_answer_is_lost_is_held_as_unknown_and_the_rest_follows() {
    let home = home();
    let crabline = Crabline::start(&home, "zalo").await;
    let server = crabline.get("/baseUrl").trim_start_matches("http://");
    let proxy = LossyProxy::start(server.parse().unwrap(), "message_id", 2).await;
    home.configure(account(&crabline).replace(server, &proxy.address.to_string()));
    let words = ["a", "b", "c"].map(|letter| letter.repeat(1500));
    let ran = home.pipe(format!("**{}**", words.join(" ")), &["send", "zalo:ann"]).await;
    assert_eq!((ran.code, proxy.lost()), (3, 1), "{ran:?}");
    home.run(&["outbox", "drain"]).await;
    assert_eq!(texts(&crabline), words);
    assert_eq!(home.outbox().await[0]["state"], "unknown_after_send");
}
