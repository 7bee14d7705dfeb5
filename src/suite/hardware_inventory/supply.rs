//! The supply rails (`src/drivers/adc/board_adc/ADC.cpp`), and the card.

use crate::board::nsh::Sample;
use crate::harness::options::Band;
use crate::harness::topics::Topic;
use crate::harness::{Bench, Stop, capabilities};
use crate::model::Measurement;

/// USB may deliver 4.4 V, and there is a diode behind it.
const RAIL_5V_ON_USB: Band = Band { min: 4.0, max: 5.6 };
const RAIL_5V: Band = Band { min: 4.5, max: 5.6 };
const RAIL_3V3: Band = Band { min: 3.0, max: 3.6 };
/// An input that reads less is not wired on this design: a board with a dead rail would not be
/// talking, or would lack its sensors.
const UNWIRED_V: f64 = 1.0;

#[derive(Debug, clap::Args)]
pub struct RailLimits {
    /// The 5 V rail, which must then be measured [default: 4.5..5.6, or from 4 on USB]
    #[arg(long, value_name = "MIN..MAX")]
    rail_5v: Option<Band>,
    /// The sensors' 3.3 V rails, of which one must then be measured [default: 3..3.6]
    #[arg(long, value_name = "MIN..MAX")]
    rail_3v3: Option<Band>,
}

/// In volts, those that the board measures.
#[derive(Clone, Debug, Default)]
pub struct Rails {
    pub five: Option<f64>,
    /// By the rail's number, from 1.
    pub sensors: Vec<(u8, f64)>,
    is_on_usb: bool,
    overloaded: Vec<&'static str>,
}

impl Rails {
    pub(super) fn of(power: &Sample) -> Self {
        let valid = power.number("sensors3v3_valid").unwrap_or_default() as u8;
        let sensors = (1..=8).zip(power.numbers("sensors3v3").unwrap_or_default());
        Self {
            five: power.number("voltage5v_v").filter(|&volts| volts > UNWIRED_V),
            sensors: sensors
                .filter(|&(rail, volts)| valid & (1 << (rail - 1)) != 0 && volts > UNWIRED_V)
                .collect(),
            is_on_usb: power.is_set("usb_connected"),
            overloaded: ["periph_5v_oc", "hipower_5v_oc"]
                .into_iter()
                .filter(|flag| power.is_set(flag))
                .collect(),
        }
    }
}

impl RailLimits {
    pub async fn judge(&self, bench: &Bench) -> Result<Rails, Stop> {
        bench.doing("reading the rails");
        let mut topic = Topic::new(bench, "system_power");
        let (heard, _) = topic.look().await?;
        topic.cite()?;
        let rails = heard.instances.values().next().map(Rails::of).unwrap_or_default();
        let figures = self.figures(&rails);
        if figures.is_empty() {
            bench.note("this board measures no supply rail");
        }
        for figure in figures {
            bench.hold_to_limits(figure);
        }
        if !rails.overloaded.is_empty() {
            let finding = format!("over-current: {}", rails.overloaded.join(", "));
            // Commander does not trust these flags on USB power either
            // (`src/modules/commander/HealthAndArmingChecks/checks/powerCheck.cpp`).
            if rails.is_on_usb { bench.warn(finding) } else { bench.fail("rail current", finding) }
        }
        Ok(rails)
    }

    /// A rail that has limits and is not measured counts as 0 V.
    pub(super) fn figures(&self, rails: &Rails) -> Vec<Measurement> {
        let usual = if rails.is_on_usb { RAIL_5V_ON_USB } else { RAIL_5V };
        let five = rails.five.or(self.rail_5v.map(|_| 0.0)).map(|volts| {
            self.rail_5v.unwrap_or(usual).limit(Measurement::new("rail 5v", volts, "V"))
        });
        let unmeasured = self.rail_3v3.filter(|_| rails.sensors.is_empty()).map(|_| (1, 0.0));
        let sensors = rails.sensors.iter().copied().chain(unmeasured).map(|(rail, volts)| {
            let figure = Measurement::new(format_args!("rail 3v3 {rail}"), volts, "V");
            self.rail_3v3.unwrap_or(RAIL_3V3).limit(figure)
        });
        five.into_iter().chain(sensors).collect()
    }
}

/// Gives the card's size in MiB, if there is one and the firmware says.
pub async fn judge_card(bench: &Bench, min_mib: Option<f64>) -> Result<Option<f64>, Stop> {
    let is_mounted = capabilities::has_card(bench).await?;
    let space = if is_mounted { bench.board.card_space().await } else { None };
    let size = space.map(|space| f64::from(space.total_mib).round()).filter(|&size| size > 0.0);
    let absence = if is_mounted { "the card's size is not reported" } else { "no card is mounted" };
    match (size, min_mib) {
        (Some(size), min) => {
            bench.hold_to_limits(Measurement { min, ..Measurement::new("card", size, "MiB") });
        }
        (None, Some(_)) => bench.fail("card", absence),
        (None, None) => bench.note(absence),
    }
    Ok(size)
}
