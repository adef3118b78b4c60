//! What passes between an SM and the memory side.

use super::time::Cycle;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum RequestKind {
    #[default]
    Read,
    Write,
    /// Lanes with one address take a step each; the others share steps, a sector at a time.
    Atomic {
        steps: u8,
        is_float: bool,
    },
    /// A round trip that moves nothing, and comes back behind the SM's stores.
    Fence,
}

impl RequestKind {
    /// How many of an atomic's steps fall on one sector, if they are spread evenly over so many.
    #[inline(always)]
    pub fn repeats(steps: u8, sectors: u8) -> u32 {
        u32::from(steps).div_ceil(sectors.count_ones().max(1))
    }
}

/// An SM's request for part of one line.
#[derive(Clone, Copy, Debug, Default)]
pub struct Request {
    pub touched: u128,
    pub line: u64,
    /// When it leaves the SM.
    pub departure: Cycle,
    pub sectors: u8,
    /// Its size on a link: a header, and any data.
    pub bytes: u16,
    pub kind: RequestKind,
    /// What the SM will know the reply by, if it waits for one.
    pub mshr_id: Option<u32>,
    /// Filled in as it leaves.
    pub sm: u16,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Reply {
    /// When it is back at the SM.
    pub arrival: Cycle,
    /// The SM's link may send nothing more until then, because the queue that the request joined is full.
    pub held_until: Cycle,
}

/// What answers some of the SMs' requests.
pub trait Serve: Send {
    /// Requests must come in the order of their departures. Each is answered with its place among them.
    fn serve_all(&mut self, requests: &[Request], answer: impl FnMut(usize, Reply));
}

/// What answers all of them, in shards that share nothing.
pub trait Sharded: Send + Sync {
    type Shard: Serve;

    fn shard_of(&self, line: u64) -> usize;
    fn shards(&mut self) -> &mut [Self::Shard];
}
