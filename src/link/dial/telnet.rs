//! As much of Telnet as a serial port's server needs (RFC 854, 856 and 2217).

const IAC: u8 = 255;
const DONT: u8 = 254;
const DO: u8 = 253;
const WONT: u8 = 252;
const WILL: u8 = 251;
const BEGIN_OPTION: u8 = 250;
const END_OPTION: u8 = 240;
const BINARY: u8 = 0;
const SUPPRESS_GO_AHEAD: u8 = 3;
const COM_PORT: u8 = 44;
const SET_BAUDRATE: u8 = 1;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Decoder {
    #[default]
    Data,
    Command,
    Negotiation(u8),
    Option,
    CommandInOption,
}

/// Asks for all that we want. What the server then says of these needs no answer.
pub fn greeting(baud: Option<u32>) -> Vec<u8> {
    let both_ways = [BINARY, SUPPRESS_GO_AHEAD].map(|option| [IAC, WILL, option, IAC, DO, option]);
    let mut bytes = [both_ways.as_flattened(), &[IAC, WILL, COM_PORT]].concat();
    if let Some(baud) = baud {
        bytes.extend([IAC, BEGIN_OPTION, COM_PORT, SET_BAUDRATE]);
        bytes.extend(encode(&baud.to_be_bytes()));
        bytes.extend([IAC, END_OPTION]);
    }
    bytes
}

pub fn encode(data: &[u8]) -> Vec<u8> {
    data.iter().flat_map(|&byte| std::iter::repeat_n(byte, 1 + usize::from(byte == IAC))).collect()
}

impl Decoder {
    /// The port's data among `bytes`, and our refusals of the options that they ask for.
    pub fn decode(&mut self, bytes: &[u8]) -> (Vec<u8>, Vec<u8>) {
        let (mut data, mut refusals) = (Vec::new(), Vec::new());
        for &byte in bytes {
            *self = match (*self, byte) {
                (Self::Data, IAC) => Self::Command,
                (Self::Data, _) | (Self::Command, IAC) => {
                    data.push(byte);
                    Self::Data
                }
                (Self::Command, WILL..=DONT) => Self::Negotiation(byte),
                (Self::Negotiation(verb @ (WILL | DO)), option)
                    if ![BINARY, SUPPRESS_GO_AHEAD, COM_PORT].contains(&option) =>
                {
                    refusals.extend([IAC, if verb == WILL { DONT } else { WONT }, option]);
                    Self::Data
                }
                (Self::Option, IAC) => Self::CommandInOption,
                (Self::CommandInOption, END_OPTION) | (Self::Negotiation(_), _) => Self::Data,
                (Self::Command, BEGIN_OPTION) | (Self::Option | Self::CommandInOption, _) => {
                    Self::Option
                }
                // The other commands have no argument.
                (Self::Command, _) => Self::default(),
            };
        }
        (data, refusals)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    #[test]
    fn ser2nets_greeting_holds_no_data_and_only_its_echo_is_refused() {
        let greeting = hex::decode("fffb03fffd03fffb01fffe01fffd00fffb00fffd2c").unwrap();
        assert_eq!(Decoder::default().decode(&greeting), (vec![], vec![IAC, DONT, 1]));
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn data_comes_through_however_it_is_cut(
            data in vec(prop_oneof![any::<u8>(), 250..=255_u8], 0..200),
            baud: u32,
            piece in 1..20_usize,
        ) {
            let wire = [encode(&data), greeting(Some(baud | 0xff00)), encode(&data)].concat();
            let mut decoder = Decoder::default();
            let read: Vec<_> = wire.chunks(piece).flat_map(|it| decoder.decode(it).0).collect();
            prop_assert_eq!(read, data.repeat(2));
        }
    }
}
