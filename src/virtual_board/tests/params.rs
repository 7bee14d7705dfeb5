use std::time::Duration;

use mavlink::dialects::common::{self as mav, MavMessage, MavParamType};

use super::{Host, broken, healthy, only, pause, restart};
use crate::virtual_board::{Config, Defect, Quirk, VirtualBoard};

const SCRATCH: &str = "SDLOG_UTC_OFFSET";

fn set(name: &str, bits: u32) -> MavMessage {
    MavMessage::PARAM_SET(mav::PARAM_SET_DATA {
        target_system: 1,
        target_component: 1,
        param_id: name.into(),
        param_value: f32::from_bits(bits),
        param_type: MavParamType::MAV_PARAM_TYPE_INT32,
    })
}

fn read(name: &str) -> MavMessage {
    let request = mav::PARAM_REQUEST_READ_DATA {
        target_system: 1,
        target_component: 1,
        param_id: name.into(),
        param_index: -1,
    };
    MavMessage::PARAM_REQUEST_READ(request)
}

async fn list(board: &VirtualBoard, target_component: u8) -> Vec<mav::PARAM_VALUE_DATA> {
    let mut host = Host::usb(board);
    let request = mav::PARAM_REQUEST_LIST_DATA { target_system: 1, target_component };
    host.send(MavMessage::PARAM_REQUEST_LIST(request)).await;
    only!(PARAM_VALUE, host.listen(1.0).await)
}

#[tokio::test(start_paused = true)]
async fn the_list_is_the_hash_and_then_the_used_parameters() {
    let board = healthy(&[Quirk::DronecanNode]);
    let values = list(&board, 1).await;
    assert_eq!((values[0].param_id.to_str(), values[0].param_index), (Ok("_HASH_CHECK"), u16::MAX));
    let count = values[0].param_count;
    assert!(count > 200 && values[1..].iter().map(|value| value.param_index).eq(0..count));
    let unused = only!(PARAM_VALUE, Host::usb(&board).ask(read("VT_TYPE")).await);
    assert_eq!(unused[0].param_index, u16::MAX);

    assert_eq!(list(&board, 0).await.len(), values.len() + 19);
    board.inject(Defect::ParamListShort);
    assert_eq!(list(&board, 1).await.len(), values.len() - 1);
}

#[tokio::test(start_paused = true)]
async fn a_set_is_echoed_twice_and_saved_only_after_a_while() {
    let board = healthy(&[]);
    let echoes = only!(PARAM_VALUE, Host::usb(&board).ask(set(SCRATCH, u32::MAX)).await);
    assert_eq!(echoes.iter().map(|it| it.param_value.to_bits()).collect::<Vec<_>>(), [u32::MAX; 2]);
    assert_eq!(restart(&board).await.params[SCRATCH], 0);

    Host::usb(&board).ask(set(SCRATCH, 5)).await;
    pause(0.5).await;
    assert_eq!(board.state().saved_params[SCRATCH], 5);
    assert_eq!(restart(&board).await.params[SCRATCH], 5);
    board.inject(Defect::ParamsForgotten);
    assert_eq!(restart(&board).await.params[SCRATCH], 0);
}

#[tokio::test(start_paused = true)]
async fn an_ignored_set_is_still_echoed() {
    let board = broken(&[Defect::ParamSetIgnored]);
    let echoes = only!(PARAM_VALUE, Host::usb(&board).ask(set(SCRATCH, 5)).await);
    assert_eq!((echoes[0].param_value.to_bits(), board.state().params[SCRATCH]), (5, 0));
}

#[tokio::test(start_paused = true)]
async fn requests_are_ignored_until_the_start_script_ends() {
    let board = VirtualBoard::start(Config { uptime: Duration::ZERO, ..Config::default() });
    let mut host = Host::usb(&board);
    host.send(read(SCRATCH)).await;
    assert!(only!(PARAM_VALUE, host.listen(2.0).await).is_empty());
    assert_eq!(only!(PARAM_VALUE, host.ask(read(SCRATCH)).await).len(), 1);
}

#[tokio::test(start_paused = true)]
async fn a_release_has_no_param_error_and_one_column_less() {
    for (quirks, errors, row) in [(&[][..], 1, "x +   SYS_"), (&[Quirk::OldRelease], 0, "x + SYS_")]
    {
        let board = healthy(quirks);
        let mut host = Host::usb(&board);
        assert_eq!(only!(PARAM_ERROR, host.ask(set("MC_ROLL_P", 1)).await).len(), errors);
        assert!(host.nsh("param show SYS_AUTOSTART").await.contains(row));
    }
}

#[tokio::test(start_paused = true)]
async fn a_boot_in_sih_costs_settings_that_only_a_full_copy_brings_back() {
    let board = healthy(&[]);
    let before = board.state().params;
    Host::usb(&board).nsh("param save /fs/microsd/copy").await;
    board.set_param("SYS_AUTOSTART", 1100);
    assert!(restart(&board).await.hil);
    board.set_param("SYS_AUTOSTART", 4001);
    board.set_param("SYS_HITL", 0);

    let after = restart(&board).await.params;
    let changed: Vec<_> = before.keys().filter(|name| before[*name] != after[*name]).collect();
    assert_eq!(
        changed,
        ["CAL_ACC1_ID", "CAL_GYRO1_ID", "CBRK_SUPPLY_CHK", "GPS_1_CONFIG", "UAVCAN_ENABLE"]
    );
    Host::usb(&board).nsh("param load /fs/microsd/copy; param save").await;
    assert_eq!(restart(&board).await.params, before);
}
