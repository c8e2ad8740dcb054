//! One Socket Mode connection.

use std::sync::Arc;
use std::time::Duration;

use chatpost_testkit::websocket::Client;
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::timeout;

use super::events::Events;
use super::world::World;

pub(super) async fn serve(world: Arc<Mutex<World>>, mut client: Client) {
    let number = {
        let events = &mut world.lock().events;
        if client.target != format!("/link/?ticket={}", events.ticket) {
            return;
        }
        drop(events.due());
        events.connections += 1;
        events.connections
    };
    client.send(json!({ "type": "hello", "num_connections": 1 })).await;
    while world.lock().events.silenced != number {
        let frames = match &mut world.lock().events {
            events if events.connections != number => return,
            Events { refresh: refresh @ true, .. } => {
                *refresh = false;
                vec![json!({ "type": "disconnect", "reason": "refresh_requested" })]
            }
            events => events.due(),
        };
        for frame in frames {
            client.send(frame).await;
        }
        match timeout(Duration::from_millis(20), client.next()).await {
            Ok(Ok(ack)) => world.lock().events.ack(&ack["envelope_id"]),
            Ok(Err(_closed)) => return,
            Err(_quiet) => {}
        }
    }
    std::future::pending().await
}
