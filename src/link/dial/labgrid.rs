//! A board in a labgrid rack. labgrid's own client says where its port is, and switches its power.

use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tokio::sync::watch;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use yaml_rust2::{Yaml, YamlLoader};

use super::{Dial, DialError, NetworkDialer, Purpose, Rfc2217Dialer, Wire};
use crate::host::command::CommandLine;
use crate::host::switch::{CommandRelay, DEFAULT_LIMIT, DEFAULT_PAUSE, Switch};
use crate::host::task;
use crate::link::endpoint::Mode;

/// Between two questions to the coordinator.
const PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    pub name: String,
    /// The name of one of its serial ports, where it has several.
    pub port: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct Export {
    host: String,
    port: u16,
    /// It is plain TCP, and not RFC 2217.
    is_raw: bool,
}

#[derive(Debug)]
pub struct LabgridDialer {
    place: Place,
    /// `None` until the client has first answered.
    export: watch::Sender<Option<Result<Export, DialError>>>,
    /// It outlives a dial, since the client takes seconds and a bootloader is looked for in less.
    asking: Mutex<Option<AbortOnDropHandle<()>>>,
}

impl Place {
    pub fn power(&self) -> Option<Switch> {
        let (on, off) = (self.client(&["power", "on"])?, self.client(&["power", "off"])?);
        Some(Switch::new(CommandRelay { on, off, limit: DEFAULT_LIMIT }, DEFAULT_PAUSE))
    }

    fn client(&self, words: &[&str]) -> Option<CommandLine> {
        CommandLine::new(&[&["labgrid-client", "-p", &self.name], words].concat(), Path::new("."))
    }

    async fn look_up(&self) -> Result<Export, DialError> {
        let client = self.client(&["env"]).ok_or(DialError::Missing)?;
        let printed = client.output(DEFAULT_LIMIT).await;
        self.export_in(&printed.map_err(|error| DialError::Rack(error.to_string()))?)
    }

    /// Other lines can come first, such as the role that an environment file selects.
    fn export_in(&self, printed: &str) -> Result<Export, DialError> {
        let refuse = |cause: &str| DialError::Rack(format!("the place {} {cause}", self.name));
        let lines = printed.lines().skip_while(|line| !line.starts_with("targets:"));
        let yaml =
            lines.enumerate().take_while(|(index, line)| *index == 0 || line.starts_with(' '));
        let yaml = yaml.map(|(_, line)| line).collect::<Vec<_>>().join("\n");
        let documents = YamlLoader::load_from_str(&yaml).unwrap_or_default();
        let targets = documents.first().and_then(|it| field(it, "targets")?.as_hash());
        let target = targets.and_then(|targets| targets.values().next());
        let target = target.ok_or_else(|| refuse("is not in what `labgrid-client env` prints"))?;
        let resources = field(target, "resources").and_then(Yaml::as_vec).into_iter().flatten();
        let text = |port: &Yaml, key| field(port, key).and_then(Yaml::as_str).map(str::to_owned);
        let ports = resources.filter_map(|resource| field(resource, "NetworkSerialPort"));
        let ports: Vec<_> =
            ports.filter(|it| self.port.is_none() || text(it, "name") == self.port).collect();
        match ports[..] {
            [] => Err(refuse("has no such serial port")),
            // A USB port that is away has no server, and so no number.
            [port] => Ok(Export {
                port: field(port, "port")
                    .and_then(|it| it.as_i64()?.try_into().ok())
                    .ok_or(DialError::Missing)?,
                host: text(port, "host").ok_or(DialError::Missing)?,
                is_raw: text(port, "protocol").is_some_and(|protocol| protocol == "raw"),
            }),
            _ => {
                let names: Vec<_> = ports.iter().filter_map(|port| text(port, "name")).collect();
                let names = names.join(", ");
                Err(refuse(&format!("has several serial ports ({names}); use labgrid:PLACE:PORT")))
            }
        }
    }
}

fn field<'a>(map: &'a Yaml, key: &str) -> Option<&'a Yaml> {
    map.as_hash()?.get(&Yaml::String(key.to_owned()))
}

impl LabgridDialer {
    pub fn new(place: Place) -> Self {
        Self { place, export: watch::Sender::new(None), asking: Mutex::default() }
    }

    /// A port that comes back to USB is served under a new number, so a failure asks again.
    async fn open(&self, purpose: Purpose) -> Result<Box<dyn Wire>, DialError> {
        let mut known = self.export.subscribe();
        if known.borrow().is_none() {
            self.ask();
        }
        let export = known.wait_for(Option::is_some).await.ok().and_then(|it| it.clone());
        let opened = match export.unwrap_or(Err(DialError::Missing)) {
            Ok(Export { host, port, is_raw: true }) => {
                NetworkDialer::new(Mode::TcpConnect, &host, port).dial(purpose).await
            }
            Ok(Export { host, port, .. }) => {
                Rfc2217Dialer { host, port, baud: None }.dial(purpose).await
            }
            Err(error) => Err(error),
        };
        opened.inspect_err(|_| self.ask())
    }

    fn ask(&self) {
        let mut asking = self.asking.lock().unwrap_or_else(PoisonError::into_inner);
        if asking.as_ref().is_none_or(AbortOnDropHandle::is_finished) {
            let (place, export) = (self.place.clone(), self.export.clone());
            *asking = Some(AbortOnDropHandle::new(task::spawn(async move {
                export.send_replace(Some(place.look_up().await));
                sleep(PAUSE).await;
            })));
        }
    }
}

impl Dial for LabgridDialer {
    fn address(&self) -> Option<String> {
        Some(format!("the place {}", self.place.name))
    }

    fn dial(&self, purpose: Purpose) -> BoxFuture<'_, Result<Box<dyn Wire>, DialError>> {
        self.open(purpose).boxed()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::{damaged, seeded};

    fn export(port: Option<&str>, resources: &str) -> Result<Export, DialError> {
        let printed = format!("Selected role main\ntargets:\n  p1:\n    resources:\n{resources}");
        Place { name: "p1".to_owned(), port: port.map(str::to_owned) }.export_in(&printed)
    }

    const USB: &str =
        "    - NetworkSerialPort:\n        port: 40123\n        name: usb\n        host: rack\n";
    const AWAY: &str = "    - NetworkSerialPort: {name: radio, host: rack, port: null}\n";

    #[test]
    fn the_port_is_found_or_the_reason_is_given() {
        let found = Ok(Export { host: "rack".to_owned(), port: 40123, is_raw: false });
        assert_eq!(export(None, &format!("    - NetworkPowerPort: {{index: 1}}\n{USB}")), found);
        let both = [USB, AWAY].concat();
        assert_eq!(export(Some("usb"), &both), found);
        assert_eq!(export(Some("radio"), &both), Err(DialError::Missing));
        assert!(export(None, &both).unwrap_err().to_string().contains("(usb, radio)"));
        assert!(export(None, "").unwrap_err().to_string().contains("no such serial port"));
        assert!(export(None, "    - [").unwrap_err().is_hosts_error());
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_damaged_answer_gives_no_host_that_it_does_not_name(
            resources in damaged(&[USB, AWAY].concat()),
        ) {
            if let Ok(Export { host, .. }) = export(Some("usb"), &resources) {
                let mut words = host.split(|c: char| !c.is_ascii_alphanumeric());
                prop_assert!(words.all(|word| resources.contains(word)), "{host}");
            }
        }
    }
}
