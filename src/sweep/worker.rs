//! Simulating the points that the store lacks.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::history::{Event, Happening, History};
use super::job::Job;
use super::outcome::{PointOutcome, PointStatus};
use super::store::Key;
use super::{Points, Store};
use crate::diagnostic::{Code, Diagnostic};
use crate::{Error, RunOptions};

/// Outcomes that say more about the host than about their points: a lack of memory, or a crash. The store never takes
/// them for results, so the next run tries those points again.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Setbacks(pub(super) HashMap<Key, PointOutcome>);

impl Points {
    /// Simulates the points that the store lacks, side by side. Those that are the same work are done once.
    ///
    /// `tell` hears of each point's start and end, so that another process can keep a [`History`] for when this one
    /// dies. With no such process, the history is the default one.
    pub fn simulate(
        &self,
        store: &Store,
        history: History,
        tell: impl Fn(&Event) -> Result<(), Error> + Sync,
    ) -> Result<Setbacks, Error> {
        let RunOptions { threads, progress, .. } = &self.options;
        let mut keys = HashSet::<Key>::from_iter(history.setbacks.0.keys().copied());
        let jobs = self.missing(store).into_iter().filter_map(|point| point.job()).filter(|job| keys.insert(job.key));
        let (suspects, together): (Vec<&Job>, Vec<&Job>) = jobs.partition(|job| history.suspects.contains(&job.key));
        let setbacks = Mutex::new(history.setbacks);

        // Whether the job is done. It is not if the others may have taken the memory that it lacked.
        let run = |job: &Job, jobs_at_once: usize| {
            let tell = |happening| tell(&Event { key: job.key, happening });
            progress.check()?;
            tell(Happening::Began)?;
            let outcome =
                job.simulate(&RunOptions { threads: (threads / jobs_at_once).max(1), ..self.options.clone() }, store)?;
            if outcome.status == PointStatus::HostError && jobs_at_once > 1 && *threads > 1 {
                return tell(Happening::Deferred).map(|()| false);
            } else if outcome.status.is_setback() {
                tell(Happening::Setback(outcome.clone().into()))?;
                setbacks.lock().expect("no holder panics").0.insert(job.key, outcome);
            } else {
                store.save(job.key, &outcome)?;
                tell(Happening::Stored)?;
            }
            progress.finish_steps(1);
            Ok(true)
        };
        let one_at_a_time = |jobs: &[&Job]| jobs.iter().try_for_each(|job| run(job, 1).map(drop));
        progress.watch_steps("points", ((suspects.len() + together.len()) as u64, self.options.shortcut()), || {
            one_at_a_time(&suspects)?;
            let undone =
                together.par_iter().with_max_len(1).map(|&job| Ok((!run(job, together.len())?).then_some(job)));
            one_at_a_time(
                &self.pool.install(|| undone.filter_map(Result::transpose).collect::<Result<Vec<_>, Error>>())?,
            )
        })?;
        Ok(setbacks.into_inner().expect("no holder panics"))
    }

    /// A warning for each point that had a setback, for a shard that makes no table to tell of them.
    pub fn unstored(&self, setbacks: &Setbacks) -> Vec<Diagnostic> {
        let warning = |point: &super::job::Point| {
            let reason = setbacks.0.get(&point.job()?.key)?.reason.as_ref()?;
            Some(Code::Sweep.warning(format!("point {} is not stored: {reason}", point.index + 1)))
        };
        self.points.iter().filter_map(warning).collect()
    }
}
