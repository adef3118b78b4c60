//! Running launches on every combination of configs and parameters, into one table.
//!
//! A [`Sweep`] spans a space of [`Points`]. Each point is simulated into a [`Store`], under a key that hashes all that
//! determines its result. That may happen here, in a [`Shard`] on another host, or in a [`slurm`] job. The [`Table`] is
//! always read back from the store, so it cannot depend on who did the work, and a sweep that was stopped resumes.
//! Only points that left the same outputs are ranked against one another. [`sweep`] takes all these steps in one call.
//!
//! ```
//! use gpusim::RunOptions;
//! use gpusim::sweep::{Sweep, TableOptions, sweep};
//!
//! let chips = Sweep::default().launch("examples/sweeps/saxpy_64k.ron").config("sm_20").vary("sms=2,4");
//! let table = sweep(&chips, None, &TableOptions::default(), &RunOptions::default())?;
//! let cycles = |row| table.figure(&table.rows[row], "cycles").as_u64();
//! assert!(cycles(1) < cycles(0));
//! # Ok::<(), gpusim::Error>(())
//! ```

mod axis;
mod description;
mod groups;
mod history;
mod job;
mod launch;
mod outcome;
mod plot;
mod points;
mod range;
mod ranking;
mod shard;
pub mod slurm;
mod space;
mod store;
mod table;
mod table_files;
mod worker;
mod written;

use std::path::Path;

pub use self::description::Sweep;
pub(crate) use self::description::is_sweep_file;
pub use self::groups::Membership;
pub use self::history::{Event, History};
pub use self::outcome::PointStatus;
pub use self::points::Points;
pub use self::ranking::Objective;
pub use self::shard::Shard;
pub use self::space::Dimension;
pub use self::store::Store;
pub use self::table::{Row, Table, TableOptions};
pub use self::worker::Setbacks;
use crate::diagnostic::{Code, Diagnostic};
use crate::render::count;
use crate::{Error, RunOptions};

const MAX_POINTS: usize = 100_000;

/// Simulates the points that the store in this folder lacks, and makes the table. With no folder, nothing is kept.
///
/// A point that fails is a row like any other. The points are the steps of the progress handle's status.
pub fn sweep(sweep: &Sweep, store: Option<&Path>, table: &TableOptions, options: &RunOptions) -> Result<Table, Error> {
    let points = Points::new(sweep, None, options)?;
    let temporary;
    let store = Store::open(match store {
        Some(folder) => folder,
        None => {
            temporary =
                options.progress.temporary_folder().map_err(|cause| Error::write(std::env::temp_dir(), cause))?;
            temporary.path()
        }
    })?;
    let setbacks = points.simulate(&store, History::default(), |_| Ok(()))?;
    points.table(&store, &setbacks, table)
}

fn too_many_points() -> Diagnostic {
    Code::SimulatorLimit.error(format!("the sweep passes the limit of {} points", count(MAX_POINTS as u64)))
}
