//! PX4's drivers for the chips that a flight controller carries, by how their names start
//! (`src/drivers/{imu,magnetometer,barometer}`).

const IMUS: [&str; 11] =
    ["adis", "bmi", "fxas", "fxos", "iam", "icm", "iim", "l3gd", "lsm", "mpu", "sch16"];
const MAGNETOMETERS: [&str; 13] = [
    "af98", "ak0", "ak8", "bmm", "hmc", "iis2", "ist8", "lis2", "lis3", "mmc", "qmc", "rm3100",
    "vcm",
];
const BAROMETERS: [&str; 12] = [
    "bmp", "dps", "icp", "lps22", "lps25", "mpc2520", "mpl3115", "ms56", "ms5837", "spa06",
    "spl06", "tcbp",
];
/// The I/O processor's driver, and the modules that take every sample of an IMU.
const OTHERS: [&str; 4] = ["px4io", "vehicle_imu", "vehicle_angular_velocity", "sensors"];

pub fn is_imu(driver: &str) -> bool {
    IMUS.iter().any(|start| driver.starts_with(start))
}

/// Whether it runs only where its chip has answered, and needs nothing that is plugged in.
pub fn is_on_board(driver: &str) -> bool {
    let starts = [&IMUS[..], &MAGNETOMETERS, &BAROMETERS, &OTHERS];
    starts.into_iter().flatten().any(|start| driver.starts_with(start))
}
