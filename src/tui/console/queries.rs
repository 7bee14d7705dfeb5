//! Work that the console has done for it. Each query ends in a message.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::time::Duration;

use super::effect::Message;
use super::shell::Vocabulary;
use crate::board::nsh::{Help, Memory, Topics};
use crate::engine::{Command, Commands, Reply, ShellMode};
use crate::host::clock;
use crate::link::Link;
use crate::model::{BenchError, Check};
use crate::protocol::ftp::Ftp;
use crate::protocol::params;
use crate::text;

/// `uorb top` samples for two seconds.
const QUESTION_LIMIT: Duration = Duration::from_secs(5);
const MAX_EVIDENCE_BYTES: u64 = 1 << 20;

pub async fn learn(vocabulary: Vocabulary, commands: Commands, link: Link) -> Message {
    let names = async {
        Ok(match vocabulary {
            Vocabulary::Commands => Help::parse(&ask(&commands, "help").await?)?.commands,
            Vocabulary::Parameters => {
                params::download(&link, &|_, _| {}).await?.into_keys().collect()
            }
            Vocabulary::Topics => {
                let instances = Topics::parse(&ask(&commands, "uorb top -1 -a").await?)?.rates;
                let names = instances.keys().filter_map(|instance| instance.split('#').next());
                names.map(str::to_owned).collect::<BTreeSet<_>>()
            }
        })
    };
    let names = names.await.map(|names| names.iter().map(|name| text::one_line(name)).collect());
    Message::NamesRead(vocabulary, names)
}

pub async fn free_memory(commands: Commands) -> Message {
    let printed = ask(&commands, "free").await;
    Message::FreeMemory(printed.and_then(|printed| Ok(Memory::parse(&printed)?.free)))
}

pub async fn params(commands: Commands) -> Message {
    Message::Params(match commands.send(Command::ListParams).await {
        Reply::Params(list) => list,
        Reply::Refused(reason) => Err(BenchError::host(reason)),
        _ => Err(BenchError::host("the engine gave no parameters")),
    })
}

pub async fn list(folder: String, link: Link) -> Message {
    let listing = Ftp::new(&link).list(&folder).await;
    Message::Listed(folder, listing)
}

pub fn evidence(check: Check, path: &Path) -> Message {
    Message::Evidence(
        check,
        text::read_lossy(path, MAX_EVIDENCE_BYTES).map_err(|error| error.to_string()),
    )
}

pub fn save(folder: &Path, name: &str, text: &str) -> Message {
    let path = folder.join(format!("{}_{name}", clock::folder_stamp()));
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(&path, text));
    let written = written
        .map_err(|error| BenchError::cannot(format_args!("write {}", path.display()), error));
    Message::Saved(written.map(|()| path))
}

async fn ask(commands: &Commands, line: &str) -> Result<String, BenchError> {
    let reply = commands.shell(line, ShellMode::Unseen { limit: QUESTION_LIMIT }).await;
    Ok(reply.into_output()?.raw)
}
