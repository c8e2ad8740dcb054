//! `/healthz` and `/metrics`, which `run` serves on `admin_listen`.

use anyhow::{Context, Result};
use axum::Router;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use axum::routing::get;
use chatpost::{AccountHealth, Chatpost};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use serde_json::json;

pub(super) struct Admin(PrometheusHandle);

impl Admin {
    /// Comes before the accounts start, which is when they register their counters.
    pub(super) fn install() -> Result<Self> {
        PrometheusBuilder::new().install_recorder().map(Self).context("cannot record metrics")
    }

    pub(super) fn router(self, post: &Chatpost) -> Router {
        let (for_health, for_metrics) = (post.clone(), post.clone());
        Router::new()
            .route("/healthz", get(async move || healthz(&for_health.health())))
            .route("/metrics", get(async move || metrics(&for_metrics, &self.0).await))
    }
}

fn healthz(accounts: &[AccountHealth]) -> impl IntoResponse + use<> {
    let healthy = accounts.iter().all(AccountHealth::is_healthy);
    let account = |health: &AccountHealth| {
        json!({
            "account": health.account,
            "healthy": health.is_healthy(),
            "owner": health.owner,
            "paused": health.paused.as_ref().map(ToString::to_string),
            "receiving": health.receiving.name(),
            "receiving_reason": health.receiving.reason(),
        })
    };
    let body =
        json!({ "healthy": healthy, "accounts": Vec::from_iter(accounts.iter().map(account)) });
    let status = if healthy { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
    (status, [(CONTENT_TYPE, "application/json")], body.to_string())
}

/// A store that cannot be read fails the scrape, since stale depths would look like good news.
async fn metrics(post: &Chatpost, recorder: &PrometheusHandle) -> impl IntoResponse + use<> {
    match post.record_metrics().await {
        Ok(()) => Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4")], recorder.render())),
        Err(error) => Err((StatusCode::SERVICE_UNAVAILABLE, error.to_string())),
    }
}
