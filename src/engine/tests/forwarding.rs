//! A ground station that shares the board, on this computer's loopback.

use std::time::Duration;

use mavlink::dialects::common::{
    MavParamType, PARAM_REQUEST_READ_DATA, PARAM_SET_DATA, PARAM_VALUE_DATA, STATUSTEXT_DATA,
};
use tokio::net::UdpSocket;

use super::fixture::Fixture;
use crate::link::{Address, Frame, Framed, Framer, GroundStation};
use crate::model::{Deadline, Exit};
use crate::text;

const NAME: &str = "SDLOG_UTC_OFFSET";

async fn shared_fixture() -> (Fixture, UdpSocket) {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let forward = format!("udp:{}", socket.local_addr().unwrap()).parse().ok();
    (Fixture { forward, ..Fixture::with(&[]) }, socket)
}

/// For some seconds, answers each heartbeat heard on `ear` by setting a parameter and reading it.
/// Gives the names of the values, and the texts, that it heard.
async fn interfere(ear: &UdpSocket, mouth: &UdpSocket) -> Vec<String> {
    let station = Address { system: 255, component: 190 };
    let param_id = NAME.into();
    let param_value = f32::from_bits(60);
    let param_type = MavParamType::MAV_PARAM_TYPE_INT32;
    let target_system = 1;
    let target_component = 1;
    let set = PARAM_SET_DATA { param_value, target_system, target_component, param_id, param_type };
    let read =
        PARAM_REQUEST_READ_DATA { param_index: -1, target_system, target_component, param_id };
    let requests =
        [Frame::of(station, 0, &set).bytes(), Frame::of(station, 1, &read).bytes()].concat();
    let mut framer = Framer::default();
    let mut datagram = [0; 300];
    let mut heard = Vec::new();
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
    let (fixture, socket) = shared_fixture().await;
    let (ran, heard) =
        tokio::join!(fixture.run("log_transfer log-duration=6"), interfere(&socket, &socket));
    ran.assert(Exit::Passed, "dropped the ground station's PARAM_SET");
    assert!(heard.iter().any(|it| it == NAME), "{heard:?}");
    assert!(heard.iter().any(|it| it == "fmubench busy, read-only: no PARAM_SET"), "{heard:?}");
    assert_eq!(fixture.board.state().params[NAME], 0);
}

#[tokio::test(start_paused = true)]
async fn between_runs_it_can_write_and_nobody_else_can() {
    let (fixture, socket) = shared_fixture().await;
    let _engine = fixture.engine();
    interfere(&socket, &UdpSocket::bind("127.0.0.1:0").await.unwrap()).await;
    assert_eq!(fixture.board.state().params[NAME], 0);
    interfere(&socket, &socket).await;
    assert_eq!(fixture.board.state().params[NAME], 60);
}

#[tokio::test(start_paused = true)]
async fn a_read_only_station_cannot_write_between_runs_either() {
    let (mut fixture, socket) = shared_fixture().await;
    fixture.forward = fixture.forward.map(GroundStation::read_only);
    let _engine = fixture.engine();
    assert!(interfere(&socket, &socket).await.iter().any(|it| it == NAME));
    assert_eq!(fixture.board.state().params[NAME], 0);
}
