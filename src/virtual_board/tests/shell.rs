use mavlink::dialects::common::SerialControlFlag;

use super::{Host, PROMPT, REBOOT, broken, healthy};
use crate::virtual_board::{Defect, Quirk};

#[tokio::test(start_paused = true)]
async fn only_a_new_shell_greets_and_a_write_after_a_close_can_be_lost() {
    let board = healthy(&[Quirk::ShellWakeLost]);
    let mut host = Host::usb(&board);
    let greeting = format!("\nNuttShell (NSH) NuttX-11.0.0\n{PROMPT}");
    assert_eq!(host.keys("", 0.1).await, greeting);
    assert_eq!(host.keys("", 0.1).await, "");
    host.serial_control(SerialControlFlag::empty(), "").await;
    assert_eq!(host.keys("", 0.1).await, "");
    assert_eq!(host.keys("", 0.1).await, greeting);
}

#[tokio::test(start_paused = true)]
async fn a_failure_ends_the_chain_and_its_status_outlasts_an_empty_line() {
    let board = healthy(&[]);
    let mut host = Host::usb(&board);
    assert_eq!(host.nsh("echo a; nope; echo b").await, "a\nnsh: nope: command not found\n");
    assert_eq!(host.nsh("").await, "");
    assert_eq!(host.nsh("echo $?; echo $? # why").await, "1\n0\n");
    assert_eq!(host.nsh("echo a#b; echo \"#c\" #d").await, "a#b; echo #c\n");
    assert_eq!(host.nsh("echo ax\x7f\x1b[Ab").await, "ab\n");
}

#[tokio::test(start_paused = true)]
async fn a_line_runs_as_it_stands_at_127_characters() {
    let board = healthy(&[]);
    let mut host = Host::usb(&board);
    host.keys(&format!("echo {}", "a".repeat(60)), 0.1).await;
    let text = host.keys(&format!("{}rest\n", "a".repeat(62)), 0.1).await;
    assert!(text.contains(&"a".repeat(122)) && text.contains("rest: command not found"), "{text}");
}

#[tokio::test(start_paused = true)]
async fn an_overfilled_pipe_makes_the_link_deaf() {
    let board = broken(&[Defect::ShellHangs]);
    let mut host = Host::usb(&board);
    host.keys("perf\n", 0.1).await;
    assert_eq!(host.keys(&"x".repeat(70), 0.1).await, "");
    assert!(host.command(REBOOT, [0.0; 3]).await.is_some() && !board.state().shell_overfilled);
    host.keys("x", 0.1).await;
    assert!(host.command(REBOOT, [0.0; 3]).await.is_none() && board.state().shell_overfilled);
}

#[tokio::test(start_paused = true)]
async fn commands_that_read_their_input_destroy_what_is_typed_ahead() {
    let board = healthy(&[]);
    let mut host = Host::usb(&board);
    assert!(host.keys("top\n", 2.0).await.matches("Idle Task").count() > 1);
    assert!(host.keys("echo\n", 0.1).await.contains("nsh: cho: command not found"));
    let text = host.keys("serial_test -p /dev/ttyS2 -o 5 -i 7\necho\n", 0.1).await;
    assert!(text.contains("tx=0") && text.contains("nsh: ho: command not found"), "{text}");
    assert!(host.keys("top once\necho kept\n", 1.0).await.contains("\nkept\n"));
}

#[tokio::test(start_paused = true)]
async fn a_loopback_is_whole_only_with_a_jumper_and_a_receiver_that_outlasts_the_sender() {
    let board = healthy(&[]);
    let mut host = Host::usb(&board);
    for (port, receiving, counts) in
        [(2, 2, "rx=11520, tx=11520"), (2, 1, "rx=11264,"), (3, 2, "rx=0,")]
    {
        let text = host.nsh(&format!("serial_test -p /dev/ttyS{port} -o 1 -i {receiving}")).await;
        assert!(text.contains(counts), "{text}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_leftover_folder_fails_sd_stress_until_it_is_removed() {
    let board = healthy(&[]);
    board.put_file("/fs/microsd/stress/tmp000", b"left");
    let mut host = Host::usb(&board);
    assert!(host.nsh("sd_stress -r 1").await.contains("errno: 17 -> File exists"));
    assert!(host.nsh("rmdir /fs/microsd/stress").await.contains("not empty"));
    host.nsh("rm /fs/microsd/stress/tmp000; rmdir /fs/microsd/stress").await;
    assert!(host.nsh("sd_stress -r 1").await.ends_with(": OK\n"));
}

#[tokio::test(start_paused = true)]
async fn each_defect_shows_in_its_command_and_not_on_a_healthy_board() {
    let loopback = "serial_test -p /dev/ttyS2 -e -o 1 -i 2";
    let signs = [
        (Defect::TaskInError, "top once", " ERROR "),
        (Defect::StackLow, "top once", "2044/ 2104"),
        (Defect::CpuOverloaded, "top once", " 1.00% idle"),
        (Defect::RamLow, "free", " 3072 "),
        (Defect::ErrorsGrowing, "perf", "bad transfer: 20"),
        (Defect::PerfNotFound, "perf", "command not found"),
        (Defect::TopicMissing, "listener vehicle_attitude", "never published"),
        (Defect::BaroDead, "listener sensor_baro -i 0", "never published"),
        (Defect::BaroDead, "commander check", "FAILED"),
        (Defect::SensorFrozen, "listener sensor_gyro", "x: 0.00100\n    y: -0.00200"),
        (Defect::FaultFile, "ls /fs/microsd", " fault_"),
        (Defect::CardDead, "sd_bench", "Can't open benchmark file"),
        (Defect::NoCard, "mount", "cromfs\n  /proc"),
        (Defect::CardSlowWrite, "sd_bench -r 1", "max write time: 900 ms"),
        (Defect::CardNearlyFull, "df -h", " 281M /fs/microsd"),
        (Defect::NoSdBench, "help", "reboot\n  sd_stress"),
        (Defect::NoSih, "simulator_sih status", "command not found"),
        (Defect::Px4ioLive, "px4io status", "func: 101"),
        (Defect::UartLossy, loopback, "Error, count:"),
        (Defect::UartSlow, loopback, "tx=5760"),
    ];
    let good = healthy(&[]);
    let mut good_host = Host::usb(&good);
    for (defect, command, sign) in signs {
        let board = broken(&[defect]);
        let text = Host::usb(&board).nsh(command).await;
        assert!(text.contains(sign), "{defect}: {text}");
        assert!(!good_host.nsh(command).await.contains(sign), "{defect}");
    }
}
