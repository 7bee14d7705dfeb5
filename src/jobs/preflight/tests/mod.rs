//! The gate against the virtual board.

mod fixture;

use std::fs;
use std::time::Duration;

use serde_json::json;
use tokio::time::{Instant, sleep};

use self::fixture::Fixture;
use super::*;
use crate::engine::{Command, Engine};
use crate::firmware::sample::{self, HASH};
use crate::jobs::flash::search::BoardState;
use crate::jobs::flash::source::infer_target;
use crate::link::DialError;
use crate::virtual_board::{Config, Defect, Port, Quirk, VirtualBoard};

fn interrupt_half_way(line: &str, engine: &Engine) {
    if line.ends_with("programming: 50%") {
        engine.commands.send(Command::CancelRun);
    }
}

#[tokio::test(start_paused = true)]
async fn a_file_is_flashed_and_recorded() {
    let fixture = Fixture::new(&[]);
    let ending = fixture.run(fixture.flashing(&json!({}))).await;
    let passed = ending.printed.lines().filter_map(|line| line.strip_prefix("[PASS] firmware_"));
    let checks: Vec<_> = passed.filter_map(|line| line.split(':').next()).collect();
    assert_eq!(checks, ["file", "board_id", "flash", "identity"]);
    let firmware = ending.flashed();
    assert_eq!(
        firmware.source,
        format!("flashed local file {}", fixture.file(&json!({})).display())
    );
    assert_eq!(firmware.image_sha256.unwrap().len(), 64);
}

#[tokio::test(start_paused = true)]
async fn firmware_must_be_named_and_be_the_one_expected() {
    let fixture = Fixture::new(&[]);
    fixture
        .run(Gate::Ask(FlashOptions::default()))
        .await
        .stopped(Exit::Setup, "--build, --release TAG");
    let expecting = Gate::Expect(HASH.parse().unwrap());
    fixture.run(expecting).await.stopped(Exit::Failed, "[FAIL] firmware_identity");
}

#[tokio::test(start_paused = true)]
async fn a_bad_file_is_refused_without_a_reboot() {
    let fixture = Fixture::new(&[]);
    fixture
        .run(fixture.flashing(&json!({"image": "!"})))
        .await
        .stopped(Exit::Setup, "[FAIL] firmware_file");
    let flash_options =
        FlashOptions { target: "px4_fmu-v6x".parse().ok(), ..FlashOptions::default() };
    let foreign =
        Gate::Flash(FirmwareSource::File(fixture.file(&json!({"board_id": 56}))), flash_options);
    fixture.run(foreign).await.stopped(Exit::Failed, "56 does not match px4_fmu-v6x (board_id 53)");
    assert_eq!(fixture.board.state().boots, 1);
}

#[tokio::test(start_paused = true)]
async fn after_the_bootloaders_refusal_the_old_firmware_runs_again() {
    let too_large = vec![0; 2_000_000];
    for (changes, refusal) in [
        (json!({"board_id": 56}), "[FAIL] firmware_board_id"),
        (json!({"image": sample::packed(&too_large), "image_size": 2_000_000}), "room for 1966080"),
    ] {
        let fixture = Fixture::new(&[]);
        fixture
            .run(fixture.flashing(&changes))
            .await
            .stopped(Exit::Failed, refusal)
            .has("running again");
        let state = fixture.board.state();
        assert_eq!((state.flash_erased, state.boots), (false, 2));
    }
}

#[tokio::test(start_paused = true)]
async fn an_armed_board_is_not_rebooted() {
    let fixture = Fixture::new(&[]);
    fixture.board.arm_by_rc();
    fixture.run(fixture.flashing(&json!({}))).await.stopped(Exit::Failed, "the board is armed");
    assert_eq!(fixture.board.state().boots, 1);
}

#[tokio::test(start_paused = true)]
async fn a_radio_does_not_strand_the_board_in_its_bootloader() {
    let mut fixture = Fixture::new(&[]);
    fixture.run(Gate::Any).await.settled();
    fixture.port = Port::Radio;
    fixture
        .run(fixture.flashing(&json!({})))
        .await
        .stopped(Exit::Setup, "use the board's USB port");
    assert_eq!(fixture.board.state().boots, 1);
}

#[tokio::test(start_paused = true)]
async fn each_defect_of_the_bootloader_fails_by_name() {
    for (defect, finding, boots) in [
        (Defect::BootloaderBadCrc, "[FAIL] firmware_flash: CRC mismatch", 1),
        (
            Defect::BootloaderStalls,
            "[FAIL] firmware_flash: programming stalled for 5.0s (65772 of",
            1,
        ),
        (Defect::BootsOldImage, "[FAIL] firmware_identity", 2),
    ] {
        let fixture = Fixture::new(&[defect]);
        fixture.run(fixture.flashing(&json!({}))).await.stopped(Exit::Failed, finding);
        assert_eq!(fixture.board.state().boots, boots, "{defect}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_does_not_start_an_image_that_failed_its_crc() {
    let fixture = Fixture::new(&[Defect::BootloaderBadCrc]);
    fixture.run(fixture.flashing(&json!({}))).await.has("CRC mismatch");
    fixture.run(fixture.flashing(&json!({"board_id": 56}))).await.has("no firmware started");
    assert_eq!(fixture.board.state().boots, 1);
}

#[tokio::test(start_paused = true)]
async fn an_interrupted_flash_is_finished_by_the_same_command() {
    let fixture = Fixture::new(&[]);
    let gate = fixture.flashing(&json!({}));
    let ending = fixture.run_watching(gate.clone(), interrupt_half_way).await;
    ending.stopped(Exit::Interrupted, "interrupted: the board waits in its bootloader; to finish");
    fixture.run(gate).await.has("the board is in its bootloader").flashed();
}

#[tokio::test(start_paused = true)]
async fn the_advice_names_the_bootloaders_port_if_that_has_another_name() {
    let mut fixture = Fixture::new(&[]);
    fixture.host.new_name = Some("COM4");
    let ending = fixture.run_watching(fixture.flashing(&json!({})), interrupt_half_way).await;
    ending.has("to finish, run the same command again with COM4 as the connection");
}

#[tokio::test(start_paused = true)]
async fn half_an_image_is_never_started_and_is_finished_on_any_bootloader() {
    let ardupilots = Quirk::ArdupilotBootloader;
    let unnamed = Quirk::BootloaderNamedAsFirmware;
    for quirks in [&[ardupilots][..], &[unnamed], &[ardupilots, unnamed]] {
        let fixture = Fixture::with_quirks(quirks);
        fixture
            .run_watching(fixture.flashing(&json!({})), interrupt_half_way)
            .await
            .has("interrupted");
        fixture.run(fixture.flashing(&json!({"board_id": 56}))).await.has("no firmware started");
        fixture.run(Gate::Any).await.stopped(Exit::Setup, "the board is in its bootloader");
        assert_eq!(fixture.board.state().boots, 1);
        fixture.run(fixture.flashing(&json!({"magic": "ARKFWv1"}))).await.flashed();
    }
}

#[tokio::test(start_paused = true)]
async fn a_board_with_ardupilot_is_named_and_is_flashed_without_a_replug() {
    let fixture = Fixture::new(&[Defect::RunsArdupilot]);
    fixture.run(Gate::Any).await.stopped(Exit::Setup, "the board runs ArduPilot; flash PX4");
    fixture.run(fixture.flashing(&json!({"board_id": 56}))).await.has("running again");
    assert!(!fixture.board.state().flash_erased);
    fixture.run(fixture.flashing(&json!({}))).await.has("runs ArduPilot").lacks("REPLUG").flashed();
}

#[tokio::test(start_paused = true)]
async fn the_menu_infers_the_target_from_ardupilot_and_leaves_it_running() {
    let mut fixture = Fixture::new(&[Defect::RunsArdupilot]);
    fixture.answers = vec!["q".into()];
    fixture
        .run(Gate::Ask(FlashOptions::default()))
        .await
        .has("build px4_fmu-v6x from")
        .has("ArduPilot, which cannot");
    assert_eq!(fixture.board.state().boots, 1);
}

#[tokio::test(start_paused = true)]
async fn ardupilot_is_rebooted_neither_over_a_radio_nor_when_armed() {
    let mut fixture = Fixture::new(&[Defect::RunsArdupilot]);
    fixture.port = Port::Radio;
    fixture
        .run(fixture.flashing(&json!({})))
        .await
        .stopped(Exit::Setup, "use the board's USB port");
    fixture.port = Port::Usb;
    fixture.board.arm_by_rc();
    fixture.run(fixture.flashing(&json!({}))).await.stopped(Exit::Failed, "the board is armed");
    assert!(fixture.board.state().armed);
}

#[tokio::test(start_paused = true)]
async fn a_px4_that_never_finishes_its_boot_is_flashed_without_a_replug() {
    let fixture = Fixture::of(Config { boot_time: Duration::from_hours(1), ..Config::default() });
    fixture
        .run(fixture.flashing(&json!({})))
        .await
        .has("regardless")
        .lacks("REPLUG")
        .has("CRC matches");
}

#[tokio::test(start_paused = true)]
async fn a_bootloaders_port_that_will_not_open_is_named_and_no_replug_is_asked_for() {
    for (error, words) in [(DialError::Forbidden, "permission denied"), (DialError::Busy, "busy")] {
        let mut fixture = Fixture::new(&[]);
        fixture.host.obstacle = Some((error, Duration::MAX));
        // First while the firmware runs, and then with the board in its bootloader.
        for _ in 0..2 {
            let ending = fixture.run(fixture.flashing(&json!({}))).await;
            ending.lacks("REPLUG").lacks("[FAIL]").stopped(Exit::Setup, words);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn modem_manager_is_waited_out() {
    let mut fixture = Fixture::new(&[]);
    fixture.host.obstacle = Some((DialError::Busy, Duration::from_secs(18)));
    fixture
        .run(fixture.flashing(&json!({})))
        .await
        .has("the port is busy")
        .lacks("REPLUG")
        .flashed();
}

#[tokio::test(start_paused = true)]
async fn a_port_that_is_not_there_yet_is_waited_for_until_the_connect_timeout() {
    for flashes in [false, true] {
        let fixture = Fixture::new(&[]);
        let gate = if flashes { fixture.flashing(&json!({})) } else { Gate::Any };
        fixture.board.power_off();
        let started = Instant::now();
        fixture.run(gate.clone()).await.lacks("REPLUG").stopped(Exit::Setup, "no such device");
        assert_eq!(started.elapsed().as_secs(), 20);
        let switch_on = async {
            sleep(Duration::from_secs(10)).await;
            fixture.board.power_on();
        };
        tokio::join!(fixture.run(gate), switch_on).0.lacks("REPLUG").settled();
    }
}

#[tokio::test(start_paused = true)]
async fn a_wedged_board_is_caught_when_it_is_replugged() {
    let silent = Fixture::new(&[Defect::ThirdBootHangs]);
    let stubborn = Fixture::new(&[Defect::RebootIgnored]);
    for _ in 0..2 {
        silent.board.reset();
        sleep(Duration::from_secs(10)).await;
    }
    for mut fixture in [silent, stubborn] {
        fixture.answers = vec![String::new()];
        let replug = |line: &str, _: &Engine| {
            if line.contains("REPLUG") {
                fixture.board.power_off();
                fixture.board.power_on();
            }
        };
        fixture
            .run_watching(fixture.flashing(&json!({})), replug)
            .await
            .has("REPLUG")
            .has("CRC matches");
    }
}

#[tokio::test(start_paused = true)]
async fn a_replug_that_never_comes_is_a_stall() {
    let fixture = Fixture::new(&[Defect::RebootIgnored]);
    let ending = fixture.run(fixture.flashing(&json!({}))).await;
    ending
        .stopped(Exit::Failed, "the reboot into the bootloader stalled")
        .has("nothing was erased");
}

#[tokio::test(start_paused = true)]
async fn the_menu_keeps_flashes_or_aborts_and_forgives_slips() {
    let mut fixture = Fixture::new(&[]);
    let ask = Gate::Ask(FlashOptions::default());
    fixture.answers = vec!["q".into()];
    fixture
        .run(ask.clone())
        .await
        .stopped(Exit::Setup, "[FAIL] firmware_gate: aborted by operator");
    fixture.answers = vec!["1".into()];
    let kept = fixture.run(ask.clone()).await.settled();
    assert_eq!(kept.source, "operator kept firmware already on the board");
    let dropped = format!("'{}' ", fixture.file(&json!({})).display());
    fixture.answers = ["7", "2", "typo.px4", "2", &dropped].map(String::from).into();
    fixture.run(ask).await.has("\"7\" is not on the menu").has("No such file").flashed();
}

#[tokio::test(start_paused = true)]
async fn the_menu_lets_a_starting_board_start_and_finishes_a_half_flashed_one() {
    let mut fixture = Fixture::new(&[]);
    let ask = Gate::Ask(FlashOptions::default());
    fixture.board.reset();
    fixture.answers = vec!["1".into()];
    fixture.run(ask.clone()).await.settled();
    fixture.run_watching(fixture.flashing(&json!({})), interrupt_half_way).await.has("interrupted");
    fixture.answers = vec!["2".into(), fixture.file(&json!({})).display().to_string()];
    fixture.run(ask).await.flashed();
}

#[cfg(unix)]
#[tokio::test(start_paused = true)]
async fn a_board_known_only_to_the_checkout_is_built_and_flashed() {
    let mut fixture = Fixture::new(&[]);
    let root = fixture.folder.path().to_owned();
    let config = root.join("boards/fmubench/virtual/default.px4board");
    fs::create_dir_all(config.parent().unwrap()).unwrap();
    fs::write(&config, "").unwrap();
    let recipe = "mkdir -p build/$@_default; cp firmware.px4 build/$@_default/$@_default.px4";
    fs::write(root.join("Makefile"), format!("fmubench_virtual:\n\t{recipe}\n")).unwrap();
    fixture.file(&json!({}));
    fixture.answers = vec!["y".into()];
    // Paused time would not wait for a real process.
    let clock = |line: &str, _: &Engine| match line {
        _ if line.starts_with("[INFO] building") => tokio::time::resume(),
        _ if line.starts_with("[PASS] firmware_build") => tokio::time::pause(),
        _ => {}
    };
    let gate = Gate::Flash(
        FirmwareSource::Build,
        FlashOptions { px4_dir: root, ..FlashOptions::default() },
    );
    let firmware = fixture.run_watching(gate, clock).await.has("MISSING").has("mkdir -p").flashed();
    assert!(firmware.source.starts_with("built fmubench_virtual from source tree (HEAD "));
    assert_eq!(fs::read_to_string(config).unwrap().matches("=y\n").count(), 4);
}

#[test]
fn a_target_is_inferred_only_where_there_is_no_doubt() {
    let infer = |board_state| {
        infer_target(&FlashOptions::default(), &board_state, None).map(|t| t.to_string())
    };
    let running = |arch: &str| {
        BoardState::Running(Identity { hw_arch: Some(arch.into()), ..Identity::default() })
    };
    assert_eq!(infer(running("PX4_FMU_V6XRT")).unwrap(), "px4_fmu-v6xrt");
    assert!(infer(running("ACME_FC")).is_err());
    assert_eq!(infer(BoardState::InBootloader { board_id: 53 }).unwrap(), "px4_fmu-v6x");
    let shared = infer(BoardState::InBootloader { board_id: 9 }).unwrap_err();
    assert_eq!(shared, "board_id 9 is that of px4_fmu-v2 and px4_fmu-v3");
}
