//! Sorting a launch's finished points by the work that they did, as their outputs show it.

use std::collections::HashMap;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::job::Point;
use super::store::Store;
use super::table::{Row, Table};
use super::written::Written;
use crate::Error;

/// Outputs that match none bit for bit are held to those of so many groups, since each takes a pass over the buffers.
const MOST_COMPARED_GROUPS: usize = 8;

/// Which of its launch's points a finished point did the same work as.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Membership {
    /// The number that those points share: from 1 for each launch, in the table's order.
    pub group: usize,
    /// For a group's first point: how its outputs differ from the first group's.
    pub difference: Option<String>,
}

/// One for each of a launch's rows; `None` for a point that did not finish. A point joins the first group whose first
/// point's outputs are equal or close to its own.
pub fn sort(
    table: &Table,
    rows: &[Row],
    written: &[Option<Written>],
    points: &[Point],
    store: &Store,
) -> Result<Vec<Option<Membership>>, Error> {
    let (mut known, mut founders) = (HashMap::<&Written, usize>::new(), Vec::<(&Written, String)>::new());
    let mut memberships = Vec::new();
    for ((row, written), point) in rows.iter().zip(written).zip(points) {
        let Some((written, job)) = written.as_ref().zip(point.job()) else {
            memberships.push(None);
            continue;
        };
        let mut difference = None;
        if !known.contains_key(written) {
            let compared = founders.par_iter().take(MOST_COMPARED_GROUPS);
            let differences =
                compared.map(|(other, label)| written.difference(other, label, &job.launch.workload, store));
            let differences = differences.collect::<Result<Vec<_>, _>>()?;
            let group = differences.iter().position(Option::is_none).unwrap_or_else(|| {
                difference = differences.first().cloned().flatten();
                founders.push((written, table.place(row)));
                founders.len() - 1
            });
            known.insert(written, group + 1);
        }
        memberships.push(Some(Membership { group: known[written], difference }));
    }
    Ok(memberships)
}
