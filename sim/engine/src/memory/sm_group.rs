//! A group of SMs whose simultaneous reads of the same sectors are merged.

use bytemuck::Zeroable;

use super::mapping::scramble;
use super::request::Request;
use super::time::Cycle;
use gpusim_arch::config::{Config, SmGroups};

/// Reads in flight that a group remembers, in all shards together.
const REMEMBERED_READS: usize = 16384;

#[derive(Clone, Copy, Zeroable)]
struct Read {
    /// Its line, above its sectors.
    key: u64,
    done: u64,
    /// How many more may join it.
    room: u32,
}

#[derive(Clone)]
pub struct SmGroup {
    merged_reads: u32,
    reads: Vec<Read>,
    /// Reads are remembered in cycles since the first launch, of which this many came before this one.
    epoch: u64,
}

/// The group of each SM, or nothing where there are no groups.
pub fn groups_of_sms(config: &Config) -> Vec<usize> {
    let Some(groups) = &config.interconnect.clusters else { return Vec::new() };
    let group = |sm| if groups.are_consecutive { sm * groups.count / config.sms } else { sm % groups.count };
    (0..config.sms).map(|sm| group(sm) as usize).collect()
}

/// The half of L2 that each SM is joined to. A group stays together, unless one half would get under 40% of the SMs.
pub fn halves_of_sms(config: &Config) -> Vec<usize> {
    let (by_group, sms) = (Vec::from_iter(groups_of_sms(config).iter().map(|group| group % 2)), config.sms as usize);
    let in_second: usize = by_group.iter().sum();
    if 5 * in_second.min(sms - in_second) >= 2 * sms { by_group } else { (0..sms).map(|sm| sm % 2).collect() }
}

impl SmGroup {
    /// As one of so many shards sees it.
    pub fn new(config: &SmGroups, shards: usize) -> Self {
        let reads = bytemuck::zeroed_vec((REMEMBERED_READS / shards).next_power_of_two());
        SmGroup { merged_reads: config.merged_reads, reads, epoch: 0 }
    }

    /// Restarts time, by which all reads were done.
    pub fn restart(&mut self, elapsed: Cycle) {
        self.epoch += elapsed.0;
    }

    /// Where it would remember this read, which it starts to fetch.
    #[inline(always)]
    pub fn place_of(&self, request: &Request) -> usize {
        let place = scramble(key_of(request)) as usize & (self.reads.len() - 1);
        crate::prefetch(&self.reads[place].key);
        crate::prefetch(&self.reads[place].room);
        place
    }

    /// When an earlier read that this one can share will be done, if that is after `at`.
    #[inline(always)]
    pub fn join_read(&mut self, place: usize, request: &Request, at: Cycle) -> Option<Cycle> {
        let (epoch, read) = (self.epoch, &mut self.reads[place]);
        (read.key == key_of(request) && read.done > epoch + at.0 && read.room > 0).then(|| {
            read.room -= 1;
            Cycle(read.done - epoch)
        })
    }

    #[inline(always)]
    pub fn note_read(&mut self, place: usize, request: &Request, done: Cycle) {
        self.reads[place] = Read { key: key_of(request), done: self.epoch + done.0, room: self.merged_reads - 1 };
    }
}

#[inline(always)]
fn key_of(request: &Request) -> u64 {
    request.line << 4 | u64::from(request.sectors)
}
