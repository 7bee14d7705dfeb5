//! Tells the parameters that someone else has changed from those that we, a boot or the board did.

use super::AIRFRAME;
use super::tuning::{is_flight_counter, is_self_tuned, is_tuned_at_rest};
use crate::board::{Journal, ParamScope, ParamUndo};
use crate::protocol::params::{Params, Value};

/// The start of each name that PX4's simulated airframes give a value of their own
/// (`ROMFS/px4fmu_common/init.d/airframes/*.hil`).
const SET_FOR_SIMULATION: [&str; 6] =
    ["SIH_", "HIL_ACT_", "RWTO_TKOFF", "CBRK_SUPPLY_CHK", "SYS_HITL", "SYS_MC_EST_GROUP"];

/// The parameters as they are now.
pub(super) struct Present {
    pub values: Params,
    /// Those that are off their defaults, if the shell would say.
    pub stored: Option<Vec<String>>,
}

/// What has changed that we did not change.
pub(super) fn drift(journal: &Journal, undo: &ParamUndo, now: &Present) -> Vec<String> {
    let last_seen = match &undo.scope {
        ParamScope::Named { .. } => Some(&undo.before),
        // An older fmubench did not note its own changes, so nothing tells them from another's.
        ParamScope::All { as_left: None, .. } if journal.written.is_empty() => return Vec::new(),
        ParamScope::All { as_left, .. } => as_left.as_ref(),
    };
    let check = DriftCheck { journal, undo, last_seen, now };
    let foreign = now.values.iter().filter(|&(name, &is)| !check.explains(name, is));
    foreign.map(|(name, is)| format!("{name} has since been set to {is}")).collect()
}

struct DriftCheck<'a> {
    journal: &'a Journal,
    undo: &'a ParamUndo,
    /// `None` if the run was cut off before it had read its own changes back.
    last_seen: Option<&'a Params>,
    now: &'a Present,
}

impl DriftCheck<'_> {
    fn explains(&self, name: &str, is: Value) -> bool {
        if is_flight_counter(name) || self.is_ours(name, is) {
            return true;
        }
        match &self.undo.scope {
            ParamScope::Named { names, .. } => {
                names.iter().any(|named| named == name)
                    || !self.undo.before.contains_key(name)
                    || is_self_tuned(name, &self.undo.before)
            }
            ParamScope::All { .. } => {
                self.is_newly_listed(name)
                    || self.is_new_default(name)
                    || self.is_set_for_simulation(name, is)
                    || self.is_tuned(name)
            }
        }
    }

    /// We found it so, left it so or set it so.
    fn is_ours(&self, name: &str, is: Value) -> bool {
        let known = [&self.undo.before, &self.journal.written].into_iter().chain(self.last_seen);
        known.into_iter().any(|values| values.get(name) == Some(&is))
    }

    /// A module has begun to use it. Had it been stored, the journal would have had it.
    fn is_newly_listed(&self, name: &str) -> bool {
        let was_seen = self.undo.before.contains_key(name)
            || self.last_seen.is_some_and(|seen| seen.contains_key(name));
        let is_newly_stored = self.journal.stored.is_some() && self.is_stored(name) == Some(true);
        !was_seen && !is_newly_stored
    }

    /// Each airframe has its own defaults, and a value that equals one is not saved
    /// (`src/lib/parameters/parameters.cpp`).
    fn is_new_default(&self, name: &str) -> bool {
        let is_in = |names: &[String]| names.iter().any(|other| other == name);
        let may_have_moved = self.journal.restoring
            || match self.last_seen {
                Some(seen) => AIRFRAME.iter().any(|it| seen.get(*it) != self.now.values.get(*it)),
                // A stored value outlasts the change, unless we dropped it.
                None => {
                    !self.journal.stored.as_deref().is_some_and(is_in)
                        || is_in(&self.journal.set_aside)
                }
            };
        may_have_moved && self.is_stored(name) == Some(false)
    }

    /// A boot into simulation also switches real devices off, and a vendor's scripts may add to
    /// those (`ROMFS/px4fmu_common/init.d/rcS`).
    fn is_set_for_simulation(&self, name: &str, is: Value) -> bool {
        let was_seen = self.last_seen.is_some_and(|seen| seen.contains_key(name));
        let is_switched_off = is == Value::Int(0) && !name.starts_with("CAL_");
        self.is_simulating()
            && !was_seen
            && (is_switched_off || SET_FOR_SIMULATION.iter().any(|start| name.starts_with(start)))
    }

    /// With its real sensors, the board may have been calibrated afresh.
    fn is_tuned(&self, name: &str) -> bool {
        // A calibration slot that was set aside is free for a simulated sensor to take.
        let slot_was_freed = |slot| self.journal.set_aside.contains(&format!("{slot}_ID"));
        let is_in_freed_slot = self.last_seen.is_none()
            && name.starts_with("CAL_")
            && name.rsplit_once('_').is_some_and(|(slot, _)| slot_was_freed(slot));
        let mut earlier = std::iter::once(&self.undo.before).chain(self.last_seen);
        let is_tunable = is_in_freed_slot || earlier.any(|then| is_self_tuned(name, then));
        is_tunable
            && (self.is_simulating()
                || !name.starts_with("CAL_")
                || self.journal.restoring && is_tuned_at_rest(name))
    }

    fn is_simulating(&self) -> bool {
        self.now.values.get("SYS_HITL").is_some_and(|hitl| hitl.as_f64() > 0.0)
    }

    fn is_stored(&self, name: &str) -> Option<bool> {
        Some(self.now.stored.as_ref()?.iter().any(|stored| stored == name))
    }
}
