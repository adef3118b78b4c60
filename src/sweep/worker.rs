//! Simulating the points that the store lacks, in the process that the `supervisor` watches.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::outcome::{Outcome, Status};
use super::point::{Job, Method, Point};
use super::store::{Key, Store};
use super::supervisor::{Event, History};
use crate::shell::failure::Failure;
use crate::shell::progress;

/// Outcomes that say more about the host than about their points. The store never takes them for results.
pub type Setbacks = HashMap<Key, Outcome>;

/// Points share the threads out among themselves. Those that are the same work are done once.
pub fn simulate(points: &[&Point], method: &Method, store: &Store, history: History) -> Result<Setbacks, Failure> {
    let mut keys = HashSet::<Key>::from_iter(history.setbacks.keys().copied());
    let jobs = points.iter().filter_map(|point| point.job()).filter(|job| keys.insert(job.key));
    let (suspects, crowd): (Vec<&Job>, Vec<&Job>) = jobs.partition(|job| history.suspects.contains(&job.key));
    let (finished, setbacks) = (AtomicU64::new(0), Mutex::new(history.setbacks));

    // Whether the job is done. It is not if its neighbours may have taken the memory that it lacked.
    let run = |job: &Job, company: usize| {
        Event::Began(job.key).tell()?;
        let outcome = job.simulate(method, (method.options.threads / company).max(1), store)?;
        if outcome.status == Status::HostError && company > 1 && method.options.threads > 1 {
            return Event::Deferred(job.key).tell().map(|()| false);
        } else if outcome.status.is_setback() {
            Event::Setback(job.key, &outcome).tell()?;
            setbacks.lock().expect("no holder panics").insert(job.key, outcome);
        } else {
            store.save(job.key, &outcome)?;
            Event::Stored(job.key).tell()?;
        }
        finished.fetch_add(1, Relaxed);
        Ok(true)
    };
    let one_at_a_time = |jobs: &[&Job]| jobs.iter().try_for_each(|job| run(job, 1).map(drop));
    progress::watch_points(&finished, (suspects.len() + crowd.len()) as u64, || {
        one_at_a_time(&suspects)?;
        let outcomes = crowd.par_iter().with_max_len(1).map(|&job| Ok((!run(job, crowd.len())?).then_some(job)));
        let deferred = outcomes.filter_map(Result::transpose).collect::<Result<Vec<_>, Failure>>()?;
        one_at_a_time(&deferred)
    })?;
    Ok(setbacks.into_inner().expect("no holder panics"))
}
