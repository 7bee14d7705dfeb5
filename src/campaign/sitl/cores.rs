//! A thread for each round, and on a full computer a core for it too.
//!
//! The plant and a dozen threads of PX4's wake each other in turn, 250 times a simulated second.
//! That costs far less on one core than across several.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use tokio::sync::oneshot;

/// How many rounds are on each core. With no cores, the system places the rounds.
#[derive(Clone, Debug, Default)]
pub struct Cores(Arc<Mutex<Vec<(usize, usize)>>>);

/// Gives its place back when it is dropped.
struct Seat(Cores, usize);

impl Cores {
    /// With a core to spare, a round is faster for being free to use it.
    pub fn for_jobs(jobs: usize) -> Self {
        let cores = allowed();
        let is_full = jobs >= cores.len();
        Self(Arc::new(Mutex::new(
            cores.into_iter().filter(|_| is_full).map(|it| (it, 0)).collect(),
        )))
    }

    /// The programs that `work` starts stay on its core.
    pub async fn run<T: Send + 'static>(
        &self,
        work: impl Future<Output = T> + Send + 'static,
    ) -> io::Result<T> {
        let seat = self.take_seat();
        let (done, result) = oneshot::channel();
        thread::Builder::new().name("round".to_owned()).spawn(move || {
            if let Some(Seat(_, core)) = seat {
                stay_on(core);
            }
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let worked = runtime.map(|runtime| runtime.block_on(work));
            drop(seat);
            done.send(worked).ok();
        })?;
        result.await.map_err(|_| io::Error::other("a round's thread broke"))?
    }

    fn take_seat(&self) -> Option<Seat> {
        let mut cores = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let (core, rounds) = cores.iter_mut().min_by_key(|(_, rounds)| *rounds)?;
        *rounds += 1;
        Some(Seat(self.clone(), *core))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut cores = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
        cores.iter_mut().filter(|(core, _)| *core == self.1).for_each(|(_, rounds)| *rounds -= 1);
    }
}

#[cfg(target_os = "linux")]
fn allowed() -> Vec<usize> {
    use nix::sched::{CpuSet, sched_getaffinity};

    let Ok(set) = sched_getaffinity(nix::unistd::Pid::this()) else { return Vec::new() };
    (0..CpuSet::count()).filter(|&core| set.is_set(core) == Ok(true)).collect()
}

/// A thread that cannot be moved only runs more slowly.
#[cfg(target_os = "linux")]
fn stay_on(core: usize) {
    let this_thread = nix::unistd::Pid::from_raw(0);
    let mut set = nix::sched::CpuSet::new();
    set.set(core).and_then(|()| nix::sched::sched_setaffinity(this_thread, &set)).ok();
}

#[cfg(not(target_os = "linux"))]
fn allowed() -> Vec<usize> {
    Vec::new()
}

#[cfg(not(target_os = "linux"))]
fn stay_on(_: usize) {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_goes_to_the_emptiest_core() {
        let cores = Cores(Arc::new(Mutex::new(vec![(4, 0), (7, 0)])));
        let [first, second] = [(); 2].map(|()| cores.take_seat().unwrap());
        assert_eq!((first.1, second.1), (4, 7));
        drop(second);
        assert_eq!(cores.take_seat().unwrap().1, 7);
    }
}
