//! `fmubench flash`.

use std::path::PathBuf;

use super::connection::LinkFlags;
use super::gate::FlashFlags;
use super::job;
use crate::engine::Command;
use crate::jobs::flash::Flash;
use crate::link::Endpoint;
use crate::model::Exit;
use crate::report::Layout;

/// Flash a .px4 file, and verify that the board runs it
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The firmware
    file: PathBuf,
    /// The board's USB serial port, a server of it (tcp:, rfc2217: or labgrid:), or sim:[DEFECT,...] for the virtual board
    connection: Endpoint,
    #[command(flatten)]
    flash: FlashFlags,
    #[command(flatten)]
    link: LinkFlags,
}

pub async fn run(Args { file, connection, flash, link }: Args) -> Exit {
    let flash = Command::Flash(Flash { file, options: flash.flash_options() });
    job::run(link.setup(connection, None), flash, Layout::Single).await
}
