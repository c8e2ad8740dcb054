//! A fake platform's outgoing webhook requests.

use std::sync::Arc;
use std::time::Duration;

use chatpost::Chatpost;
use chatpost::adapter::WebhookRequest;
use parking_lot::Mutex;

/// A queue of webhook requests, each of which is repeated until it gets a 2xx. Clones share it.
#[derive(Debug, Clone, Default)]
pub struct Webhooks(Arc<Mutex<Queue>>);

#[derive(Debug, Default)]
struct Queue {
    requests: Vec<WebhookRequest>,
    /// How many of them have been acked. They go out in order.
    acked: usize,
}

impl Webhooks {
    /// Queues a request.
    pub fn push(&self, headers: &[(&'static str, &str)], body: impl Into<String>) {
        let header = |&(name, value): &(&'static str, &str)| {
            (
                name.parse().expect("a valid header name"),
                value.parse().expect("a valid header value"),
            )
        };
        let (headers, body) = (headers.iter().map(header).collect(), body.into().into());
        self.0.lock().requests.push(WebhookRequest::new(headers, body));
    }

    /// The requests that have not had their 2xx yet.
    pub fn unacked(&self) -> Vec<WebhookRequest> {
        let queue = self.0.lock();
        queue.requests[queue.acked..].to_vec()
    }

    /// Queues the latest request again, as it was.
    pub fn repeat_last(&self) {
        let requests = &mut self.0.lock().requests;
        requests.extend(requests.last().cloned());
    }

    /// Delivers the requests to an account, as they come, for as long as this is polled.
    pub async fn deliver_to(&self, post: &Chatpost, account: &str) -> ! {
        let deliver =
            |request| async move { post.webhook(account, &request).await.status().is_success() };
        self.deliver_by(deliver, Duration::from_secs(1)).await
    }

    /// Likewise, through `deliver`, which says whether a request got its 2xx.
    pub async fn deliver_by<F: Future<Output = bool>>(
        &self,
        mut deliver: impl FnMut(WebhookRequest) -> F,
        retry_after: Duration,
    ) -> ! {
        loop {
            let next = {
                let queue = self.0.lock();
                queue.requests.get(queue.acked).cloned()
            };
            let Some(request) = next else {
                tokio::time::sleep(Duration::from_millis(20)).await;
                continue;
            };
            match deliver(request).await {
                true => self.0.lock().acked += 1,
                false => tokio::time::sleep(retry_after).await,
            }
        }
    }
}
