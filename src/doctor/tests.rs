use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::io::AsyncWriteExt;

use super::*;
use crate::firmware::{Image, sample};
use crate::link::{Purpose, Wire};
use crate::virtual_board::{Config, Defect, Port, Quirk, VirtualBoard};

/// A port that will not open, or else one that is full of bytes at the wrong speed.
struct Broken(Option<DialError>);

impl Dial for Broken {
    fn dial(&self, _: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        let (ours, mut theirs) = tokio::io::duplex(1 << 16);
        tokio::spawn(async move {
            while theirs.write_all(&[0x80; 16]).await.is_ok() {
                tokio::time::sleep(Duration::from_millis(200)).await;
            }
        });
        std::future::ready(self.0.clone().map_or(Ok(Box::new(ours) as _), Err)).boxed()
    }
}

fn usb_of(board: &VirtualBoard) -> Box<dyn Dial> {
    Wiring::of_virtual(board, Port::Usb, None).first
}

fn examination(dialer: Box<dyn Dial>) -> Examination {
    let state_dir = StateDir::temporary().unwrap();
    let connect_timeout = Duration::from_secs(20);
    Examination { dialer, other_bauds: Vec::new(), state_dir, connect_timeout }
}

async fn obstacles(examination: Examination) -> Vec<String> {
    let obstacles =
        examination.examine().await.into_iter().filter(|it| it.level == Level::Obstacle);
    obstacles.map(|Finding { topic, text, .. }| format!("{topic}: {text}")).collect()
}

async fn assert_only(examination: Examination, start: &str, remedy: &str) {
    let found = obstacles(examination).await;
    let is_wanted = |it: &String| it.starts_with(start) && it.contains(remedy);
    assert!(matches!(&found[..], [only] if is_wanted(only)), "{found:?}");
}

#[tokio::test(start_paused = true)]
async fn nothing_is_in_the_way_of_a_healthy_board_that_is_just_booting() {
    let config = Config { bootloader_wait: Duration::from_secs(5), ..Config::default() };
    let board = VirtualBoard::start(config);
    board.reset();
    assert_eq!(obstacles(examination(usb_of(&board))).await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_port_that_will_not_open_gets_its_remedy() {
    let cases = [
        (DialError::Forbidden, "permissions", "dialout"),
        (DialError::Busy, "port", "close the program"),
        (DialError::Missing, "port", "plug the board in"),
        (DialError::Bootloader, "bootloader", "fmubench flash"),
    ];
    for (error, topic, remedy) in cases {
        assert_only(examination(Box::new(Broken(Some(error)))), topic, remedy).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_right_baud_is_found() {
    let board = VirtualBoard::start(Config::default());
    let noise = || Box::new(Broken(None));
    assert_only(examination(noise()), "heartbeat", "baud rate").await;
    let other_bauds = vec![(115_200, noise() as _), (921_600, usb_of(&board))];
    assert_only(Examination { other_bauds, ..examination(noise()) }, "baud", "-b 921600").await;
}

#[tokio::test(start_paused = true)]
async fn a_dead_shell_is_named() {
    let board = VirtualBoard::start(Config { defects: vec![Defect::NoShell], ..Config::default() });
    assert_only(examination(usb_of(&board)), "shell", "restart the board").await;
}

#[tokio::test(start_paused = true)]
async fn an_open_journal_is_named() {
    let virtual_board = VirtualBoard::start(Config::default());
    let examination = examination(usb_of(&virtual_board));
    let (events, _) = Events::channel(BoardId(0));
    let link = Link::start(LinkId::Link1, usb_of(&virtual_board), events.clone());
    let board = Board::new(link, None, examination.state_dir.clone(), events);
    board.connect(examination.connect_timeout).await.unwrap();
    board.write_journal(|journal| journal.logging = Some(true)).await.unwrap();
    drop(board);
    assert_only(examination, "journal", "fmubench restore").await;
}

#[tokio::test(start_paused = true)]
async fn ardupilot_is_named() {
    let defects = vec![Defect::RunsArdupilot];
    let board = VirtualBoard::start(Config { defects, ..Config::default() });
    assert_only(examination(usb_of(&board)), "firmware: the board runs ArduPilot", "flash PX4")
        .await;
}

#[tokio::test(start_paused = true)]
async fn a_bootloader_of_any_name_is_found_and_its_half_written_image_is_not_started() {
    let quirks = vec![Quirk::ArdupilotBootloader, Quirk::BootloaderNamedAsFirmware];
    let board = VirtualBoard::start(Config {
        quirks,
        bootloader_wait: Duration::from_secs(5),
        ..Config::default()
    });
    board.reset();
    tokio::time::sleep(Duration::from_secs(1)).await;
    let bootloader = Bootloader::greet(board.open(Port::Usb).unwrap()).await.unwrap();
    board.inject(Defect::BootloaderBadCrc);
    let image = Image::parse(&sample::file().to_string()).unwrap();
    bootloader.flash(&image, |_| {}).await.unwrap_err();

    assert_only(examination(usb_of(&board)), "bootloader", "fmubench flash").await;
    tokio::time::sleep(Duration::from_secs(10)).await;
    assert_eq!(board.state().boots, 1);
}
