//! The CRC-32 of PX4's bootloader and of MAVFTP.

use crc::{Algorithm, CRC_32_ISO_HDLC, Crc};

/// zlib's polynomial, with neither its initial value nor its final inversion (`src/lib/crc/crc.c`).
pub static PX4_CRC32: Crc<u32> =
    Crc::<u32>::new(&Algorithm { init: 0, xorout: 0, check: 0x2dfd_2d88, ..CRC_32_ISO_HDLC });

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn differs_from_zlib_as_the_firmware_does() {
        assert_eq!(PX4_CRC32.checksum(b"123456789"), 0x2dfd_2d88);
    }
}
