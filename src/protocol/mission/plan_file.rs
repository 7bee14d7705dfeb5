//! A mission and a geofence as a QGroundControl `.plan`.

use serde_json::{Map, Value, json};

use super::item::{FRAME_MISSION, FRAME_RELATIVE_ALT, Item};

/// What the file is called wherever it is kept.
pub const NAME: &str = "stored_mission.plan";

const DO_JUMP: u16 = 177;
const POLYGON_INCLUSION: u16 = 5001;
const POLYGON_EXCLUSION: u16 = 5002;
const CIRCLE_INCLUSION: u16 = 5003;
const CIRCLE_EXCLUSION: u16 = 5004;
const FENCE_RETURN_POINT: u16 = 5000;
const FRAME_SEA_LEVEL: u8 = 5;
const AUTOPILOT_PX4: u8 = 12;

/// The file's text, from items as they were downloaded.
pub fn render(mission: &[Item], fence: &[Item]) -> String {
    // The board stores no planned home, but the format needs one.
    let first_place = mission.iter().chain(fence).find(|item| item.has_position());
    let [latitude, longitude] = first_place.map_or([0.0; 2], degrees);
    let items = (1..).zip(mission).map(|(number, item)| simple_item(number, &item.for_upload()));
    let plan = json!({
        "fileType": "Plan",
        "version": 1,
        "groundStation": "fmubench",
        "mission": {
            "version": 2,
            "firmwareType": AUTOPILOT_PX4,
            "plannedHomePosition": [latitude, longitude, 0],
            "items": items.collect::<Vec<_>>(),
        },
        "geoFence": geofence(fence),
        "rallyPoints": { "version": 2, "points": [] },
    });
    format!("{plan:#}\n")
}

/// NaN becomes `null`, as the format wants.
fn simple_item(number: u32, item: &Item) -> Value {
    let [mut p1, p2, p3, p4] = item.param_bits.map(f32::from_bits);
    if item.command == DO_JUMP {
        // The board counts items from 0, and the file from 1.
        p1 += 1.0;
    }
    let [x, y] = match item.frame {
        FRAME_MISSION => [item.x, item.y].map(coordinate),
        _ => degrees(item),
    };
    // A file has degrees, and so the frames without `_INT`.
    let frame = match item.frame {
        FRAME_SEA_LEVEL => 0,
        FRAME_RELATIVE_ALT => 3,
        other => other,
    };
    json!({
        "type": "SimpleItem",
        "doJumpId": number,
        "command": item.command,
        "frame": frame,
        "autoContinue": item.autocontinue,
        "params": [p1, p2, p3, p4, x, y, f32::from_bits(item.z_bits)],
    })
}

fn geofence(items: &[Item]) -> Value {
    let mut fence = Map::from_iter([("version".to_owned(), json!(2))]);
    let mut circles = Vec::new();
    let mut polygons = Vec::new();
    let mut items = items.iter();
    while let Some(item) = items.next() {
        let size = f32::from_bits(item.param_bits[0]);
        let inclusion = matches!(item.command, POLYGON_INCLUSION | CIRCLE_INCLUSION);
        match item.command {
            CIRCLE_INCLUSION | CIRCLE_EXCLUSION => {
                let circle = json!({ "center": degrees(item), "radius": size });
                circles.push(json!({ "version": 1, "inclusion": inclusion, "circle": circle }));
            }
            POLYGON_INCLUSION | POLYGON_EXCLUSION => {
                let others = items.by_ref().take((size as usize).saturating_sub(1));
                let corners: Vec<_> = std::iter::once(item).chain(others).map(degrees).collect();
                polygons.push(json!({ "version": 1, "inclusion": inclusion, "polygon": corners }));
            }
            FENCE_RETURN_POINT => {
                let [latitude, longitude] = degrees(item);
                let point = json!([latitude, longitude, f32::from_bits(item.z_bits)]);
                fence.insert("breachReturn".to_owned(), point);
            }
            _ => {}
        }
    }
    fence.insert("circles".to_owned(), circles.into());
    fence.insert("polygons".to_owned(), polygons.into());
    fence.into()
}

fn degrees(item: &Item) -> [f64; 2] {
    [item.x, item.y].map(|units| coordinate(units) / 1e7)
}

fn coordinate(units: i32) -> f64 {
    if Item::UNSET.contains(&units) { f64::NAN } else { units.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plan(mission: &[Item], fence: &[Item]) -> Value {
        serde_json::from_str(&render(mission, fence)).unwrap()
    }

    #[test]
    fn items_are_written_as_a_ground_station_would_send_them() {
        let roi = Item::new(201, 6, [0.0, 0.0, 0.0, f32::NAN], (473_980_000, -85_460_000, 5.0));
        let jump = Item::new(DO_JUMP, 2, [0.0, 4.0, 0.0, 0.0], (9, i32::MAX, 0.0));
        let items = &plan(&[roi, jump], &[])["mission"]["items"];
        assert_eq!((&items[0]["command"], &items[0]["frame"]), (&json!(80), &json!(3)));
        assert_eq!(items[0]["params"], json!([3.0, 0.0, 0.0, null, 47.398, -8.546, 5.0]));
        assert_eq!(items[0]["doJumpId"], 1);
        assert_eq!(items[1]["params"], json!([1.0, 4.0, 0.0, 0.0, 9.0, null, 0.0]));
    }

    #[test]
    fn a_fence_is_split_into_its_shapes() {
        let item =
            |command, size| Item::new(command, 5, [size, 0.0, 0.0, 0.0], (0, 5_000_000, 0.0));
        let mut items = vec![item(POLYGON_EXCLUSION, 3.0); 6];
        items.push(item(CIRCLE_INCLUSION, 150.0));
        let fence = &plan(&[], &items)["geoFence"];
        let corner = [0.0, 0.5];
        let triangle = json!({ "version": 1, "inclusion": false, "polygon": ([corner; 3]) });
        assert_eq!(fence["polygons"], json!([triangle, triangle]));
        assert_eq!(fence["circles"][0]["circle"], json!({ "center": corner, "radius": 150.0 }));
    }
}
