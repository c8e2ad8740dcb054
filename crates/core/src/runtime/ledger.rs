//! The arithmetic of rate limits: which calls were made when, and when the next may be.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use super::Fading;
use crate::adapter::{Budget, Call};
use crate::data::{ChatId, LimitScope};

/// The calls that one limit covers. A field that is `None` matches everything.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Area {
    chat: Option<ChatId>,
    call: Option<Call>,
}

impl Area {
    pub(super) fn around(scope: LimitScope, chat: &ChatId, call: Call) -> Self {
        use LimitScope::{Chat, ChatMethod, Method};
        Self {
            chat: matches!(scope, Chat | ChatMethod).then(|| chat.clone()),
            call: matches!(scope, Method | ChatMethod).then_some(call),
        }
    }
}

/// The budgets that one call draws on.
pub(crate) struct Claim(Vec<(Area, Budget)>);

impl Claim {
    pub(super) fn new(chat: &ChatId, call: Call, budgets: Vec<Budget>) -> Self {
        Self(budgets.into_iter().map(|it| (Area::around(it.scope, chat, call), it)).collect())
    }

    pub(super) fn is_free(&self) -> bool {
        self.0.is_empty()
    }
}

/// How much of a budget a call may use.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Share {
    All,
    /// All, but a whole slot for each call, others' included. Were any two closer than that, the
    /// budget would run out early, and a reply would wait for the rest of the period.
    Even,
    /// Three quarters, so that a message can always follow at once.
    Spare,
}

#[derive(Default)]
pub(super) struct Ledger {
    uses: Fading<(Area, Budget), Use>,
}

#[derive(Default)]
struct Use {
    /// The latest calls, oldest first, and no more than the budget allows.
    made: VecDeque<Instant>,
    /// When each of them has had a slot to itself.
    even_at: Option<Instant>,
}

impl Ledger {
    /// When the call would be within its `share` of every budget. `None` means at any time.
    pub(super) fn free_at(&self, claim: &Claim, share: Share) -> Option<Instant> {
        let free_at = |key @ (_, budget): &(Area, Budget)| {
            let Use { made, even_at } = self.uses.get(key)?;
            let allowed = match share {
                Share::All | Share::Even => budget.calls,
                Share::Spare => budget.calls - budget.calls.div_ceil(4),
            };
            let allowed = allowed.max(1) as usize;
            let spent = made.len().checked_sub(allowed).map(|oldest| made[oldest] + budget.per);
            spent.max(even_at.filter(|_| share == Share::Even))
        };
        claim.0.iter().filter_map(free_at).max()
    }

    pub(super) fn charge(&mut self, claim: &Claim, at: Instant) {
        for key @ (_, budget) in &claim.0 {
            let Use { made, even_at } = self.uses.entry(key.clone()).or_default();
            if made.len() >= budget.calls as usize {
                made.pop_front();
            }
            made.push_back(at);
            *even_at = Some(even_at.unwrap_or(at).max(at) + budget.per / budget.calls.max(1));
        }
        self.uses.tidy(|(_, budget), it| it.made.back().is_some_and(|&t| t + budget.per > at));
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn eight_a_second(scope: LimitScope, chat: &str, call: Call) -> Claim {
        Claim::new(
            &chat.into(),
            call,
            vec![Budget { scope, calls: 8, per: Duration::from_secs(1) }],
        )
    }

    #[test]
    fn each_share_waits_for_its_own_part_of_the_budget() {
        let (mut ledger, start) = (Ledger::default(), Instant::now());
        let claim = eight_a_second(LimitScope::Account, "a", Call::Send);
        let mut waits = Vec::new();
        for call in 0..9 {
            ledger.charge(&claim, start + Duration::from_millis(call * 10));
            let free_at = |share| ledger.free_at(&claim, share).map(|at| (at - start).as_millis());
            waits.push([Share::All, Share::Even, Share::Spare].map(free_at));
        }
        assert_eq!(waits[4], [None, Some(625), None]);
        assert_eq!(waits[5], [None, Some(750), Some(1_000)]);
        assert_eq!(waits[7], [Some(1_000), Some(1_000), Some(1_020)]);
        assert_eq!(waits[8], [Some(1_010), Some(1_125), Some(1_030)]);
        assert!(ledger.uses.values().all(|it| it.made.len() == 8));
    }

    #[test]
    fn a_call_counts_only_within_its_scope() {
        use LimitScope::*;
        for (scope, for_another_chat, for_another_call) in [
            (Account, true, true),
            (Chat, false, true),
            (Method, true, false),
            (ChatMethod, false, false),
        ] {
            let (mut ledger, made) = (Ledger::default(), eight_a_second(scope, "a", Call::Send));
            ledger.charge(&made, Instant::now());
            let counts = |chat, call| {
                ledger.free_at(&eight_a_second(scope, chat, call), Share::Even).is_some()
            };
            assert_eq!(counts("b", Call::Send), for_another_chat, "{scope:?}");
            assert_eq!(counts("a", Call::Edit), for_another_call, "{scope:?}");
            assert!(!made.is_free());
        }
        assert!(Claim::new(&"a".into(), Call::Send, Vec::new()).is_free());
    }

    #[test]
    fn a_chat_is_forgotten_once_its_period_is_over_and_no_sooner() {
        let (mut ledger, start) = (Ledger::default(), Instant::now());
        let claim = |chat: u64| eight_a_second(LimitScope::Chat, &chat.to_string(), Call::Send);
        for chat in 0..1_000 {
            ledger.charge(&claim(chat), start + Duration::from_millis(chat * 100));
            assert!(ledger.free_at(&claim(chat.saturating_sub(9)), Share::Even).is_some());
        }
        assert!(ledger.uses.len() < 100);
    }
}
