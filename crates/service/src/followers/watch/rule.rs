//! Which edits a watch takes.

use osmtide_edits::{Choice, Edit, EditState};
use osmtide_export::ChangeFilter;
use osmtide_model::{Error, IdSet, ObjectId, Result};
use osmtide_store::Action;

use crate::arguments::{ChangeArguments, Checked};

const ACTIONS: [Action; 4] = [Action::Create, Action::Modify, Action::Delete, Action::Indirect];

#[derive(clap::Args)]
pub(super) struct RuleKeys {
    #[command(flatten)]
    selection: ChangeArguments,
    #[arg(long)]
    ids: Vec<ObjectId>,
    /// Names or ids.
    #[arg(long)]
    users: Vec<String>,
    #[arg(long)]
    exclude_users: Vec<String>,
    #[arg(long, value_parser = action)]
    actions: Vec<Action>,
}

fn action(text: &str) -> Result<Action> {
    let action = ACTIONS.into_iter().find(|action| action.name() == text);
    action.ok_or_else(|| Error::usage("the actions are create, modify, delete and indirect"))
}

impl RuleKeys {
    pub(super) fn rule(self) -> Checked<Rule> {
        let Self { selection, ids, users, exclude_users, actions } = self;
        Ok(Rule { filter: selection.filter()?, ids: ids.into_iter().collect(), users, exclude_users, actions })
    }
}

/// An edit must pass each part that is given.
pub(super) struct Rule {
    filter: ChangeFilter,
    ids: IdSet,
    users: Vec<String>,
    exclude_users: Vec<String>,
    actions: Vec<Action>,
}

impl Rule {
    /// The edits among which any rule finds its own.
    pub(super) fn choice_for_all() -> Choice {
        Choice { wants_outlines: true, takes_untagged: true, ..Choice::default() }
    }

    /// Those among which this one does.
    pub(super) fn choice(&self) -> Choice {
        Choice { filter: self.filter.clone(), takes_untagged: !self.ids.is_empty(), ..Self::choice_for_all() }
    }

    /// An object without tags counts only if it is named.
    pub(super) fn takes(&self, edit: &Edit) -> bool {
        let is_wanted = match self.ids.is_empty() {
            true => edit.states().any(EditState::has_tags),
            false => self.ids.contains(edit.after.object().id()),
        };
        let author = edit.author();
        let is_author =
            |user: &String| author.user == Some(user) || user.parse().is_ok_and(|uid| author.uid == Some(uid));
        is_wanted
            && (self.actions.is_empty() || self.actions.contains(&edit.action))
            && (self.users.is_empty() || self.users.iter().any(is_author))
            && !self.exclude_users.iter().any(is_author)
            && edit.states().any(|state| state.fits(self.filter.tags.as_ref(), self.filter.region.as_ref()))
    }
}
