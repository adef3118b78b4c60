//! A group of SMs whose simultaneous reads of the same sectors are merged.

use super::mapping::scramble;
use super::request::Request;
use super::time::Cycle;
use gpusim_arch::config::{Config, SmGroups};

/// Reads in flight that a group remembers, in all shards together.
const REMEMBERED_READS: usize = 16384;

#[derive(Clone, Copy, Default)]
struct Read {
    line: u64,
    done: u64,
    sectors: u8,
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
        let reads = vec![Read::default(); (REMEMBERED_READS / shards).next_power_of_two()];
        SmGroup { merged_reads: config.merged_reads, reads, epoch: 0 }
    }

    /// Restarts time, by which all reads were done.
    pub fn restart(&mut self, elapsed: Cycle) {
        self.epoch += elapsed.0;
    }

    #[inline(always)]
    fn entry(&mut self, request: &Request) -> &mut Read {
        let place = scramble(request.line << 4 | u64::from(request.sectors)) as usize & (self.reads.len() - 1);
        &mut self.reads[place]
    }

    /// When an earlier read that this one can share will be done, if that is after `at`.
    #[inline(always)]
    pub fn join_read(&mut self, request: &Request, at: Cycle) -> Option<Cycle> {
        let epoch = self.epoch;
        let read = self.entry(request);
        let can_join =
            (read.line, read.sectors) == (request.line, request.sectors) && read.done > epoch + at.0 && read.room > 0;
        can_join.then(|| {
            read.room -= 1;
            Cycle(read.done - epoch)
        })
    }

    #[inline(always)]
    pub fn note_read(&mut self, request: &Request, done: Cycle) {
        *self.entry(request) = Read {
            line: request.line,
            done: self.epoch + done.0,
            sectors: request.sectors,
            room: self.merged_reads - 1,
        };
    }
}
