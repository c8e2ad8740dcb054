//! Edits and deletes. Each is a message of its own, in the original's lane, whose steps make the
//! original's platform messages show its parts: edit each in place, post the extra, delete the rest.

use super::progress::{Action, End, Progress, Step, StepState};
use crate::data::{Failure, FailureKind, PartKind, PartReceipt, Suppression};

impl Progress {
    /// Points this revision at what its `original` shows by now.
    pub(super) fn revise(&mut self, original: Option<&Progress>) {
        let is_edit = !self.steps.is_empty();
        let Some(original) = original else {
            return self.refuse("the original is no longer stored, or was sent through a callback");
        };
        let shown = original.shown();
        let in_doubt = original.steps.iter().any(Step::is_unknown);
        if original.end.is_none() {
            return self.refuse("the original is scheduled, or still being streamed");
        }
        if is_edit && (shown.is_empty() || !original.is_complete()) {
            return self.refuse("the original was not sent in full, or has been deleted");
        }
        if is_edit && original.shown_steps().any(|step| step.kind != PartKind::Text) {
            return self.refuse("only a message that is all text can be edited");
        }
        if in_doubt {
            let detail = "a part of the original is in doubt, and cannot be deleted";
            self.fault = Some(Failure::not_posted(FailureKind::NotFound, detail));
        } else if shown.is_empty() {
            self.end = Some(End::Suppressed(Suppression::NothingVisible));
        }
        self.awaits_original = false;
        self.take_over(shown);
        if let Some(first) = self.steps.first_mut().filter(|_| is_edit) {
            first.settles_from = original.unclear_edit;
        }
    }

    /// Takes note of what a finished revision has done to this message.
    pub(super) fn revised_by(&mut self, revision: &Progress) {
        self.showing = Some(revision.shown());
        self.unclear_edit = self.unclear_edit.max(revision.unclear_edit);
    }

    /// Turns the planned posts into edits of `messages`, as far as those go.
    pub(super) fn take_over(&mut self, messages: Vec<PartReceipt>) {
        let mut messages = messages.into_iter();
        // A text cannot be edited into anything else.
        let texts = self.steps.iter_mut().take_while(|step| step.kind == PartKind::Text);
        for (step, message) in texts.zip(&mut messages) {
            if let Action::Post(part) = step.action {
                step.action = Action::Edit(part, message);
            }
        }
        let delete = |message| Step::new(Action::Delete(message), Default::default());
        self.steps.extend(messages.map(delete));
    }

    /// The platform messages that belong to this one, in order.
    pub(super) fn shown(&self) -> Vec<PartReceipt> {
        let message = |step: &Step| match (&step.action, &step.state) {
            (Action::Delete(_), StepState::Done(_)) => None,
            _ if step.kind == PartKind::Reaction => None,
            (Action::Edit(_, message) | Action::Delete(message), _) => Some(message.clone()),
            (Action::Post(_) | Action::Anchor { .. }, _) => step.receipt().cloned(),
        };
        self.showing.clone().unwrap_or_else(|| self.steps.iter().filter_map(message).collect())
    }

    /// Ends the message before any step is tried.
    pub(super) fn refuse(&mut self, reason: impl Into<String>) {
        self.fault = Some(Failure::not_posted(FailureKind::NotFound, reason));
        self.end = Some(End::Ran);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::Timestamp;

    fn id(number: usize) -> PartReceipt {
        PartReceipt::with_id(number.to_string())
    }

    fn planned(parts: usize) -> Progress {
        let steps = (0..parts).map(|part| Step::new(Action::Post(part), PartKind::Text)).collect();
        Progress { steps, awaits_original: true, ..Progress::default() }
    }

    fn done(mut progress: Progress) -> Progress {
        (0..progress.steps.len()).for_each(|step| progress.succeeded(step, id(step)));
        Progress { end: Some(End::Ran), ..progress }
    }

    fn revision(parts: usize, original: &Progress) -> Progress {
        let mut revision = planned(parts);
        revision.revise(Some(original));
        revision
    }

    fn actions(progress: &Progress) -> Vec<Action> {
        progress.steps.iter().map(|step| step.action.clone()).collect()
    }

    #[test]
    fn a_revision_edits_in_place_posts_the_extra_and_deletes_the_rest() {
        let mut original = done(planned(2));
        let (first, second) = (Action::Edit(0, id(0)), Action::Edit(1, id(1)));
        assert_eq!(actions(&revision(3, &original)), [first.clone(), second, Action::Post(2)]);
        let shorter = revision(1, &original);
        assert_eq!(actions(&shorter), [first, Action::Delete(id(1))]);
        assert_eq!((shorter.end, shorter.awaits_original), (None, false));

        let unclear_edit = Some(Timestamp::from_millis(7));
        original.revised_by(&Progress { unclear_edit, ..done(shorter) });
        assert_eq!(revision(1, &original).steps[0].settles_from, unclear_edit);
        let delete = revision(0, &original);
        assert_eq!(actions(&delete), [Action::Delete(id(0))]);

        original.revised_by(&done(delete));
        let again = revision(0, &original).end;
        assert_eq!(again, Some(End::Suppressed(Suppression::NothingVisible)));
        assert_eq!(revision(1, &original).end, Some(End::Ran));
    }

    #[test]
    fn what_cannot_be_edited_can_still_be_deleted() {
        let changes: [fn(&mut Step); 4] = [
            |step| step.state = StepState::Failed,
            |step| step.state = StepState::Unknown,
            |step| step.kind = PartKind::Media,
            |step| step.kind = PartKind::Reaction,
        ];
        for (change, expected) in
            changes.iter().zip([(1, false), (1, true), (2, false), (1, false)])
        {
            let mut original = done(planned(2));
            change(&mut original.steps[1]);
            let (edit, delete) = (revision(1, &original), revision(0, &original));
            assert_eq!((edit.end, edit.fault.is_some()), (Some(End::Ran), true));
            assert_eq!((delete.steps.len(), delete.fault.is_some()), expected);
        }
        assert_eq!(revision(0, &planned(1)).end, Some(End::Ran));
    }
}
