//! Lets the operator choose the firmware.

use std::path::PathBuf;

use crate::firmware::Checkout;
use crate::firmware::release::LATEST;
use crate::harness::Bench;
use crate::jobs::flash::search::BoardState;
use crate::jobs::flash::source::infer_target;
use crate::jobs::flash::{FirmwareSource, FlashOptions};
use crate::model::PromptKind;

pub enum Choice {
    Keep,
    Flash(FirmwareSource),
}

/// `None` if the operator gives up. A slip leads back to the menu, which then says what it was.
pub async fn choose(
    bench: &Bench,
    board_state: &BoardState,
    flash_options: &FlashOptions,
) -> Option<Choice> {
    let checkout = Checkout::around(&flash_options.px4_dir);
    let target = infer_target(flash_options, board_state, checkout.as_ref().ok());
    let target = target.map_or("a target".to_owned(), |target| target.to_string());
    let running = match board_state {
        BoardState::Running(identity) => format!("{:.12}", identity.git_hash),
        BoardState::Foreign { name, .. } => format!("{name}, which cannot be tested"),
        BoardState::InBootloader { .. } => "none is running; replug the board first".to_owned(),
    };
    let entries = vec![
        format!("continue on the current firmware ({running})"),
        "flash a local .px4 file".to_owned(),
        format!("build {target} from a PX4 checkout and flash"),
        "download a GitHub release and flash".to_owned(),
    ];
    let text = async |title, body, default: &str| {
        let kind = PromptKind::Text { default: default.to_owned() };
        let typed = bench.operator.ask(title, body, kind).await?;
        Some(if typed.is_empty() { default.to_owned() } else { typed })
    };
    let mut body = "No firmware expectation given. Choose:".to_owned();
    loop {
        let answer =
            bench.operator.ask("Firmware", &body, PromptKind::Menu(entries.clone())).await?;
        let slip = match (answer.as_str(), &checkout) {
            ("1", _) => return Some(Choice::Keep),
            ("2", _) => match text("Firmware file", "The path of a .px4 file:", "").await {
                Some(typed) if path_of(&typed).is_file() => {
                    return Some(Choice::Flash(FirmwareSource::File(path_of(&typed))));
                }
                Some(typed) => format!("No such file: {typed:?}"),
                None => continue,
            },
            ("3", Ok(_)) => return Some(Choice::Flash(FirmwareSource::Build)),
            ("3", Err(error)) => error.to_string(),
            ("4", _) => match text("Release", "Its tag, such as v1.17.0:", LATEST).await {
                Some(tag) => return Some(Choice::Flash(FirmwareSource::Release(tag))),
                None => continue,
            },
            ("q" | "Q", _) => return None,
            _ => format!("{answer:?} is not on the menu"),
        };
        body = format!("{slip}. Choose:");
    }
}

/// No shell has seen this text, and a file dropped on a terminal arrives quoted.
fn path_of(typed: &str) -> PathBuf {
    let bare = typed.trim_matches(['\'', '"']);
    match bare.strip_prefix("~/").zip(dirs::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => bare.into(),
    }
}
