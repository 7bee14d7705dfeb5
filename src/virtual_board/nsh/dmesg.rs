//! `dmesg`: the end of what the console has shown since the boot.

use super::job::Process;
use super::{GREETING, PROMPT, lines};
use crate::virtual_board::firmware::System;
use crate::virtual_board::{Defect, Quirk};

/// `BOARD_CONSOLE_BUFFER_SIZE`.
const BUFFER_BYTES: usize = 4096;
const KEPT_NOTICES: usize = 20;

pub fn dmesg(_: &[&str], system: &mut System) -> Process {
    let recent = system.notices.iter().skip(system.notices.len().saturating_sub(KEPT_NOTICES));
    let notices = lines(recent.map(|notice| {
        let level = if (notice.severity as u8) < 5 { "WARN" } else { "INFO" };
        format!("{level}  [{}] {}", notice.module, notice.text)
    }));
    let nag = "WARN  [health_and_arming_checks] Preflight Fail: Yaw estimate error\n";
    let nags = if system.is(Quirk::OnForDays) && system.boots == 1 {
        nag.repeat(70)
    } else {
        String::new()
    };
    let log = [start_script(system), system.console.clone(), notices, nags].concat();
    Process::prints(log.get(log.len().saturating_sub(BUFFER_BYTES)..).unwrap_or(&log))
}

/// Like a board's, it holds a harmless ERROR and the debug console's own prompt.
pub fn start_script(system: &System) -> String {
    let only_if = |happened: bool, text| if happened { text } else { "" };
    let import = only_if(
        system.import_failed,
        "ERROR [param] importing from '/fs/mtd_params' failed (-1)\n\
         ERROR [init] param import failed\n",
    );
    let second_imu = only_if(
        system.has(Defect::SecondImuDead),
        "ERROR [SPI_I2C] bmi088: no instance started (no device on bus?)\n",
    );
    let baro = if system.has(Defect::BaroDead) {
        "ERROR [SPI_I2C] bmp388: no instance started (no device on bus?)"
    } else {
        "bmp388 #0 on I2C bus 2 address 0x76"
    };
    let io = only_if(system.has(Defect::IoDead), "PX4IO start failed\n");
    let dataman = only_if(
        !system.runs_dataman(),
        "WARN  [dataman] Could not open data manager file /fs/microsd/dataman\n",
    );
    let mtd = only_if(
        system.has(Defect::MtdDead),
        "ERROR [PX4_MTD] mtd failure: -5 bus 2 address 0 class 1\n",
    );
    format!(
        "{mtd}{}ERROR [bsondump] open '/fs/mtd_caldata' failed (2)\n\
         INFO  [param] selected parameter default file /fs/mtd_params\n\
         INFO  [param] importing from '/fs/mtd_params'\n\
         {import}Loading airframe: /etc/init.d/airframes/{}\n\
         icm42688p #0 on SPI bus 1\n\
         {second_imu}{baro}\n\
         {io}Starting MAVLink on /dev/ttyS1\n\
         INFO  [logger] logger started (mode=all)\n\
         {GREETING}{PROMPT}\
         INFO  [cdcacm_autostart] Starting mavlink on /dev/ttyACM0 (SYS_USB_AUTO=2)\n\
         {dataman}",
        system.ver_all(),
        if system.sih { "1100_rc_quad_x_sih.hil" } else { "4001_quad_x" },
    )
}
