//! Reading users' text files, and suggesting the name that a user meant.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::Error;

/// Refuses a file of more than `limit` bytes.
pub(crate) fn read_file(path: &Path, limit: usize) -> Result<Vec<u8>, Error> {
    File::open(path).and_then(|file| read_up_to(file, limit)).map_err(|cause| Error::read(path, cause))
}

pub(crate) fn read_up_to(source: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(limit as u64 + 1).read_to_end(&mut bytes)? > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} MB", limit >> 20)));
    }
    Ok(bytes)
}

/// The text of a file as an editor or a shell may have saved it, with plain line ends.
pub(crate) fn decode_text(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.trim_end_matches('\0').replace("\r\n", "\n").replace('\r', "\n")
}

/// The candidate that `word` is most likely a slip for, if any is close.
pub(crate) fn did_you_mean<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const LONGEST_WORD: usize = 256;
    if word.len() > LONGEST_WORD {
        return None;
    }
    let word = word.to_lowercase();
    let slips = (word.len() / 3).max(1);
    let distance_to = |candidate: &str| {
        let candidate = candidate.to_lowercase();
        let distance = strsim::osa_distance(&word, &candidate);
        // A name with its unit left off, such as `latency` for `latency_cycles`, is close too.
        let shortened = word.len() >= 3 && candidate.contains(&word);
        (shortened || (distance <= slips && distance < word.len())).then_some(distance)
    };
    let short = candidates.into_iter().filter(|candidate| candidate.len() <= LONGEST_WORD);
    short
        .filter_map(|candidate| Some((distance_to(candidate)?, candidate)))
        .min_by_key(|near| near.0)
        .map(|near| near.1)
}
