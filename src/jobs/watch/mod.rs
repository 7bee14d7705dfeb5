//! Follows uORB topics until it is cancelled. The values come back as `Point` events, in the board's
//! own time.

mod streams;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use self::streams::{ACCEL, GYRO, Place, STREAMS, Stream};
use crate::board::nsh::{Listener, Sample, Topics};
use crate::harness::capabilities::{COMMAND_LIMIT, lack_of};
use crate::harness::{Bench, Job, OrFail, Stop, options};
use crate::link::Inbox;
use crate::model::{BenchError, EventKind};

const CHECK: &str = "watch";
const PAUSE: Duration = Duration::from_millis(50);
/// For a topic that is only open, and not plotted.
const GLANCE_PERIOD: Duration = Duration::from_millis(500);
/// After this long without a message, `listener` takes over.
const STREAM_SILENCE: Duration = Duration::from_secs(2);
const FAST_HZ: f32 = 50.0;
/// On a radio, which is slower than this to answer.
const SLOW_HZ: f32 = 10.0;
const SLOW_ROUND_TRIP: Duration = Duration::from_millis(40);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Watched {
    /// A change in this lists the topics again.
    pub listing: u32,
    /// The topic whose fields are wanted.
    pub open: Option<String>,
    pub plotted: Vec<Signal>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signal {
    pub topic: String,
    pub instance: u8,
    pub field: String,
}

/// As the name of its series.
impl Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}.{}", self.topic, self.instance, self.field)
    }
}

impl Signal {
    fn place(&self) -> Option<Place> {
        Place::of(&self.topic, self.instance, &self.field)
    }
}

/// What is watched can change while the job runs.
#[derive(Debug)]
pub struct Watch(pub watch::Receiver<Watched>);

struct Watcher<'a> {
    bench: &'a Bench,
    inbox: Inbox,
    has_listener: bool,
    /// The messages that are wanted, each with when it was last heard.
    streams: BTreeMap<u32, Instant>,
    glanced: Option<(String, Instant)>,
}

impl Job for Watch {
    fn start<'a>(&'a self, bench: &'a Bench) -> BoxFuture<'a, Result<(), Stop>> {
        self.run(bench).boxed()
    }

    fn reboots(&self) -> bool {
        false
    }
}

impl Watch {
    async fn run(&self, bench: &Bench) -> Result<(), Stop> {
        let has_shell = bench.board.identity().or_fail(CHECK)?.hw_arch.is_some();
        let has_listener = has_shell && !bench.board.capabilities().await.lacks("listener");
        if !has_listener {
            let cause =
                if has_shell { lack_of("listener") } else { "the shell does not answer".into() };
            bench.warn(format_args!("only what MAVLink carries can be plotted, since {cause}"));
        }
        let inbox = bench.link().subscribe(&Stream::all_ids());
        let mut watcher =
            Watcher { bench, inbox, has_listener, streams: BTreeMap::new(), glanced: None };
        let mut listed = None;
        loop {
            let wanted = self.0.borrow().clone();
            if listed.replace(wanted.listing) != Some(wanted.listing) {
                watcher.list().await.or_fail(CHECK)?;
            }
            watcher.tune_streams(&wanted).await.or_fail(CHECK)?;
            watcher.read_streams(&wanted);
            watcher.listen(&wanted).await.or_fail(CHECK)?;
            bench.show_life();
            sleep(PAUSE).await;
        }
    }
}

impl Watcher<'_> {
    async fn list(&self) -> Result<(), BenchError> {
        let mut rates = Vec::new();
        if self.has_listener {
            let output = self.bench.shell().run_unseen("uorb top -1 -a", COMMAND_LIMIT).await?;
            let topics = Topics::parse(&output.raw).unwrap_or_default();
            rates.extend(topics.rates.into_iter().map(|(instance, rate)| (instance, Some(rate))));
        }
        if rates.is_empty() {
            let streamed = STREAMS
                .iter()
                .flat_map(|it| (0..it.instances()).map(|n| format!("{}#{n}", it.topic)));
            rates.extend(
                streamed.collect::<BTreeSet<_>>().into_iter().map(|instance| (instance, None)),
            );
        }
        self.bench.emit(EventKind::Topics { rates });
        Ok(())
    }

    async fn tune_streams(&mut self, wanted: &Watched) -> Result<(), BenchError> {
        let board = &self.bench.board;
        let ids: BTreeSet<_> =
            wanted.plotted.iter().filter_map(|it| Some(it.place()?.id)).collect();
        let unwanted: Vec<_> = self.streams.extract_if(.., |id, _| !ids.contains(id)).collect();
        for (id, _) in unwanted {
            if let Some(&undo) = board.journal()?.unwrap_or_default().streams.get(&id) {
                board.put_rate_back(id, undo).await?;
            }
        }
        let is_slow =
            board.link().status(|it| it.has_radio || it.round_trip > Some(SLOW_ROUND_TRIP));
        for id in ids.into_iter().filter(|id| !self.streams.contains_key(id)).collect::<Vec<_>>() {
            match board.speed_up(id, if is_slow { SLOW_HZ } else { FAST_HZ }).await {
                // A small build lacks some streams.
                Ok(()) | Err(BenchError::Board(_)) => drop(self.streams.insert(id, Instant::now())),
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    fn read_streams(&mut self, wanted: &Watched) {
        while let Some(received) = self.inbox.waiting() {
            let Some(heard) = self.streams.get_mut(&received.frame.id) else { continue };
            *heard = Instant::now();
            for signal in &wanted.plotted {
                if let Some((seconds, value)) =
                    signal.place().and_then(|it| it.read(&received.frame))
                {
                    self.bench.plot(&signal.to_string(), seconds, value);
                }
            }
        }
    }

    async fn listen(&mut self, wanted: &Watched) -> Result<(), BenchError> {
        let is_streamed = |signal: &&Signal| {
            let heard = signal.place().and_then(|place| self.streams.get(&place.id));
            heard.is_some_and(|heard| heard.elapsed() < STREAM_SILENCE)
        };
        let signals: Vec<_> = wanted.plotted.iter().filter(|signal| !is_streamed(signal)).collect();
        let is_fresh = |(topic, at): &(String, Instant)| {
            Some(topic) == wanted.open.as_ref() && at.elapsed() < GLANCE_PERIOD
        };
        let glance = wanted.open.as_ref().filter(|_| !self.glanced.as_ref().is_some_and(is_fresh));
        for topic in signals.iter().map(|it| &it.topic).chain(glance).collect::<BTreeSet<_>>() {
            for (instance, (seconds, fields)) in self.look(topic).await? {
                for signal in
                    signals.iter().filter(|it| (&it.topic, it.instance) == (topic, instance))
                {
                    let printed = fields.iter().find(|(name, _)| *name == signal.field);
                    if let Some(value) = printed.and_then(|(_, value)| Sample::number_in(value)) {
                        self.bench.plot(&signal.to_string(), seconds, value);
                    }
                }
                if glance == Some(topic) {
                    self.bench.emit(EventKind::TopicFields {
                        instance: format!("{topic}#{instance}"),
                        fields,
                    });
                }
            }
        }
        if let Some(topic) = glance {
            self.glanced = Some((topic.clone(), Instant::now()));
        }
        Ok(())
    }

    /// Each instance's latest message: its time, and its fields.
    async fn look(
        &self,
        topic: &str,
    ) -> Result<BTreeMap<u8, (f64, Vec<(String, String)>)>, BenchError> {
        if !self.has_listener {
            let streams = || STREAMS.iter().filter(|stream| stream.topic == topic);
            let fields =
                streams().flat_map(|it| it.fields).map(|name| ((*name).to_owned(), String::new()));
            let fields: Vec<_> = fields.collect();
            let instances = 0..streams().next().map_or(0, Stream::instances) as u8;
            return Ok(instances.map(|instance| (instance, (f64::NAN, fields.clone()))).collect());
        }
        let topic = options::identifier_or_empty(topic).map_err(BenchError::host)?;
        let output =
            self.bench.shell().run_unseen(&format!("listener {topic}"), COMMAND_LIMIT).await?;
        let read = |(instance, sample): (u8, Sample)| {
            let seconds = sample.number("timestamp").map_or(f64::NAN, |us| us / 1e6);
            (instance, (seconds, [imu_rates(&sample), sample.flattened()].concat()))
        };
        Ok(Listener::parse(&output.raw)
            .unwrap_or_default()
            .instances
            .into_iter()
            .map(read)
            .collect())
    }
}

/// `vehicle_imu` has each IMU's calibrated readings, but as changes over an interval.
fn imu_rates(sample: &Sample) -> Vec<(String, String)> {
    let of = |names: [&str; 3], field: &str| {
        let rates = sample.vector(field)? * 1e6 / sample.number(&format!("{field}_dt"))?;
        let named = names.into_iter().zip(rates.to_array());
        Some(named.map(|(name, rate)| (name.to_owned(), format!("{rate:.5}"))).collect::<Vec<_>>())
    };
    [of(ACCEL, "delta_velocity"), of(GYRO, "delta_angle")].into_iter().flatten().flatten().collect()
}
