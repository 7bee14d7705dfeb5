//! Figures as the screen shows them.

/// `02:41`, or `3:02:41` from an hour on.
pub fn clock(seconds: f64) -> String {
    let seconds = seconds as u64;
    match (seconds / 3600, seconds / 60 % 60, seconds % 60) {
        (0, minutes, seconds) => format!("{minutes:02}:{seconds:02}"),
        (hours, minutes, seconds) => format!("{hours}:{minutes:02}:{seconds:02}"),
    }
}

/// `3.4s`, or a clock once tenths no longer matter.
pub fn duration(seconds: f64) -> String {
    if seconds < 99.95 { format!("{seconds:.1}s") } else { clock(seconds) }
}

pub fn bytes(count: f64) -> String {
    match count {
        ..999.5 => format!("{count:.0} B"),
        ..99_950.0 => format!("{:.1} kB", count / 1e3),
        ..999_500.0 => format!("{:.0} kB", count / 1e3),
        _ => format!("{:.1} MB", count / 1e6),
    }
}

/// To three decimals, without the zeros at the end.
pub fn number(value: f64) -> String {
    format!("{value:.3}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn figures_change_their_unit_before_they_outgrow_their_column() {
        assert_eq!([99.94, 99.96, 3723.0].map(duration), ["99.9s", "01:39", "1:02:03"]);
        assert_eq!(
            [999.0, 999.6, 99_960.0, 2.2e6].map(bytes),
            ["999 B", "1.0 kB", "100 kB", "2.2 MB"]
        );
        assert_eq!([100.0, 0.25, 0.0].map(number), ["100", "0.25", "0"]);
    }
}
