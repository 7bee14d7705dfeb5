//! The mission protocol (`src/modules/mavlink/mavlink_mission.cpp`).

use std::time::Duration;

use mavlink::dialects::common::{self as mav, MavMessage, MavMissionResult, MavMissionType};

use super::Tx;
use crate::virtual_board::firmware::System;
use crate::virtual_board::firmware::commander::{Mode, Progress};
use crate::virtual_board::firmware::dataman::{self, Item, StoredItems};
use crate::virtual_board::wire::Address;
use crate::virtual_board::{Defect, Port};

/// Mission messages may also be addressed to this component.
pub const PLANNER_COMPONENT: u8 = 190;
const RETRY: Duration = Duration::from_millis(250);
const TIMEOUT: Duration = Duration::from_secs(5);
const STATUS_INTERVAL: Duration = Duration::from_secs(1);
const REACHED_REPEATS: u8 = 10;

const ACCEPTED: MavMissionResult = MavMissionResult::MAV_MISSION_ACCEPTED;
const ERROR: MavMissionResult = MavMissionResult::MAV_MISSION_ERROR;

enum Transfer {
    Idle,
    Download { next: u16 },
    Upload { count: u16, items: Vec<Item> },
}

pub struct Missions {
    port: Port,
    transfer: Transfer,
    partner: Address,
    kind: MavMissionType,
    heard_at: Duration,
    sent_at: Duration,
    /// The last item of the last upload, and the plan's id: that item is acknowledged again.
    completed: Option<(u16, u32)>,
    /// Releases ask with MISSION_REQUEST until they have seen an integer item.
    int_mode: bool,
    reported: Progress,
    repeats_left: u8,
    status_due: Duration,
}

impl Missions {
    pub fn new(port: Port, system: &System) -> Self {
        Self {
            port,
            transfer: Transfer::Idle,
            partner: Address::default(),
            kind: MavMissionType::MAV_MISSION_TYPE_MISSION,
            heard_at: Duration::ZERO,
            sent_at: Duration::ZERO,
            completed: None,
            int_mode: system.is_main(),
            reported: system.vehicle.progress,
            repeats_left: 0,
            status_due: Duration::ZERO,
        }
    }

    pub fn receive(
        &mut self,
        message: &MavMessage,
        from: Address,
        tx: &mut Tx,
        system: &mut System,
    ) {
        let is_partner = from == self.partner;
        match message {
            MavMessage::MISSION_REQUEST_LIST(list) => {
                self.on_list(list.mission_type, from, tx, system);
            }
            MavMessage::MISSION_COUNT(count) => self.on_count(count, from, tx, system),
            MavMessage::MISSION_CLEAR_ALL(clear) => {
                self.on_clear(clear.mission_type, from, tx, system);
            }
            MavMessage::MISSION_REQUEST_INT(item) if is_partner => {
                self.on_request(item.seq, tx, system);
            }
            MavMessage::MISSION_ITEM_INT(item) if is_partner => self.on_item(item, tx, system),
            MavMessage::MISSION_ACK(ack) if is_partner => {
                let cancels = ack.mavtype == MavMissionResult::MAV_MISSION_OPERATION_CANCELLED;
                match self.transfer {
                    Transfer::Download { .. } if ack.mission_type == self.kind => self.end(system),
                    Transfer::Upload { .. } if cancels => self.end(system),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    pub fn step(&mut self, tx: &mut Tx, system: &mut System) {
        self.report_progress(tx, system);
        match self.transfer {
            Transfer::Idle => {}
            _ if system.uptime > self.heard_at + TIMEOUT => {
                system.warn("mavlink", "Mission sync timeout\t");
                self.end(system);
            }
            _ if system.uptime < self.sent_at + RETRY => {}
            Transfer::Upload { .. } => self.request_next(tx, system),
            Transfer::Download { next: 0 } if system.is_main() => {
                self.send_count(tx, system);
            }
            Transfer::Download { .. } => {}
        }
    }

    fn on_list(&mut self, kind: MavMissionType, from: Address, tx: &mut Tx, system: &mut System) {
        let is_free = match self.transfer {
            Transfer::Idle => true,
            Transfer::Download { next } => {
                usize::from(next) == system.dataman.plan(self.kind).items.len()
                    || (from, kind) == (self.partner, self.kind)
            }
            Transfer::Upload { .. } => false,
        };
        if !is_free {
            return system.inform("mavlink", "Mission download request ignored, already active\t");
        }
        (self.partner, self.kind, self.heard_at) = (from, kind, system.uptime);
        (self.transfer, self.completed) = (Transfer::Download { next: 0 }, None);
        self.send_count(tx, system);
    }

    /// Only the next item or the last one again may be asked for.
    fn on_request(&mut self, seq: u16, tx: &mut Tx, system: &mut System) {
        let Transfer::Download { next } = &mut self.transfer else { return };
        let in_order = next.checked_sub(seq).is_some_and(|behind| behind <= 1);
        let item = system.dataman.plan(self.kind).items.get(usize::from(seq));
        let Some(mut item) = item.filter(|_| in_order).cloned().map(dataman::shown) else {
            system.warn("mavlink", "WPM: REJ. CMD: Req. WP was unexpected\t");
            return self.finish(ERROR, tx, system);
        };
        *next = seq + 1;
        (self.heard_at, self.int_mode) = (system.uptime, true);
        (item.target_system, item.target_component) = (self.partner.system, self.partner.component);
        (item.seq, item.current) = (seq, (seq == system.vehicle.progress.current).into());
        match seq {
            137 if system.has(Defect::MissionCorrupt) => item.x ^= 0x1000,
            7 if system.has(Defect::MissionParamCorrupt) => item.param2 += 8.0,
            _ => {}
        }
        tx.send(&MavMessage::MISSION_ITEM_INT(item));
    }

    fn on_count(
        &mut self,
        count: &mav::MISSION_COUNT_DATA,
        from: Address,
        tx: &mut Tx,
        system: &mut System,
    ) {
        let elsewhere = |(port, heard_at)| port != self.port && system.uptime < heard_at + TIMEOUT;
        let is_free = match &self.transfer {
            Transfer::Idle => !system.dataman.upload.is_some_and(elsewhere),
            Transfer::Upload { items, .. } => from == self.partner && items.is_empty(),
            Transfer::Download { .. } => false,
        };
        if !is_free {
            return tx.send(&self.ack(from, ERROR, 0));
        }
        (self.partner, self.kind, self.completed) = (from, count.mission_type, None);
        if count.count > system.config.mission_limit {
            self.finish(MavMissionResult::MAV_MISSION_NO_SPACE, tx, system);
        } else if count.count == 0 {
            store(self.kind, StoredItems::default(), system);
            self.finish(ACCEPTED, tx, system);
        } else {
            self.transfer = Transfer::Upload { count: count.count, items: Vec::new() };
            self.hear_uploader(system);
            self.request_next(tx, system);
        }
    }

    fn on_item(&mut self, item: &Item, tx: &mut Tx, system: &mut System) {
        self.int_mode = true;
        let is_expected = item.mission_type == self.kind;
        let (Transfer::Upload { count, items }, true) = (&mut self.transfer, is_expected) else {
            let repeated = self.completed.filter(|(last, _)| is_expected && *last == item.seq);
            let (result, id) = repeated.map_or((ERROR, 0), |(_, id)| (ACCEPTED, id));
            return tx.send(&self.ack(self.partner, result, id));
        };
        if usize::from(item.seq) != items.len() {
            return self.hear_uploader(system);
        }
        let can_write = system.card.works().is_ok() || system.params.int("SYS_DM_BACKEND") == 1;
        match dataman::stored(item.clone(), system.is_main()) {
            Ok(item) if can_write => items.push(item),
            Ok(_) => {
                system.warn("mavlink", "Unable to write on micro SD\t");
                return self.finish(ERROR, tx, system);
            }
            Err(refusal) => return self.finish(refusal, tx, system),
        }
        if items.len() == usize::from(*count) {
            let plan = StoredItems::new(std::mem::take(items));
            self.completed = Some((item.seq, plan.id));
            store(self.kind, plan, system);
            self.finish(ACCEPTED, tx, system);
        } else if system.has(Defect::MissionEarlyAck) && items.len() == usize::from(*count / 2) {
            self.finish(ACCEPTED, tx, system);
        } else {
            self.hear_uploader(system);
            self.request_next(tx, system);
        }
    }

    /// While a transfer is open, even a download that only lacks its ack, there is no reply.
    fn on_clear(&mut self, kind: MavMissionType, from: Address, tx: &mut Tx, system: &mut System) {
        if !matches!(self.transfer, Transfer::Idle) {
            return system.warn("mavlink", "WPM: IGN CLEAR CMD: Busy\t");
        }
        self.kind = kind;
        store(kind, StoredItems::default(), system);
        if kind == MavMissionType::MAV_MISSION_TYPE_ALL {
            (system.dataman.fence, system.dataman.rally) = Default::default();
        }
        tx.send(&self.ack(from, ACCEPTED, 0));
    }

    fn hear_uploader(&mut self, system: &mut System) {
        self.heard_at = system.uptime;
        system.dataman.upload = Some((self.port, system.uptime));
    }

    fn end(&mut self, system: &mut System) {
        self.transfer = Transfer::Idle;
        system.dataman.upload.take_if(|(port, _)| *port == self.port);
    }

    fn finish(&mut self, result: MavMissionResult, tx: &mut Tx, system: &mut System) {
        self.end(system);
        tx.send(&self.ack(self.partner, result, self.completed.map_or(0, |(_, id)| id)));
    }

    fn ack(&self, to: Address, result: MavMissionResult, opaque_id: u32) -> MavMessage {
        MavMessage::MISSION_ACK(mav::MISSION_ACK_DATA {
            target_system: to.system,
            target_component: to.component,
            mavtype: result,
            mission_type: self.kind,
            opaque_id,
        })
    }

    fn send_count(&mut self, tx: &mut Tx, system: &mut System) {
        self.sent_at = system.uptime;
        let plan = system.dataman.plan(self.kind);
        tx.send(&MavMessage::MISSION_COUNT(mav::MISSION_COUNT_DATA {
            target_system: self.partner.system,
            target_component: self.partner.component,
            count: plan.items.len() as u16,
            mission_type: self.kind,
            opaque_id: plan.id,
        }));
    }

    #[expect(deprecated, reason = "releases still send MISSION_REQUEST")]
    fn request_next(&mut self, tx: &mut Tx, system: &System) {
        let Transfer::Upload { items, .. } = &self.transfer else { return };
        self.sent_at = system.uptime;
        let Address { system: target_system, component: target_component } = self.partner;
        let seq = items.len() as u16;
        let mission_type = self.kind;
        tx.send(&if self.int_mode {
            let request = mav::MISSION_REQUEST_INT_DATA {
                seq,
                target_system,
                target_component,
                mission_type,
            };
            MavMessage::MISSION_REQUEST_INT(request)
        } else {
            let request =
                mav::MISSION_REQUEST_DATA { seq, target_system, target_component, mission_type };
            MavMessage::MISSION_REQUEST(request)
        });
    }

    /// Sends the current item, and repeats the last one reached, at each change and each second.
    fn report_progress(&mut self, tx: &mut Tx, system: &System) {
        let progress = system.vehicle.progress;
        if progress == self.reported && system.uptime < self.status_due {
            return;
        }
        if progress.reached != self.reported.reached {
            self.repeats_left = 1 + REACHED_REPEATS;
        }
        (self.reported, self.status_due) = (progress, system.uptime + STATUS_INTERVAL);
        tx.send(&mission_current(system));
        if let Some(seq) = progress.reached.filter(|_| self.repeats_left > 0) {
            self.repeats_left -= 1;
            tx.send(&MavMessage::MISSION_ITEM_REACHED(mav::MISSION_ITEM_REACHED_DATA { seq }));
        }
    }
}

fn store(kind: MavMissionType, plan: StoredItems, system: &mut System) {
    match kind {
        MavMissionType::MAV_MISSION_TYPE_MISSION | MavMissionType::MAV_MISSION_TYPE_ALL => {
            system.activate(plan);
        }
        _ => *system.dataman.plan(kind) = plan,
    }
}

fn mission_current(system: &System) -> MavMessage {
    let vehicle = &system.vehicle;
    let stored = &system.dataman;
    let in_mission = vehicle.mode == Mode::Mission;
    let total = stored.mission.items.len() as u16;
    MavMessage::MISSION_CURRENT(mav::MISSION_CURRENT_DATA {
        seq: vehicle.progress.current,
        total: if total == 0 { u16::MAX } else { total },
        mission_state: match vehicle.progress {
            _ if total == 0 => mav::MissionState::MISSION_STATE_NO_MISSION,
            Progress { finished: true, .. } => mav::MissionState::MISSION_STATE_COMPLETE,
            _ if in_mission && vehicle.is_armed() => mav::MissionState::MISSION_STATE_ACTIVE,
            Progress { reached: Some(_), .. } => mav::MissionState::MISSION_STATE_PAUSED,
            _ => mav::MissionState::MISSION_STATE_NOT_STARTED,
        },
        mission_mode: if in_mission { 1 } else { 2 },
        mission_id: stored.mission.id,
        fence_id: stored.fence.id,
        rally_points_id: stored.rally.id,
    })
}
