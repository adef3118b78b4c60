//! Spreading independent work over threads that belong to the call, so that the process's global pool is left alone.

use rayon::prelude::*;

use crate::Error;
use crate::diagnostic::{Code, Setting};

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// The results in the items' order, or the error of the first item that failed. At most `threads` items run at once.
pub(crate) fn map<I: Send, T: Send>(
    threads: usize,
    items: impl IntoIterator<Item = I>,
    work: impl Fn(I) -> Result<T, Error> + Sync,
) -> Result<Vec<T>, Error> {
    let items = Vec::from_iter(items);
    match threads.min(items.len()) {
        0 | 1 => items.into_iter().map(work).collect(),
        threads => {
            let run = || items.into_par_iter().with_max_len(1).map(&work).collect::<Vec<_>>();
            pool(threads)?.install(run).into_iter().collect()
        }
    }
}

pub(crate) fn pool(threads: usize) -> Result<rayon::ThreadPool, Error> {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| {
        Code::Host.error(format!("cannot start threads: {error}")).hint_with(Setting::Threads, 1, "try {}").into()
    })
}
