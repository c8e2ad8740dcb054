//! Parts that are edited into a message which stands in for them: a preview, or an anchor.
//!
//! An anchor is a placeholder that is posted first. An edit can be repeated freely, so the text then
//! lands exactly once even on a platform that cannot say whether a post arrived.

use super::progress::{Action, Progress, Step, StepState};
use crate::data::{PartKind, PartReceipt};

/// Each placeholder in doubt may be a stray one in the chat.
const MAX_PLACEHOLDERS: u32 = 10;

impl Progress {
    /// A step that follows a refused edit is posted plainly: anchoring it would go round in circles.
    pub(super) fn may_anchor(&self, index: usize) -> bool {
        let step = &self.steps[index];
        let fresh_post =
            matches!((&step.action, &step.state), (Action::Post(_), StepState::Planned));
        fresh_post && step.kind == PartKind::Text && step.generation == 0 && !self.is_previewing()
    }

    pub(super) fn anchor(&mut self, index: usize, placeholder: usize) {
        if let Action::Post(part) = self.steps[index].action {
            self.steps[index].action = Action::Anchor { placeholder, part };
        }
    }

    /// The platform will not edit a stand-in. Its part is posted afresh, and so are all after it, to
    /// keep their order. Their stand-ins are deleted last.
    pub(super) fn post_afresh(&mut self, index: usize) {
        let mut deletes = Vec::new();
        for step in &mut self.steps[index..] {
            if let Action::Edit(part, stand_in) = step.action.clone() {
                *step = Step { generation: 1, ..Step::new(Action::Post(part), step.kind) };
                deletes.push(Step {
                    replaces_stand_in: true,
                    ..Step::new(Action::Delete(stand_in), step.kind)
                });
            }
        }
        self.steps.extend(deletes);
    }

    /// A message that has stopped short leaves none of its stand-ins behind.
    pub(super) fn remove_leftover_stand_ins(&mut self) {
        let untried = |step: &Step| step.state == StepState::Planned;
        let leftover = |step: &Step| untried(step) && step.replaces_stand_in;
        if let Some(index) = self.steps.iter().position(leftover) {
            self.post_afresh(index);
            let removal = |step: &mut Step| step.removes_stand_in() && untried(step);
            self.chores.extend(self.steps.extract_if(.., removal));
        }
    }
}

impl Step {
    pub(super) fn removes_stand_in(&self) -> bool {
        self.replaces_stand_in && self.part().is_none()
    }

    /// Turns an anchor whose placeholder is posted into the edit that fills it.
    pub(super) fn fill(&mut self, part: usize, placeholder: PartReceipt) {
        let edit = Step::new(Action::Edit(part, placeholder), self.kind);
        *self = Step { replaces_stand_in: true, ..edit };
    }

    /// A placeholder in doubt is simply posted again, since it holds none of the text.
    pub(super) fn restart_anchor(&mut self) {
        self.state =
            if self.attempts < MAX_PLACEHOLDERS { StepState::Planned } else { StepState::Failed };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(steps: impl IntoIterator<Item = Step>) -> Progress {
        Progress { steps: steps.into_iter().collect(), ..Progress::default() }
    }

    fn post(part: usize) -> Step {
        Step::new(Action::Post(part), PartKind::Text)
    }

    fn stand_in(part: usize) -> PartReceipt {
        PartReceipt::with_id(part.to_string())
    }

    fn filling(part: usize) -> Step {
        let mut step = post(part);
        step.fill(part, stand_in(part));
        step
    }

    fn actions(steps: &[Step]) -> Vec<Action> {
        steps.iter().map(|step| step.action.clone()).collect()
    }

    #[test]
    fn only_the_first_try_at_a_final_text_is_anchored() {
        let mut progress = of([
            post(0),
            Step { kind: PartKind::Media, ..post(1) },
            Step { generation: 1, ..post(2) },
            Step { state: StepState::Unknown, ..post(3) },
            filling(4),
        ]);
        assert_eq!(
            [0, 1, 2, 3, 4].map(|it| progress.may_anchor(it)),
            [true, false, false, false, false]
        );
        assert!(!Progress { live: Some(Default::default()), ..progress.clone() }.may_anchor(0));
        progress.anchor(0, 5);
        assert_eq!(progress.steps[0].action, Action::Anchor { placeholder: 5, part: 0 });
        assert_eq!([0, 2].map(|it| progress.steps[it].requested_part()), [Some(5), Some(2)]);
    }

    #[test]
    fn placeholders_in_doubt_are_posted_only_so_often() {
        for (attempts, state) in [(9, StepState::Planned), (10, StepState::Failed)] {
            let mut step = Step { attempts, state: StepState::Unknown, ..post(0) };
            step.restart_anchor();
            assert_eq!(step.state, state);
        }
    }

    #[test]
    fn after_a_refused_edit_the_rest_is_posted_plainly_and_its_stand_ins_go_last() {
        let mut progress = of([filling(0), filling(1), post(2)]);
        progress.post_afresh(1);
        let expected =
            [filling(0).action, Action::Post(1), Action::Post(2), Action::Delete(stand_in(1))];
        assert_eq!(actions(&progress.steps), expected);
        assert!(!progress.may_anchor(1));
        let removals = progress.steps.iter().map(Step::removes_stand_in);
        assert_eq!(Vec::from_iter(removals), [false, false, false, true]);
    }

    #[test]
    fn a_message_that_stops_short_removes_the_stand_ins_that_it_never_reached() {
        let tried = Step { state: StepState::Unknown, ..filling(0) };
        let mut progress = of([tried.clone(), post(1), filling(2)]);
        progress.remove_leftover_stand_ins();
        assert_eq!(actions(&progress.steps), [tried.action, Action::Post(1), Action::Post(2)]);
        assert_eq!(actions(&progress.chores), [Action::Delete(stand_in(2))]);
    }
}
