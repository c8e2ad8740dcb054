//! Who may post to the webhook.

use chatpost::adapter::WebhookRequest;
use chatpost_googlechat::fake::{ACCOUNT_KEY, GOOGLE_KEY, Setup};
use chatpost_testkit::{Fault, Mishap, Op};
use jsonwebtoken::{EncodingKey, Header};
use serde_json::{Value, json};
use tokio::time::advance;

use crate::{Bot, DM, calls_to, echoing, secs, start};

async fn status(bot: &Bot, token: &str) -> u16 {
    let header = ("authorization".parse().unwrap(), format!("Bearer {token}").parse().unwrap());
    let body = r#"{"type":"REMOVED_FROM_SPACE"}"#.into();
    let request = WebhookRequest::new([header].into_iter().collect(), body);
    bot.webhook_status(&request).await
}

fn genuine(bot: &Bot) -> String {
    let (key_id, claims) = bot.fake.claims();
    GOOGLE_KEY.sign(&key_id, &claims)
}

#[tokio::test(start_paused = true)]
async fn a_token_with_any_claim_wrong_or_missing_is_refused() {
    for setup in [Setup::ProjectNumber, Setup::EndpointUrl, Setup::AddOn] {
        let bot = echoing(setup).await;
        let (key_id, claims) = bot.fake.claims();
        let mut wrong = vec![
            ("aud", json!("999")),
            ("iss", json!("someone@example.org")),
            ("exp", json!(claims["iat"].as_i64().unwrap() - 61)),
        ];
        if setup != Setup::ProjectNumber {
            let other = "service-999@gcp-sa-gsuiteaddons.iam.gserviceaccount.com";
            wrong.extend([("email", json!(other)), ("email_verified", json!(false))]);
        }
        for (claim, value) in wrong {
            let (mut changed, mut lacking): (Value, Value) = (claims.clone(), claims.clone());
            changed[claim] = value;
            lacking.as_object_mut().unwrap().remove(claim);
            for claims in [changed, lacking] {
                assert_eq!(status(&bot, &GOOGLE_KEY.sign(&key_id, &claims)).await, 401, "{claims}");
            }
        }
        let header = Header { kid: Some(key_id.clone()), ..Header::default() };
        let hmac = jsonwebtoken::encode(&header, &claims, &EncodingKey::from_secret(b"")).unwrap();
        let unsigned = format!("{}.", genuine(&bot).rsplit_once('.').unwrap().0);
        for token in [ACCOUNT_KEY.sign(&key_id, &claims), hmac, unsigned, "a.b.c".into()] {
            assert_eq!(status(&bot, &token).await, 401);
        }
        assert_eq!(status(&bot, &genuine(&bot)).await, 200);
    }
}

#[tokio::test(start_paused = true)]
async fn unknown_keys_cause_few_fetches_and_a_new_key_is_picked_up() {
    let bot = start().await;
    let old = genuine(&bot);
    for number in 0..20 {
        let token = GOOGLE_KEY.sign(&number.to_string(), &bot.fake.claims().1);
        assert_eq!(status(&bot, &token).await, 401);
    }
    assert_eq!((status(&bot, &old).await, calls_to(&bot, "certs")), (200, 1));
    bot.fake.rotate_certificates();
    advance(secs(30)).await;
    assert_eq!((status(&bot, &genuine(&bot)).await, status(&bot, &old).await), (200, 401));
}

#[tokio::test(start_paused = true)]
async fn without_certificates_events_are_put_off_and_known_ones_last_a_day() {
    let bot = echoing(Setup::EndpointUrl).await;
    let outage = || bot.fake.faults.on(Op::Other).in_chat("certs");
    outage().inject(Fault::Before(Mishap::ServerError));
    assert_eq!(status(&bot, &genuine(&bot)).await, 503);
    bot.fake.say(DM, "hi");
    bot.run_for(35).await;
    assert_eq!(bot.fake.visible(DM), ["re: hi"]);

    outage().always().inject(Fault::Before(Mishap::Reset));
    for (hours, expected) in [(2, 200), (23, 503)] {
        advance(secs(hours * 3600)).await;
        assert_eq!(status(&bot, &genuine(&bot)).await, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn an_account_that_pulls_has_no_webhook() {
    let bot = echoing(Setup::PubSub).await;
    assert_eq!(status(&bot, &genuine(&bot)).await, 404);
}
