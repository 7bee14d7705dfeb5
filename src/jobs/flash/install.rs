//! Puts an image on a board, and proves that it runs.

use std::time::Duration;

use futures_util::FutureExt;

use super::catch::{self, Caught};
use super::search::{self, Found};
use super::source::LoadedImage;
use super::{FlashOptions, OrExit, compared, port, setup_error};
use crate::firmware::boards::{self, Model};
use crate::firmware::{Image, Step};
use crate::harness::Bench;
use crate::link::{Foreign, Link};
use crate::model::{BenchError, Deadline, EventKind, Exit, Identity, within};
use crate::protocol::foreign;

const FLASH: &str = "firmware_flash";
const BOARD_ID: &str = "firmware_board_id";
/// Of all that can stall in a flash, only this can be the firmware's fault.
pub const BOOT_AFTER_FLASHING: &str = "the boot after flashing";
/// A first boot may flash the I/O processor as well.
const RETURN_LIMIT: Duration = Duration::from_secs(90);
const NOTHING_ERASED: &str = "nothing was erased; if the board stays in its bootloader, a power cycle starts the old firmware";
const NOT_USB: &str = "this is a UART or a radio, and a bootloader speaks only on USB or at \
                       115200 baud; use the board's USB port";

/// Says where the board was left if the flash is cancelled.
struct InterruptNotice<'a>(&'a Bench, Option<&'a str>);

impl Drop for InterruptNotice<'_> {
    fn drop(&mut self) {
        if let Some(advice) = self.1 {
            self.0.warn(format_args!("the flash was interrupted: {advice}"));
        }
    }
}

/// Gives `advice` with the step's failure, or alone if the step is dropped.
async fn advising<T>(
    bench: &Bench,
    advice: &str,
    step: impl Future<Output = Result<T, BenchError>>,
) -> Result<T, Exit> {
    let mut notice = InterruptNotice(bench, Some(advice));
    let outcome = step.await;
    notice.1 = None;
    match outcome {
        Ok(done) => Ok(done),
        Err(BenchError::Host(cause)) => {
            Err(setup_error(bench, FLASH, format_args!("{cause}; {advice}")))
        }
        Err(error) => Err(format!("{error}; {advice}")).or_exit(bench, FLASH, Exit::Failed),
    }
}

pub fn require_bootloader_port(bench: &Bench) -> Result<(), Exit> {
    let is_serial = bench.link().reaches_bootloader().then_some(());
    let refusal = "flashing requires a serial device connection; use the board's USB port, or a \
                   server of it (tcp:, rfc2217: or labgrid:)";
    is_serial.ok_or_else(|| setup_error(bench, FLASH, refusal))
}

pub async fn install(
    bench: &Bench,
    found: Found,
    loaded: &LoadedImage,
    flash_options: &FlashOptions,
) -> Result<(), Exit> {
    let image = &loaded.image;
    require_bootloader_port(bench)?;
    let (before, caught) = match found {
        Found::Bootloader(caught) => (None, caught),
        Found::Foreign(foreign) => (None, leave_foreign_firmware(bench, foreign).await?),
        Found::Firmware(identity) => {
            let caught = enter_bootloader(bench, &identity, image, flash_options).await?;
            (Some(identity), caught)
        }
    };
    let Caught { bootloader, loan, .. } = check_fit(bench, caught, image).await?;
    let mut tenths_noted = 0;
    let flashing = bootloader.flash(image, |step| show(bench, step, &mut tenths_noted));
    let flashing = async {
        within(flash_options.flash_timeout, "flashing (--flash-timeout)", flashing).await?
    };
    advising(bench, &how_to_finish(bench.link()), flashing).await?;
    drop(loan);

    let after = reconnect(bench, before).await.or_exit(bench, FLASH, Exit::Failed)?;
    bench.pass(FLASH, &loaded.summary);
    let expected =
        image.git_hash.as_ref().map_or("one in the image".to_owned(), ToString::to_string);
    let is_running = image.is_built_from(&after.git_hash);
    let passed = bench.check("firmware_identity", is_running, compared(&after.git_hash, expected));
    passed.then_some(()).ok_or(Exit::Failed)
}

/// Makes every refusal that needs no reboot, and then reboots.
async fn enter_bootloader(
    bench: &Bench,
    identity: &Identity,
    image: &Image,
    flash_options: &FlashOptions,
) -> Result<Caught, Exit> {
    let model = match &flash_options.target {
        Some(target) => target.model(),
        None => identity.hw_arch.as_deref().and_then(boards::by_hw_arch),
    };
    if let Some(Model { target, board_id, .. }) = model.filter(|m| m.board_id != image.board_id) {
        let found = image.board_id;
        let mismatch =
            format!("firmware board_id {found} does not match {target} (board_id {board_id})");
        return Err(mismatch).or_exit(bench, BOARD_ID, Exit::Failed);
    }
    let has_shell = identity.hw_arch.is_some();
    if has_shell && port::is_slow_uart(bench).await {
        return Err(setup_error(bench, FLASH, NOT_USB));
    }
    bench.board.refuse_if_armed().await.or_exit(bench, FLASH, Exit::Failed)?;
    reboot_and_catch(bench, catch::request_from_px4(bench.link())).await
}

/// Makes the refusals that need neither PX4's shell nor its parameters, and then reboots.
async fn leave_foreign_firmware(bench: &Bench, foreign: Foreign) -> Result<Caught, Exit> {
    if foreign.heartbeat.armed {
        return Err("the board is armed; disarm it first").or_exit(bench, FLASH, Exit::Failed);
    }
    if bench.link().status(|status| status.has_radio) {
        return Err(setup_error(bench, FLASH, NOT_USB));
    }
    reboot_and_catch(bench, foreign::request_bootloader(bench.link(), foreign).map(Ok)).await
}

async fn reboot_and_catch(
    bench: &Bench,
    request: impl Future<Output = Result<(), BenchError>>,
) -> Result<Caught, Exit> {
    bench.doing("rebooting into the bootloader");
    let catching = async {
        request.await?;
        catch::after_reboot(bench).await
    };
    advising(bench, NOTHING_ERASED, catching).await
}

fn how_to_finish(link: &Link) -> String {
    format!("the board waits in its bootloader; to finish, {} (replug it if silent)", retry(link))
}

/// A new process does not know the board's USB socket, and so cannot follow it to another name.
fn retry(link: &Link) -> String {
    match link.new_address() {
        Some(port) => format!("run the same command again with {port} as the connection"),
        None => "run the same command again".to_owned(),
    }
}

/// The bootloader has the last word on what fits. A refusal leaves the board as it was found.
async fn check_fit(bench: &Bench, caught: Caught, image: &Image) -> Result<Caught, Exit> {
    bench.emit(EventKind::Detected { text: format!("bootloader: {}", caught.bootloader) });
    let is_same_board = caught.bootloader.board_id() == image.board_id;
    if is_same_board {
        bench.pass(BOARD_ID, format_args!("board_id {} matches the bootloader's", image.board_id));
    }
    let Some(objection) = caught.bootloader.objection(image) else { return Ok(caught) };
    bench.fail(if is_same_board { FLASH } else { BOARD_ID }, objection);
    if !caught.was_running {
        bench.warn(
            "nothing was erased, and no firmware started, in case an earlier flash was left \
             unfinished; flash one that fits this board, or power-cycle it",
        );
        return Err(Exit::Failed);
    }
    let is_booting = caught.bootloader.resume_firmware().await.is_ok();
    drop(caught.loan);
    if is_booting && search::runs_within(bench.link(), bench.connect_timeout).await {
        bench.note("nothing was erased, and the old firmware is running again");
    } else {
        bench.warn("nothing was erased, but no firmware started; flash one that fits this board");
    }
    Err(Exit::Failed)
}

fn show(bench: &Bench, step: Step, tenths_noted: &mut usize) {
    match step {
        Step::Erasing => {
            bench.doing("erasing");
            bench.note(format_args!("erasing; if the flash is cut off, {}", retry(bench.link())));
        }
        Step::Programming { done, total } => {
            bench.advance("programming, KiB", done / 1024, total / 1024);
            let tenths = done * 10 / total.max(1);
            if std::mem::replace(tenths_noted, tenths) != tenths {
                bench.note(format_args!("programming: {}%", tenths * 10));
            }
        }
        Step::Verifying => bench.doing("comparing the CRC"),
    }
}

async fn reconnect(bench: &Bench, before: Option<Identity>) -> Result<Identity, String> {
    bench.note("the CRC matches; waiting for the board to boot");
    bench.doing("waiting for the board to boot");
    let link = bench.link();
    let deadline = Deadline::after(RETURN_LIMIT);
    if !search::speaks_within(link, RETURN_LIMIT).await {
        let stall = deadline.stall(BOOT_AFTER_FLASHING).on(link);
        return Err(stall.reached(link.diagnosis()).to_string());
    }
    let after =
        bench.board.connect(bench.connect_timeout).await.map_err(|error| error.to_string())?;
    match before.filter(|before| before.guid != after.guid) {
        Some(before) => {
            Err(format!("another board came back: GUID {}, not {}", after.guid, before.guid))
        }
        None => Ok(after),
    }
}
