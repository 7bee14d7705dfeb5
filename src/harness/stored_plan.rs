//! What must come before a test overwrites the user's mission or geofence.

use super::{Bench, OrFail, Stop};
use crate::board::Journal;
use crate::board::restore::put_plan;
use crate::model::BenchError;
use crate::protocol::mission::{self, Item, Kind, UploadError, plan_file};

impl Bench {
    pub async fn stored_mission(&self) -> Result<Vec<Item>, BenchError> {
        let on_progress = |done, total| self.advance("saving the stored mission", done, total);
        mission::download(self.link(), &on_progress).await
    }

    /// Saves the stored mission and fence in the test's folder and in the journal, and proves
    /// that the board takes them back. Skips if it does not, and they stay as they are.
    pub async fn back_up_plan(
        &self,
        check: &str,
        mission: &[Item],
        fence: &[Item],
    ) -> Result<(), Stop> {
        if !mission.is_empty() || !fence.is_empty() {
            self.save(plan_file::NAME, &plan_file::render(mission, fence))?;
        }
        if let Some((seq, item)) = (0..).zip(mission).find(|(_, it)| it.hides_its_parameters()) {
            let command = item.command;
            let cause =
                format!("PX4 does not show the parameters of item {seq} (command {command})");
            return Err(irreplaceable(Kind::Mission, &cause));
        }
        self.prove_return(check, Kind::Mission, mission).await?;
        if !fence.is_empty() {
            self.prove_return(check, Kind::Fence, fence).await?;
        }
        Ok(())
    }

    /// Uploads the items over themselves. PX4 keeps the old ones until it has taken the last
    /// (`src/modules/mavlink/mavlink_mission.cpp`), so a refusal costs nothing.
    async fn prove_return(&self, check: &str, kind: Kind, items: &[Item]) -> Result<(), Stop> {
        let store = |journal: &mut Journal, items| match kind {
            Kind::Mission => journal.mission = items,
            Kind::Fence => journal.fence = items,
        };
        self.board.write_journal(|it| store(it, Some(items.to_vec()))).await.or_fail("journal")?;
        if items.is_empty() {
            return Ok(());
        }
        let on_progress =
            |done, total| self.advance(format_args!("trying the {kind}"), done, total);
        let uploaded = put_plan(self.link(), kind, items, &on_progress).await;
        let read = kind.download(self.link(), &on_progress).await.or_fail(check)?;
        if let Some(difference) = mission::difference(items, &read) {
            uploaded.or_fail(check)?;
            return Err(Stop::fail(
                check,
                format_args!("the {kind} reads back wrong: {difference}"),
            ));
        }
        let Err(error) = uploaded else { return Ok(()) };
        self.board.amend_journal(|it| store(it, None)).or_fail("journal")?;
        match error {
            UploadError::Error(error) => Err(error).or_fail(check),
            refusal => Err(irreplaceable(kind, &refusal.to_string())),
        }
    }
}

fn irreplaceable(kind: Kind, cause: &str) -> Stop {
    Stop::Skip(format!(
        "the stored {kind} could not be put back afterwards, since {cause}; \
         it is untouched, and the test runs once it is cleared"
    ))
}
