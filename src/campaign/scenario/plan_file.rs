//! A QGroundControl `.plan`, moved from where it was drawn to where the plant flies.

use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use glam::DVec3;
use mavlink::dialects::common::MavMissionType;
use serde::Deserialize;

use crate::campaign::flight::goal::SLOWEST;
use crate::campaign::script::{MAX_DISTANCE_M, MAX_WAITING_SECONDS};
use crate::campaign::{counted, json_syntax};
use crate::plant::world::{Geodetic, HOME};
use crate::protocol::mission::Item;
use crate::protocol::mission::item::{FRAME_MISSION, FRAME_RELATIVE_ALT, WAYPOINT};
use crate::text::{self, InputError, Locate, bail, excerpt};

const MAX_BYTES: u64 = 8 << 20;
/// In each of its three lists.
const MAX_ITEMS: usize = 2000;
const FRAME_SEA_LEVEL: u8 = 5;
const LOITER_TIME: u16 = 19;
const NAV_DELAY: u16 = 93;
const DO_JUMP: u16 = 177;
const POLYGON_INCLUSION: u16 = 5001;
const CIRCLE_INCLUSION: u16 = 5003;
const RALLY_POINT: u16 = 5100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FlightPlan {
    name: String,
    pub mission: Vec<Item>,
    pub fence: Vec<Item>,
    pub rally: Vec<Item>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PlanEntry {
    file_type: String,
    mission: MissionEntry,
    #[serde(default)]
    geo_fence: FenceEntry,
    #[serde(default)]
    rally_points: RallyEntry,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct MissionEntry {
    planned_home_position: [f64; 3],
    items: Vec<ItemEntry>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ItemEntry {
    command: Option<u16>,
    frame: Option<u8>,
    params: Option<[Option<f64>; 7]>,
    auto_continue: Option<bool>,
    do_jump_id: Option<u32>,
    complex_item_type: Option<String>,
    /// A survey or a corridor scan carries the simple items that it stands for.
    #[serde(rename = "TransectStyleComplexItem")]
    transects: Option<Transects>,
}

#[derive(Deserialize)]
struct Transects {
    #[serde(rename = "Items")]
    items: Vec<ItemEntry>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct FenceEntry {
    polygons: Vec<PolygonEntry>,
    circles: Vec<CircleEntry>,
    /// The first version of the format had one, in this place.
    polygon: Vec<[f64; 2]>,
}

#[derive(Deserialize)]
struct PolygonEntry {
    inclusion: bool,
    polygon: Vec<[f64; 2]>,
}

#[derive(Deserialize)]
struct CircleEntry {
    inclusion: bool,
    circle: Circle,
}

#[derive(Deserialize)]
struct Circle {
    center: [f64; 2],
    radius: f32,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct RallyEntry {
    points: Vec<[f64; 3]>,
}

impl FlightPlan {
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let name = text::one_line(&path.file_name().unwrap_or_default().to_string_lossy());
        let text = text::read(path, MAX_BYTES).at("cannot read it");
        text.and_then(|text| Self::parse(name, &text)).in_file(path)
    }

    pub(super) fn parse(name: String, text: &str) -> Result<Self, InputError> {
        json_syntax::check(text).at("it is not valid JSON")?;
        let entry: PlanEntry = serde_json::from_str(text).at("it is not a QGroundControl plan")?;
        if !entry.file_type.eq_ignore_ascii_case("plan") {
            bail!("its fileType is `{}`, not Plan", excerpt(&entry.file_type));
        }
        let [latitude, longitude, altitude] = entry.mission.planned_home_position;
        let site = Site(Geodetic { latitude, longitude, altitude });
        let rally = entry.rally_points.points.iter().map(|&[latitude, longitude, height]| {
            let (x, y) = site.moved([latitude, longitude])?;
            Ok(Item::new(RALLY_POINT, FRAME_RELATIVE_ALT, [0.0; 4], (x, y, height as f32)))
        });
        let plan = Self {
            name,
            mission: site.mission(&entry.mission.items)?,
            rally: rally.collect::<Result<_, InputError>>().at("rallyPoints")?,
            fence: site.fence(entry.geo_fence).at("geoFence")?,
        };
        if plan.lists().any(|(_, items)| items.len() > MAX_ITEMS) {
            bail!("one of its lists has more than the limit of {MAX_ITEMS} items");
        }
        Ok(plan)
    }

    pub(super) fn with_route(self: &Arc<Self>) -> Result<Arc<Self>, InputError> {
        if self.mission.is_empty() {
            bail!("{} has no mission items; to upload only its fence, use Fence", self.name);
        }
        Ok(self.clone())
    }

    pub(super) fn fence_only(&self) -> Result<Arc<Self>, InputError> {
        if self.fence.is_empty() {
            bail!("{} has no fence", self.name);
        }
        Ok(Arc::new(Self { mission: Vec::new(), ..self.clone() }))
    }

    /// Those that have items. PX4 checks a mission against the fence, so that goes first.
    pub fn lists(&self) -> impl Iterator<Item = (MavMissionType, &[Item])> {
        let lists = [
            (MavMissionType::MAV_MISSION_TYPE_FENCE, self.fence.as_slice()),
            (MavMissionType::MAV_MISSION_TYPE_RALLY, &self.rally),
            (MavMissionType::MAV_MISSION_TYPE_MISSION, &self.mission),
        ];
        lists.into_iter().filter(|(_, items)| !items.is_empty())
    }

    /// The longest that the route and the way home can take.
    pub fn longest_seconds(&self) -> f64 {
        let first = |item: &Item| f64::from(f32::from_bits(item.param_bits[0])).max(0.0);
        let repeats = |item: &Item| f64::from(f32::from_bits(item.param_bits[1])).max(0.0);
        let of = |commands: &'static [u16]| {
            self.mission.iter().filter(|it| commands.contains(&it.command))
        };
        let points = self.mission.iter().filter(|item| has_place(item)).map(|item| {
            let above = if item.frame == FRAME_SEA_LEVEL { 0.0 } else { HOME.altitude };
            let altitude = above + f64::from(f32::from_bits(item.z_bits)).max(0.0);
            let [latitude, longitude] = [item.x, item.y].map(|units| f64::from(units) / 1e7);
            Geodetic { latitude, longitude, altitude }.offset_from(HOME)
        });
        let route: Vec<_> = [DVec3::ZERO].into_iter().chain(points).chain([DVec3::ZERO]).collect();
        let travel: f64 = route.array_windows().map(|[a, b]| ((*b - *a) / SLOWEST).length()).sum();
        let waits: f64 = of(&[WAYPOINT, LOITER_TIME, NAV_DELAY]).map(first).sum();
        let laps = 1.0 + of(&[DO_JUMP]).map(repeats).sum::<f64>();
        (laps * (travel + waits)).min(MAX_WAITING_SECONDS)
    }
}

fn has_place(item: &Item) -> bool {
    item.frame != FRAME_MISSION && (item.x, item.y) != (0, 0) && item.x != i32::MAX
}

/// The plan's own home.
struct Site(Geodetic);

impl Site {
    fn mission(&self, entries: &[ItemEntry]) -> Result<Vec<Item>, InputError> {
        let mut simple = Vec::new();
        for (entry, number) in entries.iter().zip(1..) {
            match (&entry.transects, &entry.complex_item_type) {
                (Some(survey), _) => simple.extend(survey.items.iter().map(|it| (number, it))),
                (None, Some(kind)) => bail!(
                    "item {number} is a {}, whose waypoints QGroundControl does not save; draw \
                     it with simple items",
                    excerpt(kind)
                ),
                (None, None) => simple.push((number, entry)),
            }
        }
        let item = |&(number, entry): &(usize, &ItemEntry)| {
            let jump_to = |id| simple.iter().position(|(_, it)| it.do_jump_id.map(f64::from) == id);
            self.item(entry, jump_to).at(format_args!("item {number}"))
        };
        let mut items =
            simple.iter().take(MAX_ITEMS + 1).map(item).collect::<Result<Vec<_>, _>>()?;
        items.iter_mut().take(1).for_each(|first| first.current = true);
        Ok(items)
    }

    fn item(
        &self,
        entry: &ItemEntry,
        jump_to: impl Fn(Option<f64>) -> Option<usize>,
    ) -> Result<Item, InputError> {
        let (Some(command), Some(frame), Some(params)) = (entry.command, entry.frame, entry.params)
        else {
            bail!("it needs a command, a frame and params");
        };
        let [mut first, second, third, fourth, x, y, z] = params;
        if command == DO_JUMP {
            let Some(index) = jump_to(first) else {
                bail!("no item has the doJumpId that it jumps to")
            };
            first = Some(index as f64);
        }
        // The file has degrees, and the link has the `_INT` frames.
        let (frame, lift) = match frame {
            0 | FRAME_SEA_LEVEL => (FRAME_SEA_LEVEL, HOME.altitude - self.0.altitude),
            3 | FRAME_RELATIVE_ALT => (FRAME_RELATIVE_ALT, 0.0),
            FRAME_MISSION => (FRAME_MISSION, 0.0),
            other => bail!("its frame is {other}; PX4 takes heights above home (3) or the sea (0)"),
        };
        let (x, y) = match (x, y) {
            (Some(x), Some(y)) if frame != FRAME_MISSION && (x, y) != (0.0, 0.0) => {
                self.moved([x, y])?
            }
            _ => [x, y].map(|it| it.map_or(i32::MAX, |it| it as i32)).into(),
        };
        let float = |value: Option<f64>| value.map_or(f32::NAN, |value| value as f32);
        let params = [first, second, third, fourth].map(float);
        let item = Item::new(command, frame, params, (x, y, float(z.map(|z| z + lift))));
        Ok(Item { autocontinue: entry.auto_continue.unwrap_or(true), ..item })
    }

    fn fence(
        &self,
        FenceEntry { mut polygons, circles, polygon }: FenceEntry,
    ) -> Result<Vec<Item>, InputError> {
        polygons.extend((!polygon.is_empty()).then_some(PolygonEntry { inclusion: true, polygon }));
        // Each command for an exclusion follows that for an inclusion.
        let item = |inclusion_command: u16, inclusion: bool, size, point| {
            let (x, y) = self.moved(point)?;
            let command = inclusion_command + u16::from(!inclusion);
            Ok::<_, InputError>(Item::new(
                command,
                FRAME_SEA_LEVEL,
                [size, 0.0, 0.0, 0.0],
                (x, y, 0.0),
            ))
        };
        let mut items = Vec::new();
        for PolygonEntry { inclusion, polygon } in polygons {
            if polygon.len() < 3 {
                bail!("a polygon needs 3 corners, and one has {}", polygon.len());
            }
            for &corner in &polygon {
                items.push(item(POLYGON_INCLUSION, inclusion, polygon.len() as f32, corner)?);
            }
        }
        for CircleEntry { inclusion, circle } in circles {
            items.push(item(CIRCLE_INCLUSION, inclusion, circle.radius, circle.center)?);
        }
        Ok(items)
    }

    /// The point that lies as far from our home as this one does from the plan's, in 1e-7 degrees.
    fn moved(&self, [latitude, longitude]: [f64; 2]) -> Result<(i32, i32), InputError> {
        let offset = Geodetic { latitude, longitude, ..self.0 }.offset_from(self.0);
        if !(0.0..=MAX_DISTANCE_M).contains(&offset.length()) {
            bail!("a point is over the limit of {MAX_DISTANCE_M} m from plannedHomePosition");
        }
        let place = Geodetic::of(offset);
        Ok([place.latitude, place.longitude].map(|degrees| (degrees * 1e7).round() as i32).into())
    }
}

impl Display for FlightPlan {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lists = [
            (&self.mission, "mission item"),
            (&self.fence, "fence point"),
            (&self.rally, "rally point"),
        ];
        let filled = lists.iter().filter(|(items, _)| !items.is_empty());
        let counts: Vec<_> = filled.map(|(items, noun)| counted(items.len(), noun)).collect();
        write!(f, "{} ({})", self.name, counts.join(", "))
    }
}
