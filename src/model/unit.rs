//! Where a unit is being tested, and by whom.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Production {
    pub station: Option<String>,
    pub operator: Option<String>,
    pub lot: Option<String>,
}

/// What a profile's programs are told of the board in front of them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Unit {
    pub serial: Option<String>,
    pub slot: String,
}

impl Production {
    pub fn facts(&self) -> [(&'static str, Option<String>); 3] {
        let Self { station, operator, lot } = self.clone();
        [("Station", station), ("Operator", operator), ("Lot", lot)]
    }

    pub fn is_unknown(&self) -> bool {
        *self == Self::default()
    }
}
