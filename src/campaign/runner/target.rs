//! Where a campaign flies.

use std::fmt::{self, Display};
use std::num::NonZeroUsize;

use crate::campaign::hitl::Hitl;
use crate::campaign::sitl::Sitl;
use crate::campaign::{CampaignPlan, SimMode};
use crate::link::Transport;
use crate::text::InputError;

#[derive(Debug)]
pub enum Autopilot {
    Sitl(Sitl),
    Hitl(Box<Hitl>),
}

impl Autopilot {
    pub fn sim_mode(&self) -> SimMode {
        match self {
            Self::Sitl(_) => SimMode::Sitl,
            Self::Hitl(_) => SimMode::Hitl,
        }
    }

    pub fn is_virtual(&self) -> bool {
        let is_sim =
            |hitl: &Hitl| matches!(hitl.setup.connection.endpoint.transport, Transport::Sim { .. });
        matches!(self, Self::Hitl(hitl) if is_sim(hitl))
    }

    pub fn build_digest(&self) -> Option<String> {
        match self {
            Self::Sitl(sitl) => Some(sitl.build.digest.clone()),
            Self::Hitl(_) => None,
        }
    }

    /// Simulators can be started as often as needed, but there is only one of a board.
    pub fn admit(&self, plan: &CampaignPlan, jobs: NonZeroUsize) -> Result<(), InputError> {
        if self.sim_mode() == SimMode::Sitl || self.is_virtual() {
            return Ok(());
        }
        let remedy = match plan.rounds.iter().find(|round| round.flights.len() > 1) {
            Some(round) => format!("round {} has more, so add --vehicles 1", round.number),
            None if jobs.get() > 1 => "leave out --jobs".to_owned(),
            None => return Ok(()),
        };
        Err(InputError::new(format_args!("a board flies one case at a time; {remedy}")))
    }
}

impl Display for Autopilot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sitl(sitl) => sitl.build.folder.display().fmt(f),
            Self::Hitl(hitl) => hitl.setup.connection.endpoint.fmt(f),
        }
    }
}
