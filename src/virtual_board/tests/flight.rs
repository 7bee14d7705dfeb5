use mavlink::dialects::common::{self as mav, MavCmd, MavResult};

use super::{Host, broken, only, pause, restart, waypoint};
use crate::virtual_board::wire::Frame;
use crate::virtual_board::{Defect, VirtualBoard};

const ARM: MavCmd = MavCmd::MAV_CMD_COMPONENT_ARM_DISARM;
const REFUSED: Option<MavResult> = Some(MavResult::MAV_RESULT_TEMPORARILY_REJECTED);

/// A board in simulation, in mission mode: a takeoff, three waypoints and RTL.
async fn ready(defects: &[Defect]) -> (VirtualBoard, Host) {
    let board = broken(defects);
    let mut items: Vec<_> = (0..5).map(waypoint).collect();
    items[0].command = MavCmd::MAV_CMD_NAV_TAKEOFF;
    items[4].command = MavCmd::MAV_CMD_NAV_RETURN_TO_LAUNCH;
    items[4].frame = mav::MavFrame::MAV_FRAME_MISSION;
    board.set_mission(items);
    board.set_param("SYS_AUTOSTART", 1100);
    restart(&board).await;
    let mut host = Host::usb(&board);
    host.command(MavCmd::MAV_CMD_DO_SET_MODE, [1.0, 4.0, 4.0]).await.unwrap();
    (board, host)
}

async fn fly(host: &mut Host) -> Vec<Frame> {
    assert_eq!(host.command(ARM, [1.0, 0.0, 0.0]).await, Some(MavResult::MAV_RESULT_ACCEPTED));
    host.listen(13.0).await
}

fn changes<T: PartialEq>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut values: Vec<_> = values.collect();
    values.dedup();
    values
}

fn reached(frames: &[Frame]) -> Vec<u16> {
    changes(only!(MISSION_ITEM_REACHED, frames).iter().map(|it| it.seq))
}

fn ends_at_home(frames: &[Frame]) -> bool {
    (only!(GLOBAL_POSITION_INT, frames).last().unwrap().lat - waypoint(0).x).abs() < 100
}

#[tokio::test(start_paused = true)]
async fn a_flight_shows_every_state_but_never_reports_the_item_before_rtl() {
    let (board, mut host) = ready(&[]).await;
    let frames = fly(&mut host).await;
    assert_eq!(reached(&frames), [0, 1, 2, 4]);
    let landed = only!(EXTENDED_SYS_STATE, frames);
    assert_eq!(changes(landed.iter().map(|it| it.landed_state as u8)), [1, 3, 2, 4, 1]);
    let beats = only!(HEARTBEAT, frames);
    assert_eq!(changes(beats.iter().map(|it| it.custom_mode >> 24)), [4, 5, 3]);
    let track = only!(GLOBAL_POSITION_INT, frames);
    assert!((0..4).all(|seq| track.iter().any(|it| (it.lat - waypoint(seq).x).abs() < 100)));
    assert!(ends_at_home(&frames));

    let state = board.state();
    assert_eq!((state.armed, state.times_armed, state.params["COM_FLIGHT_UUID"]), (false, 1, 1));
    assert_eq!(state.files, ["/fs/microsd/log/sess001/log100.ulg"]);
}

#[tokio::test(start_paused = true)]
async fn a_finished_mission_cannot_be_flown_again_even_when_stored_anew() {
    let (board, mut host) = ready(&[]).await;
    fly(&mut host).await;
    board.set_mission(board.state().mission);
    host.nsh("commander mode auto:mission").await;
    assert_eq!(host.command(ARM, [1.0, 0.0, 0.0]).await, REFUSED);
}

#[tokio::test(start_paused = true)]
async fn only_force_disarms_in_the_air() {
    let (board, mut host) = ready(&[]).await;
    host.nsh("commander arm").await;
    pause(2.0).await;
    assert_eq!(host.command(ARM, [0.0; 3]).await, REFUSED);
    host.command(ARM, [0.0, 21_196.0, 0.0]).await;
    assert!(!board.state().armed);
}

#[tokio::test(start_paused = true)]
async fn the_reason_for_a_refusal_waits_for_a_ground_station() {
    let (_board, mut host) = ready(&[Defect::ArmingRefused]).await;
    assert_eq!(host.command(ARM, [1.0, 0.0, 0.0]).await, REFUSED);
    assert!(only!(STATUSTEXT, host.listen(1.0).await).is_empty());
    host.heartbeat().await;
    let texts = only!(STATUSTEXT, host.listen(0.1).await);
    assert_eq!(texts[0].text.to_str(), Ok("Preflight Fail: High Accelerometer Bias"));
}

#[tokio::test(start_paused = true)]
async fn bad_flights_end_disarmed_like_good_ones() {
    let flights = [
        (Defect::FlightCrashes, &[0, 1][..], false, false),
        (Defect::FlightFailsafe, &[0, 1], true, true),
        (Defect::FlightSkipsWaypoint, &[0, 1, 4], true, false),
    ];
    for (defect, items, at_home, failsafe) in flights {
        let (board, mut host) = ready(&[defect]).await;
        let frames = fly(&mut host).await;
        let beats = only!(HEARTBEAT, frames);
        let critical = beats.iter().any(|it| it.system_status == mav::MavState::MAV_STATE_CRITICAL);
        assert_eq!(
            (&*reached(&frames), ends_at_home(&frames), critical),
            (items, at_home, failsafe)
        );
        assert!(!board.state().armed, "{defect}");
    }
}

#[tokio::test(start_paused = true)]
async fn each_proof_of_simulation_can_fail_alone() {
    let proofs = async |defects: &[Defect]| {
        let (board, mut host) = ready(defects).await;
        assert_eq!(
            host.nsh("simulator_sih status; pwm_out_sim status; echo $?").await.lines().last(),
            Some("0")
        );
        let pwm_out = host.nsh("pwm_out status").await.contains("not running");
        let px4io = host.nsh("px4io status").await.contains("Not Supported");
        [board.state().hil, pwm_out, px4io]
    };
    assert_eq!(proofs(&[]).await, [true; 3]);
    assert_eq!(proofs(&[Defect::OutputsLive]).await, [false, true, true]);
    assert_eq!(proofs(&[Defect::PwmOutLive]).await, [true, false, true]);
    assert_eq!(proofs(&[Defect::Px4ioLive]).await, [true, true, false]);
}
