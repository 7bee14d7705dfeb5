//! Ways for the board to be broken, or to lack something.

use std::fmt::{self, Display};

use clap::ValueEnum;

/// Each variant's comment is its line in `--help`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Defect {
    /// Acknowledges a reboot and keeps running
    RebootIgnored,
    /// Boots twice, and never again
    ThirdBootHangs,
    /// From its second boot on, it hangs in a start script on the card
    StartScriptHangs,
    /// Its port is there, and it is silent until its power has been switched off and on
    Wedged,
    /// Hangs in every reboot; only its power brings it back
    WarmBootHangs,
    /// The barometer does not start on one boot in three
    BaroMissesBoots,
    /// Crashes once, 3 s after it first hears a ground station, and leaves a fault file
    CrashesInRun,
    /// The card holds the fault file of an earlier crash
    FaultFile,
    /// The shell never answers
    NoShell,
    /// `perf` never returns
    ShellHangs,
    /// `sd_bench` prints errors without end
    ShellFloods,
    /// `help` lists `perf`, yet the command is not found
    PerfNotFound,
    /// `top` shows the navigator in state ERROR
    TaskInError,
    /// The navigator has 60 bytes of stack to spare
    StackLow,
    /// The CPU is 1 % idle
    CpuOverloaded,
    /// 3 kB of RAM are free
    RamLow,
    /// An IMU's count of bad transfers grows steadily
    ErrorsGrowing,
    /// `vehicle_attitude` is never published
    TopicMissing,
    /// The IMUs never give data
    ImuDead,
    /// A second IMU, which is calibrated, does not answer its driver
    SecondImuDead,
    /// The third of three IMUs is upside down
    ImuUpsideDown,
    /// The third IMU is a quarter turn off, which does not show while the board is level
    ImuTurned,
    /// The third IMU's accelerometer is fifty times as noisy
    ImuNoisy,
    /// The third IMU's accelerometer clips at rest
    ImuClipping,
    /// The third IMU is at 112 °C
    ImuHot,
    /// The third IMU's gyro turns the wrong way
    GyroReversed,
    /// The magnetometer is upside down
    MagUpsideDown,
    /// A second barometer reads 3 kPa too much
    BaroOffset,
    /// Each calibration writes an offset, and then fails
    CalibrationFails,
    /// The I/O processor never starts
    IoDead,
    /// The I/O processor's count of bad checksums grows steadily
    IoErrors,
    /// Nothing answers on the I2C connector, which is bus 1
    I2cDead,
    /// Every address answers on I2C bus 1
    I2cStuck,
    /// CAN2 receives nothing
    CanDead,
    /// DroneCAN node 124 reports an error
    CanNodeUnhealthy,
    /// The Ethernet link never comes up
    EthernetDown,
    /// The Ethernet link is up, and carries nothing
    EthernetDeaf,
    /// No channels come from the RC receiver
    RcDead,
    /// The RC channels do not follow the stick
    RcStuck,
    /// Analogue input 16 reads 0 V
    AdcShorted,
    /// The chip that keeps the parameters fails its read test
    MtdUnreadable,
    /// The chip that keeps the parameters does not answer at boot
    MtdDead,
    /// The third IMU's gyro feels no turn about its z axis
    GyroAxisDead,
    /// The LED has no green
    LedNoGreen,
    /// The buzzer is silent
    BuzzerDead,
    /// The safety switch does nothing
    SwitchDead,
    /// The heater gives no warmth
    HeaterDead,
    /// Output AUX3 gives no pulse
    OutputDead,
    /// `dataman` never starts
    DatamanDead,
    /// Parameter storage cannot be read, and each boot falls back on the card's copy
    ParamStorageUnreadable,
    /// The barometer's driver never starts
    BaroDead,
    /// The gyroscopes publish the same reading for ever
    SensorFrozen,
    /// Says that parameters are saved, and boots without them
    ParamsForgotten,
    /// Echoes a parameter's new value and keeps the old one
    ParamSetIgnored,
    /// Never sends the last parameter of its list
    ParamListShort,
    /// Mission item 137 comes back with another latitude
    MissionCorrupt,
    /// Mission item 7 comes back with another acceptance radius
    MissionParamCorrupt,
    /// Accepts a mission half-way through its upload, and does not store it
    MissionEarlyAck,
    /// The radio is silent for 7 s in every 20
    RadioGap,
    /// Forwards nothing between its links
    NoForwarding,
    /// Each USB replug costs 16 KiB of RAM
    ReplugLeak,
    /// Each USB replug leaves a MAVLink instance behind
    ReplugGhost,
    /// There is no SD card
    NoCard,
    /// The card mounts, but no file can be read or written
    CardDead,
    /// Single writes to the card take 900 ms, and logs have dropouts
    CardSlowWrite,
    /// The card sets one bit of each byte that MAVFTP writes
    CardCorrupts,
    /// The card is so full that starting a log deletes the old ones
    CardNearlyFull,
    /// `logger on` succeeds and starts no log
    LoggerWontStart,
    /// Each log ends in the middle of a record
    LogTruncated,
    /// MAVFTP sends nothing past a file's first 100,000 bytes
    FtpStalls,
    /// MAVFTP flips one bit, 200,000 bytes into a file
    FtpCorrupt,
    /// The jumpered UART loses one byte in 200
    UartLossy,
    /// The UARTs run at half the baud rate that was set
    UartSlow,
    /// The build lacks `simulator_sih` and its airframe
    NoSih,
    /// The build lacks `sd_bench`
    NoSdBench,
    /// The build lacks `sd_stress`
    NoSdStress,
    /// The build lacks `serial_test`
    NoSerialTest,
    /// `SYS_HITL` reads 2, yet commander is not in simulation mode
    OutputsLive,
    /// `px4io` runs in simulation, with motors assigned to its outputs
    Px4ioLive,
    /// `pwm_out` runs in simulation
    PwmOutLive,
    /// A vendor's driver of outputs, `acme_esc`, runs in simulation
    VendorDriverLive,
    /// A driver of outputs that has no command runs in simulation
    HiddenDriverLive,
    /// A preflight check always fails
    ArmingRefused,
    /// The vehicle falls on its way to mission item 2
    FlightCrashes,
    /// The vehicle leaves out mission item 2
    FlightSkipsWaypoint,
    /// A failsafe sends the vehicle home on its way to mission item 2
    FlightFailsafe,
    /// The bootloader stores one bit of an image wrongly, so its CRC differs
    BootloaderBadCrc,
    /// The bootloader stops answering 64 KiB into an image
    BootloaderStalls,
    /// A flash succeeds, and the old firmware boots
    BootsOldImage,
    /// Has ArduPilot's bootloader, and runs ArduPilot until it is flashed
    RunsArdupilot,
}

impl Display for Defect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_possible_value().map_or(Ok(()), |value| f.pad(value.get_name()))
    }
}
