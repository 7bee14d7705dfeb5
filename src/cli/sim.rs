//! `fmubench sim`: the virtual board, for other programs to connect to.

use std::convert::Infallible;
use std::future::pending;
use std::io;
use std::path::{Path, PathBuf};

use futures_util::future::LocalBoxFuture;
use tokio::net::{TcpListener, UdpSocket};

use crate::host::task;
use crate::model::{BenchError, Exit};
use crate::terminal::{self, output};
use crate::virtual_board::{Config, Defect, Model, Port, Quirk, Release, VirtualBoard, host};

/// Run the virtual board until it is interrupted
#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("usb").required(true).args(["pty", "udp", "tcp"]))]
pub struct Args {
    /// Offer USB as a pseudo-terminal, linked at PATH while the board is up
    #[arg(long, value_name = "PATH")]
    pty: Option<PathBuf>,
    /// Offer USB on this UDP address (HOST:PORT); connect with udpout:HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    udp: Option<String>,
    /// Offer USB on this TCP address (HOST:PORT); connect with tcp:HOST:PORT
    #[arg(long, value_name = "ADDRESS")]
    tcp: Option<String>,
    /// Also offer a 57600-baud radio, as a pseudo-terminal linked at PATH
    #[arg(long, value_name = "PATH")]
    radio_pty: Option<PathBuf>,
    /// Which board to be: each has its own GUID, and the system id N+1
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u8).range(..=249))]
    instance: u8,
    /// Break the board in this way; may be repeated
    #[arg(
        long = "defect",
        value_name = "NAME",
        value_enum,
        value_delimiter = ',',
        ignore_case = true
    )]
    defects: Vec<Defect>,
    /// Be a healthy board of another kind; may be repeated
    #[arg(
        long = "quirk",
        value_name = "NAME",
        value_enum,
        value_delimiter = ',',
        ignore_case = true
    )]
    quirks: Vec<Quirk>,
    /// Behave like this PX4 release
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    release: Release,
    /// Have the commands of this board's stock firmware
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    model: Model,
}

/// A port that is ready: the connection string that reaches it, and the work of serving it.
type Offer<'a> = (String, LocalBoxFuture<'a, io::Result<Infallible>>);

pub async fn run(args: Args) -> Exit {
    let board = VirtualBoard::start(Config {
        defects: args.defects.clone(),
        quirks: args.quirks.clone(),
        release: args.release,
        model: args.model,
        instance: args.instance,
        ..Config::default()
    });
    // Signals are caught before there is a link to leave behind.
    let mut interruptions = terminal::interruptions();
    let (exit, error) = tokio::select! {
        Some(_) = interruptions.recv() => return Exit::Passed,
        failure = serve(&args, &board) => failure,
    };
    terminal::complain(format_args!("error: {error}"));
    exit
}

async fn serve(args: &Args, board: &VirtualBoard) -> (Exit, BenchError) {
    let radio = || args.radio_pty.as_deref().map(|path| offer_pty(path, board, Port::Radio));
    let offers = offer_usb(args, board).await.and_then(|usb| Ok((usb, radio().transpose()?)));
    let ((connection, usb), radio) = match offers {
        Ok(offers) => offers,
        Err(error) => return (Exit::Setup, error),
    };
    terminal::print([format!("virtual board: USB at {connection}")]);
    let radio = radio.map_or(Box::pin(pending()) as _, |(connection, radio)| {
        terminal::print([format!("virtual board: radio at {connection}")]);
        radio
    });
    if task::blocking(output::flush) && output::loss().is_some() {
        return (Exit::Error, BenchError::host("cannot say where the virtual board is"));
    }
    let Err(error) = tokio::select! { ended = usb => ended, ended = radio => ended };
    (Exit::Error, BenchError::cannot("keep the virtual board's ports open", error))
}

async fn offer_usb<'a>(args: &Args, board: &'a VirtualBoard) -> Result<Offer<'a>, BenchError> {
    if let Some(path) = &args.pty {
        return offer_pty(path, board, Port::Usb);
    }
    let address = args.udp.as_deref().or(args.tcp.as_deref()).unwrap_or_default();
    let refused =
        |error| BenchError::cannot(format_args!("listen on {address:?} (HOST:PORT)"), error);
    Ok(if args.udp.is_some() {
        let socket = UdpSocket::bind(address).await.map_err(refused)?;
        let connection = format!("udpout:{}", socket.local_addr().map_err(refused)?);
        (connection, Box::pin(async { Ok(host::serve_udp(board, socket).await) }))
    } else {
        let listener = TcpListener::bind(address).await.map_err(refused)?;
        let connection = format!("tcp:{}", listener.local_addr().map_err(refused)?);
        (connection, Box::pin(host::serve_tcp(board, listener)))
    })
}

#[cfg(unix)]
fn offer_pty<'a>(
    path: &Path,
    board: &'a VirtualBoard,
    port: Port,
) -> Result<Offer<'a>, BenchError> {
    let name = path.display().to_string();
    let pty = host::Pty::create(path).map_err(|error| {
        BenchError::cannot(format_args!("link a pseudo-terminal at {name}"), error)
    })?;
    Ok((name, Box::pin(pty.serve(board, port))))
}

#[cfg(not(unix))]
fn offer_pty<'a>(_: &Path, _: &'a VirtualBoard, _: Port) -> Result<Offer<'a>, BenchError> {
    Err(BenchError::cannot("make a pseudo-terminal", "this system has none; use --udp or --tcp"))
}
