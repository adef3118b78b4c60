//! What a point left in its buffers, in a form that the store can keep and another point's can be held to.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::launch::digest;
use super::store::{Key, Store};
use crate::run::agreement::{Agreement, Rule};
use crate::run::extent::Extent;
use crate::workload::BufferId;
use crate::{Error, Run, Workload};

/// The store keeps each distinct version of an output up to this size. A larger one is known only by its hash.
const MOST_KEPT_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Written {
    Outputs {
        /// Those that the launches changed, but for any that `expect` vouches for or `compare` ignores.
        buffers: BTreeMap<String, StoredBuffer>,
        /// Of the lines, in any order.
        printed: Key,
    },
    /// No buffer changed, as in an estimate or when zeros are added to zeros, so only the size of the work tells points apart.
    Nothing(Extent),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct StoredBuffer {
    hash: Key,
    is_kept: bool,
}

impl Written {
    /// For a run that met its workload's `expect`. `before` has the hashes from its start, and `keep` is given what to store.
    pub fn new(workload: &Workload, run: &Run, before: &[u128], mut keep: impl FnMut(Key, &[u8])) -> Self {
        if run.is_estimate {
            return Written::Nothing(run.extent());
        }
        let (after, printed) = (run.memory.hashes(), run.printed_lines());
        if after == before && printed.is_empty() {
            return Written::Nothing(run.extent());
        }
        let mut buffers = BTreeMap::new();
        for (index, &hash) in after.iter().enumerate().filter(|&(index, hash)| before[index] != *hash) {
            let (id, hash) = (BufferId(index), Key(hash));
            if !is_wholly_expected(workload, id) && !Rule::of(workload, id).is_ignored() {
                let bytes = run.contents(id);
                let is_kept = bytes.len() <= MOST_KEPT_BYTES;
                if is_kept {
                    keep(hash, bytes);
                }
                buffers.insert(workload.buffer(id).name.clone(), StoredBuffer { hash, is_kept });
            }
        }
        Written::Outputs { buffers, printed: Key(digest(&printed)) }
    }

    /// The hashes of what the store must hold for it.
    pub fn kept(&self) -> impl Iterator<Item = Key> {
        let buffers = if let Written::Outputs { buffers, .. } = self { Some(buffers) } else { None };
        buffers.into_iter().flat_map(BTreeMap::values).filter(|contents| contents.is_kept).map(|contents| contents.hash)
    }

    /// How it differs from what the point called `label` wrote; `None` if the two did the same work.
    pub fn difference(
        &self,
        other: &Self,
        label: &str,
        workload: &Workload,
        store: &Store,
    ) -> Result<Option<String>, Error> {
        use Written::{Nothing, Outputs};
        let (own, others) = match (self, other) {
            (Outputs { printed, .. }, Outputs { printed: theirs, .. }) if printed != theirs => {
                return Ok(Some(format!("the kernel printed other lines than on {label}")));
            }
            (Outputs { buffers, .. }, Outputs { buffers: theirs, .. }) => (buffers, theirs),
            (Nothing(own), Nothing(theirs)) => {
                return Ok(own.doubt(theirs, label));
            }
            _ => return Ok(Some(format!("of it and {label}, only one changed any buffer"))),
        };
        let is_one_sided = |name: &&String| own.contains_key(*name) != others.contains_key(*name);
        if let Some(name) = own.keys().chain(others.keys()).find(is_one_sided) {
            return Ok(Some(format!("of it and {label}, only one changed {name}")));
        }
        for ((name, own), other) in own.iter().zip(others.values()).filter(|((_, own), other)| own != other) {
            let Some(id) = workload.named(name).filter(|_| own.is_kept && other.is_kept) else {
                let limit = MOST_KEPT_BYTES >> 20;
                return Ok(Some(format!(
                    "{name} has other bits than on {label}; above {limit} MB, only `expect` can allow for rounding"
                )));
            };
            let (own, other) = (store.load_contents(own.hash)?, store.load_contents(other.hash)?);
            if own.len() != other.len() {
                return Ok(Some(format!("{name} has another size than on {label}")));
            } else if let Agreement::Different(how) = Rule::of(workload, id).apply(&own, &other, label) {
                return Ok(Some(format!("{name}{how}")));
            }
        }
        Ok(None)
    }
}

fn is_wholly_expected(workload: &Workload, id: BufferId) -> bool {
    let expectations = workload.expectations.iter().filter(|expected| expected.buffer == id);
    let mut spans = Vec::from_iter(
        expectations.map(|expected| (expected.from * expected.element.bytes() as u64, expected.values.bytes())),
    );
    spans.sort_unstable();
    let covered =
        spans.into_iter().fold(0, |end, (start, bytes)| if start <= end { end.max(start + bytes) } else { end });
    covered >= workload.buffer(id).array.bytes()
}
