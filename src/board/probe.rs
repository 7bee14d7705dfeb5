//! Finds out what a board's firmware has and does. Nothing here changes the board.

use std::time::Duration;

use super::nsh::{Help, Mounts};
use super::{Board, uarts};
use crate::model::{BenchError, Capabilities, FirmwareVersion, Identity, Quirk};
use crate::protocol::ftp::Ftp;
use crate::protocol::shell::Output;

const LIMIT: Duration = Duration::from_secs(10);
/// The values of `CONFIG_BOARD_ROOT_PATH` on NuttX, the usual one first.
const ROOTS: [&str; 2] = ["/fs/microsd", "/fs/flash"];

impl Board {
    /// A probe that the link or the shell cuts short gives what it has, and is made again next time.
    pub async fn capabilities(&self) -> Capabilities {
        let identity = self.identity().unwrap_or_default();
        let known = self.known().capabilities.clone();
        if let Some((_, capabilities)) = known.filter(|(of, _)| *of == identity) {
            return capabilities;
        }
        let release = identity.version.as_ref().and_then(FirmwareVersion::release);
        let mut found =
            Capabilities { release, quirks: Quirk::all_of(release), ..Capabilities::default() };
        let has_shell = identity.hw_arch.is_some();
        let is_whole = !has_shell || self.probe_shell(&identity, &mut found).await.is_ok();
        if found.card_root.is_none() {
            found.card_root = self.find_root().await.ok().map(str::to_owned);
        }
        if is_whole {
            self.known().capabilities = Some((identity, found.clone()));
        }
        found
    }

    /// Where PX4 keeps its files. SITL serves its working folder, which is the empty path.
    pub async fn card_root(&self) -> Result<String, BenchError> {
        match self.capabilities().await.card_root {
            Some(root) => Ok(root),
            None => Ok(self.find_root().await?.to_owned()),
        }
    }

    /// The commands that `help` lists now, less any whose line the link has lost.
    pub async fn commands(&self) -> Result<Help, BenchError> {
        let output = self.shell.query_parsable("help", LIMIT, Help::parse).await?;
        Ok(Help::parse(&output.raw)?)
    }

    /// Whether the build has a command that `refusal` says was not found. nsh says that too of one
    /// that it lacks the RAM to start (`apps/nshlib/nsh_parse.c`).
    pub async fn lists_command(&self, name: &str, refusal: &Output) -> Result<bool, BenchError> {
        // SITL's own shell starts no task, and so means what it says.
        if refusal.raw.contains("Invalid command: ") {
            return Ok(false);
        }
        match self.capabilities().await.commands {
            Some(commands) => Ok(commands.contains(name)),
            None => Ok(self.commands().await?.commands.contains(name)),
        }
    }

    async fn probe_shell(
        &self,
        identity: &Identity,
        found: &mut Capabilities,
    ) -> Result<(), BenchError> {
        let whole = async |line| {
            let output = self.shell.query(line, LIMIT).await?;
            Ok::<_, BenchError>(
                Some(output).filter(|it| it.is_whole() && it.succeeded == Some(true)),
            )
        };
        let help = whole("help").await?.and_then(|help| Help::parse(&help.raw).ok());
        found.commands = help.map(|help| help.commands);

        if let Some(mounts) = whole("mount").await?.and_then(|it| Mounts::parse(&it.raw).ok()) {
            let storage: Vec<_> = mounts.storage().collect();
            let [usual, _] = ROOTS;
            let root = ROOTS.into_iter().find(|root| storage.contains(root));
            let root = root.or(storage.first().copied()).unwrap_or(usual);
            let others = storage.iter().filter(|path| **path != root);
            found.other_storage = others.map(|path| (*path).to_owned()).collect();
            found.card_root = Some(root.to_owned());
        }

        // This asks the board's manifest, not the chip (`src/drivers/px4io/px4io.cpp`).
        let is_answered = |output: &Output| output.succeeded.is_some();
        found.has_io_processor =
            self.shell.query_until("px4io supported", LIMIT, is_answered).await?.succeeded;

        if let Some(devices) = whole("ls /dev").await? {
            let script = whole("cat /etc/init.d/rc.serial_port").await?;
            found.uarts = uarts::sort(
                &devices.text(),
                &script.map(|script| script.text()).unwrap_or_default(),
                identity.hw_arch.as_deref().unwrap_or_default(),
                found.has_io_processor != Some(false),
            );
        }
        Ok(())
    }

    async fn find_root(&self) -> Result<&'static str, BenchError> {
        for root in ROOTS {
            if Ftp::new(&self.link).list(root).await?.is_some() {
                return Ok(root);
            }
        }
        Ok("")
    }
}
