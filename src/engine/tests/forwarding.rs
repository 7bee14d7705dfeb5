//! A ground station that shares the board, on this computer's loopback.

use std::time::Duration;

use mavlink::dialects::common::{
    MavParamType, PARAM_REQUEST_READ_DATA, PARAM_SET_DATA, PARAM_VALUE_DATA, STATUSTEXT_DATA,
};
use tokio::net::UdpSocket;

use super::desk::Desk;
use crate::link::{Address, Frame, Framed, Framer, GroundStation};
use crate::model::{Deadline, Exit};
use crate::text;

const NAME: &str = "SDLOG_UTC_OFFSET";

async fn shared_desk() -> (Desk, UdpSocket) {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let forward = format!("udp:{}", socket.local_addr().unwrap()).parse().ok();
    (Desk { forward, ..Desk::with(&[]) }, socket)
}

/// For some seconds, answers each heartbeat heard on `ear` by setting a parameter and reading it.
/// Gives the names of the values, and the texts, that it heard.
async fn meddle(ear: &UdpSocket, mouth: &UdpSocket) -> Vec<String> {
    let (station, param_id) = (Address { system: 255, component: 190 }, NAME.into());
    let (param_value, param_type) = (f32::from_bits(60), MavParamType::MAV_PARAM_TYPE_INT32);
    let (target_system, target_component) = (1, 1);
    let set = PARAM_SET_DATA { param_value, target_system, target_component, param_id, param_type };
    let read =
        PARAM_REQUEST_READ_DATA { param_index: -1, target_system, target_component, param_id };
    let requests =
        [Frame::of(station, 0, &set).bytes(), Frame::of(station, 1, &read).bytes()].concat();
    let (mut framer, mut datagram, mut heard) = (Framer::default(), [0; 300], Vec::new());
    let deadline = Deadline::after(Duration::from_secs(4));
    while let Some(Ok((size, bridge))) = deadline.wait(ear.recv_from(&mut datagram)).await {
        framer.push(&datagram[..size]);
        while let Some(found) = framer.next_frame() {
            let Framed::Checked(frame) = found else { continue };
            if frame.id == 0 {
                mouth.send_to(&requests, bridge).await.unwrap();
            }
            heard.extend(frame.decode().map(|it: PARAM_VALUE_DATA| text::until_nul(&*it.param_id)));
            heard.extend(frame.decode().map(|it: STATUSTEXT_DATA| text::until_nul(&*it.text)));
        }
    }
    heard
}

#[tokio::test(start_paused = true)]
async fn during_a_run_it_can_read_and_is_told_why_it_cannot_write() {
    let (desk, socket) = shared_desk().await;
    let (ran, heard) =
        tokio::join!(desk.run("log_transfer log-duration=6"), meddle(&socket, &socket));
    ran.assert(Exit::Passed, "dropped the ground station's PARAM_SET");
    assert!(heard.iter().any(|it| it == NAME), "{heard:?}");
    assert!(heard.iter().any(|it| it == "fmubench busy, read-only: no PARAM_SET"), "{heard:?}");
    assert_eq!(desk.board.state().params[NAME], 0);
}

#[tokio::test(start_paused = true)]
async fn between_runs_it_can_write_and_nobody_else_can() {
    let (desk, socket) = shared_desk().await;
    let _engine = desk.engine();
    meddle(&socket, &UdpSocket::bind("127.0.0.1:0").await.unwrap()).await;
    assert_eq!(desk.board.state().params[NAME], 0);
    meddle(&socket, &socket).await;
    assert_eq!(desk.board.state().params[NAME], 60);
}

#[tokio::test(start_paused = true)]
async fn a_read_only_station_cannot_write_between_runs_either() {
    let (mut desk, socket) = shared_desk().await;
    desk.forward = desk.forward.map(GroundStation::read_only);
    let _engine = desk.engine();
    assert!(meddle(&socket, &socket).await.iter().any(|it| it == NAME));
    assert_eq!(desk.board.state().params[NAME], 0);
}
