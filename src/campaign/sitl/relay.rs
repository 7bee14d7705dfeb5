//! Passes the start-up script's commands to PX4, as its `px4-param` does
//! (`platforms/posix/src/px4/common/px4_daemon/client.cpp`).
//!
//! That client is the whole of PX4 under another name, and loading it for each command took a tenth
//! of a short flight's time. `assets/sitl/px4-alias.sh` is the script's end.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::thread;

use super::BOOT_LIMIT;

const NOT_A_TERMINAL: u8 = 0;

/// Where an instance takes commands (`px4_daemon/sock_protocol.cpp`).
pub fn socket_of(instance: u8) -> PathBuf {
    format!("/tmp/px4-sock-{instance}").into()
}

/// Gives the script's end. The relay lasts until every process that holds it has ended.
pub fn start(px4: PathBuf) -> io::Result<Stdio> {
    let (ours, theirs) = UnixStream::pair()?;
    thread::Builder::new().name("relay".to_owned()).spawn(move || serve(&ours, &px4))?;
    Ok(OwnedFd::from(theirs).into())
}

fn serve(mut script: &UnixStream, px4: &Path) -> io::Result<()> {
    for command in BufReader::new(script).split(b'\n') {
        let (status, output) = run(px4, command?).unwrap_or_else(|error| {
            (u8::MAX, format!("PX4 does not answer on {}: {error}\n", px4.display()))
        });
        let output = output.replace('\\', r"\\").replace('\n', r"\n");
        script.write_all(format!("{status} {output}\n").as_bytes())?;
    }
    Ok(())
}

/// Gives the command's exit status and output.
fn run(px4: &Path, mut command: Vec<u8>) -> io::Result<(u8, String)> {
    let mut px4 = UnixStream::connect(px4)?;
    px4.set_read_timeout(Some(BOOT_LIMIT))?;
    command.push(NOT_A_TERMINAL);
    px4.write_all(&command)?;
    let mut answer = Vec::new();
    px4.read_to_end(&mut answer)?;
    match answer.as_slice() {
        [output @ .., 0, status] => Ok((*status, String::from_utf8_lossy(output).into_owned())),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;
    use std::process::Command;

    use super::super::process::ALIASES;
    use super::*;

    /// What `script` prints, beside a PX4 that expects each of these commands and gives its answer.
    fn printed(script: &str, exchanges: &[(&str, &str)]) -> String {
        let folder = tempfile::tempdir_in("/tmp").unwrap();
        let socket = folder.path().join("px4");
        let px4 = UnixListener::bind(&socket).unwrap();
        let shell = Command::new("/bin/sh")
            .args(["-c", &format!("exec 4>&1 >&2\n{ALIASES}\n{script}")])
            .env("FMUBENCH_ALIASES", "/dev/null")
            .stdout(start(socket).unwrap())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        for (expected, answer) in exchanges {
            let (mut client, _) = px4.accept().unwrap();
            let mut command = Vec::new();
            BufReader::new(&client).read_until(NOT_A_TERMINAL, &mut command).unwrap();
            assert_eq!(String::from_utf8(command).unwrap(), format!("{expected}\0"));
            client.write_all(answer.as_bytes()).unwrap();
        }
        String::from_utf8(shell.wait_with_output().unwrap().stderr).unwrap()
    }

    #[test]
    fn a_script_gets_each_commands_output_and_status() {
        let script =
            "param compare A 1 || echo \"got $?\"\necho \"[$(param show -q B)]\"\nmavlink status";
        let exchanges = [
            ("param compare A 1", "\0\x01"),
            ("param show -q B", "10016\0\0"),
            ("mavlink status", "  100% \\c $HOME\n\nend\n\0\0"),
        ];
        assert_eq!(printed(script, &exchanges), "got 1\n[10016]\n  100% \\c $HOME\n\nend\n");
    }

    #[test]
    fn an_answer_that_is_cut_short_fails_the_command() {
        let printed = printed("param save\necho \"got $?\"", &[("param save", "sav")]);
        assert!(printed.starts_with("PX4 does not answer") && printed.ends_with("got 255\n"));
    }
}
