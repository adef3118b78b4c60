//! Refusing configs that describe no possible chip, or one too large to simulate.

use std::fmt::Display;
use std::ops::RangeInclusive;

use super::{Config, Operations, Proposals};
use gpusim_ir::address_map::MAX_CLUSTER_BLOCKS;

pub const CONFIG_VERSION: u32 = 1;

const KB: u32 = 1 << 10;
const MB: u32 = 1 << 20;
const MAX_LATENCY: u32 = 1_000_000;
/// The longest that a unit may take over one thing.
const MAX_SERVICE: f64 = 10_000.0;
/// The host holds every SM's registers, shared memory and caches, so each kind is bounded over the whole chip.
const MAX_CHIP_BYTES: u64 = 1 << 30;

const LATENCY: RangeInclusive<u32> = 1..=MAX_LATENCY;
const ADDED_LATENCY: RangeInclusive<u32> = 0..=MAX_LATENCY;
const SERVICE: RangeInclusive<f64> = 0.01..=MAX_SERVICE;
const INTERVAL: RangeInclusive<f64> = 0.0..=MAX_SERVICE;
const LINK_RATE: RangeInclusive<f64> = 0.1..=100_000.0;
const IN_FLIGHT: RangeInclusive<u32> = 1..=65_536;
const LANES: RangeInclusive<u32> = 1..=65_536;
const WAYS: RangeInclusive<u32> = 1..=64;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{field} {problem}")]
pub struct InvalidConfig {
    /// The path of the field, such as `l1.ways`.
    pub field: String,
    pub problem: String,
}

type Checked = Result<(), InvalidConfig>;

fn require(holds: bool, field: &str, problem: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(InvalidConfig { field: field.into(), problem: problem.to_string() }) }
}

fn within<T: PartialOrd + Display>(field: &str, value: T, range: RangeInclusive<T>) -> Checked {
    require(
        range.contains(&value),
        field,
        format_args!("is {value}, but must be from {} to {}", range.start(), range.end()),
    )
}

fn power_of_two(field: &str, value: u32, range: RangeInclusive<u32>) -> Checked {
    within(field, value, range)?;
    require(value.is_power_of_two(), field, format_args!("is {value}, but must be a power of two"))
}

/// Applies a check to each of a section's fields. The variable that holds the section bears its name.
macro_rules! check {
    ($check:ident, $section:ident, { $($field:ident: $range:expr),+ $(,)? }) => {
        $($check(concat!(stringify!($section), ".", stringify!($field)), $section.$field, $range)?;)+
    };
}

/// In one scheduler's queue to the load-store unit.
pub const MAX_QUEUED_INSTRUCTIONS: u32 = 32;

impl Config {
    /// The simulator relies on this having passed.
    pub fn validate(&self) -> Checked {
        within("version", self.version, 1..=CONFIG_VERSION)?;
        for (field, text) in [("name", &self.name), ("board", &self.board)] {
            let printable = (1..=1000).contains(&text.chars().count()) && !text.contains(char::is_control);
            require(printable, field, "must be one line of 1 to 1000 characters")?;
        }
        within("compute_capability", self.compute_capability, 10..=999)?;
        within("clock_mhz", self.clock_mhz, 1.0..=100_000.0)?;
        within("sms", self.sms, 1..=4096)?;
        self.validate_launches()?;
        self.validate_registers()?;
        self.validate_execution()?;
        validate_operations(&self.operations)?;
        validate_opcodes(&self.opcodes)?;
        self.validate_shared()?;
        self.validate_sm_caches()?;
        self.validate_memory_side()?;
        self.validate_asynchronous_units()?;
        self.validate_proposals()
    }

    fn validate_asynchronous_units(&self) -> Checked {
        let Config { issue, interconnect, .. } = self;
        self.tensor_clock_ratio.map_or(Ok(()), |ratio| within("tensor_clock_ratio", ratio, 0.1..=1.0))?;
        check!(within, issue, { block_fence_cycles: ADDED_LATENCY });
        check!(within, interconnect, { fence_cycles: ADDED_LATENCY, fence_interval_cycles: INTERVAL });
        if let Some(suspended_waits) = &self.suspended_waits {
            check!(within, suspended_waits, { interval_cycles: LATENCY, timeout_cycles: LATENCY });
        }
        if let Some(copy_engine) = &self.copy_engine {
            check!(within, copy_engine, {
                issue_cycles: ADDED_LATENCY,
                latency_cycles: LATENCY,
                request_cycles: SERVICE,
                requests_in_flight: IN_FLIGHT,
                cached_maps: 1..=1024,
                map_miss_cycles: ADDED_LATENCY,
            });
        }
        if let Some(warpgroups) = &self.warpgroups {
            check!(within, warpgroups, {
                lanes: LANES,
                min_cycles: LATENCY,
                latency_cycles: LATENCY,
                queued_products: 0..=1024,
            });
        }
        let Some(clusters) = &self.clusters else { return Ok(()) };
        require((1..=4096).contains(&clusters.gpc_sms.len()), "clusters.gpc_sms", "must list from 1 to 4096 GPCs")?;
        clusters.gpc_sms.iter().try_for_each(|&sms| within("clusters.gpc_sms", sms, 1..=4096))?;
        check!(within, clusters, {
            max_blocks: 1..=MAX_CLUSTER_BLOCKS,
            portable_blocks: 1..=clusters.max_blocks,
            blocks_per_sm: 1..=256,
            latency_cycles: LATENCY,
            flit_cycles: SERVICE,
            fence_cycles: ADDED_LATENCY,
        });
        Ok(())
    }

    fn validate_proposals(&self) -> Checked {
        let Proposals {
            block_memory,
            relaxed_coalescing,
            addressable_registers,
            dynamic_local: _,
            generic_addressing,
            tagged_pointers,
            spill_to_shared,
        } = &self.proposals;
        if let Some(memory) = block_memory {
            within("proposals.block_memory.window_bytes", memory.window_bytes, 0..=4 * MB)?;
        }
        if let Some(stack) = self.block_stack() {
            within("proposals.block_memory.stack.frame_header_bytes", stack.frame_header_bytes, 0..=KB)?;
            power_of_two("proposals.block_memory.stack.frame_align_bytes", stack.frame_align_bytes, 4..=KB)?;
        }
        if let Some(cache) = self.block_cache() {
            within("proposals.block_memory.cache.ways", cache.ways, WAYS)?;
            within("proposals.block_memory.cache.tag_cycles", cache.tag_cycles, ADDED_LATENCY)?;
        }
        let stages = [
            ("relaxed_coalescing", relaxed_coalescing),
            ("addressable_registers", addressable_registers),
            ("generic_addressing", generic_addressing),
            ("tagged_pointers", tagged_pointers),
        ];
        for (name, stage) in stages {
            let cycles = stage.as_ref().map_or(0, |stage| stage.latency_cycles);
            within(&format!("proposals.{name}.latency_cycles"), cycles, ADDED_LATENCY)?;
        }
        let setup = spill_to_shared.as_ref().map_or(0, |spills| spills.setup_instructions);
        within("proposals.spill_to_shared.setup_instructions", setup, 0..=1000)
    }

    fn fits_host(&self, field: &str, bytes_per_sm: u32) -> Checked {
        let total = u64::from(bytes_per_sm) * u64::from(self.sms);
        let problem = format_args!("comes to {total} bytes over {} SMs, but the limit is {MAX_CHIP_BYTES}", self.sms);
        require(total <= MAX_CHIP_BYTES, field, problem)
    }

    fn validate_launches(&self) -> Checked {
        let Config { limits, launch, .. } = self;
        check!(within, limits, {
            warps_per_sm: 1..=256,
            blocks_per_sm: 1..=256,
            threads_per_block: 1..=4096,
            parameter_bytes: 0..=64 * KB,
            constant_bytes: 0..=MB,
            local_bytes_per_thread: 0..=MB,
            stack_bytes_per_thread: 0..=limits.local_bytes_per_thread,
        });
        // A block may use all sixteen.
        limits.barriers_per_sm.map_or(Ok(()), |barriers| within("limits.barriers_per_sm", barriers, 16..=4096))?;
        for axis in 0..3 {
            within("limits.block_size", limits.block_size[axis], 1..=4096)?;
            within("limits.grid_size", limits.grid_size[axis], 1..=i32::MAX as u32)?;
        }
        check!(within, launch, {
            fixed_cycles: ADDED_LATENCY,
            block_interval_cycles: INTERVAL,
            block_turnaround_cycles: ADDED_LATENCY,
            warp_interval_cycles: INTERVAL,
        });
        let instruction_set = &self.instruction_set;
        check!(within, instruction_set, {
            prologue_instructions: 0..=1000,
            reconvergence_instructions: 0..=100,
            link_words: 0..=16,
            spill_temporaries: 0..=64,
            aggregation_instructions: 0..=100,
            long_immediate_instructions: 0..=16,
            predicated_load_instructions: 0..=1000,
            load_batch_words: 0..=256,
            uniform_registers: 0..=4096,
            unroll_factor: 0..=16,
            nested_unroll_instructions: 0..=16384,
            indexed_array_words: 0..=256,
            debug_stall_cycles: 0..=1000,
        });
        Ok(())
    }

    fn validate_registers(&self) -> Checked {
        let registers = &self.registers;
        check!(within, registers, {
            per_sm: 256..=16 * MB,
            reserved_per_thread: 0..=64,
            min_cap: registers.reserved_per_thread + 6..=4096,
            max_per_thread: 6..=4096,
            predicates: 4..=32,
            allocation_unit: 1..=registers.per_sm,
            warp_granularity: 1..=16,
            banks: 1..=32,
            ports_per_bank: 1..=16,
            read_window_cycles: 1..=16,
        });
        let (most, floor) = (registers.max_per_thread, registers.min_cap);
        require(
            most >= floor,
            "registers.max_per_thread",
            format_args!("is {most}, below registers.min_cap ({floor})"),
        )?;
        if let super::RegisterGoal::AtMost(goal) = registers.goal {
            within("registers.goal", goal, floor..=4096)?;
        }
        self.fits_host("registers.per_sm", 4 * registers.per_sm)
    }

    fn validate_execution(&self) -> Checked {
        let Config { issue, pipes, load_store, .. } = self;
        check!(within, issue, {
            schedulers: 1..=16,
            interval_cycles: 1..=MAX_SERVICE as u32,
            taken_branch_cycles: LATENCY,
            untaken_branch_cycles: LATENCY,
            path_switch_cycles: ADDED_LATENCY,
            call_cycles: ADDED_LATENCY,
            indirect_branch_cycles: ADDED_LATENCY,
            barrier_restore_cycles: ADDED_LATENCY,
            guard_cycles: ADDED_LATENCY,
            barrier_cycles: ADDED_LATENCY,
            barrier_interval_cycles: INTERVAL,
        });
        if let Some(fetch) = &issue.cold_fetch {
            within("issue.cold_fetch.instruction_cycles", fetch.instruction_cycles, INTERVAL)?;
            within("issue.cold_fetch.miss_cycles", fetch.miss_cycles, ADDED_LATENCY)?;
            let later = fetch.preload.as_ref().map_or(0.0, |preload| preload.later_instruction_cycles);
            within("issue.cold_fetch.preload.later_instruction_cycles", later, INTERVAL)?;
        }
        issue.forward_branch_cycles.map_or(Ok(()), |cycles| within("issue.forward_branch_cycles", cycles, LATENCY))?;
        require(issue.instruction_caches.len() <= 4, "issue.instruction_caches", "may list at most 4 caches")?;
        for cache in &issue.instruction_caches {
            within("issue.instruction_caches.bytes", cache.bytes, KB..=4 * MB)?;
            within("issue.instruction_caches.instruction_cycles", cache.instruction_cycles, INTERVAL)?;
            within("issue.instruction_caches.miss_cycles", cache.miss_cycles, ADDED_LATENCY)?;
            self.fits_host("issue.instruction_caches.bytes", cache.bytes)?;
        }
        if let Some(queue) = &load_store.scheduler_queue {
            within("load_store.scheduler_queue.instructions", queue.instructions, 1..=MAX_QUEUED_INSTRUCTIONS)?;
            let times = [
                ("instruction_cycles", queue.instruction_cycles),
                ("pass_cycles", queue.pass_cycles),
                ("store_word_cycles", queue.store_word_cycles),
                ("read_cycles", queue.read_cycles),
            ];
            for (name, cycles) in times {
                within(&format!("load_store.scheduler_queue.{name}"), cycles, 0..=256)?;
            }
        }
        check!(within, pipes, {
            float_lanes: LANES,
            multiply_lanes: LANES,
            integer_lanes: LANES,
            double_lanes: LANES,
            special_lanes: LANES,
            tensor_lanes: LANES,
        });
        load_store
            .cached_instruction_cycles
            .map_or(Ok(()), |cycles| within("load_store.cached_instruction_cycles", cycles, SERVICE))?;
        load_store.shuffle_cycles.map_or(Ok(()), |cycles| within("load_store.shuffle_cycles", cycles, SERVICE))?;
        check!(within, load_store, {
            instruction_cycles: SERVICE,
            line_cycles: SERVICE,
            queue_cycles: LATENCY,
            requests_in_flight: IN_FLIGHT,
        });
        Ok(())
    }

    fn validate_shared(&self) -> Checked {
        let shared = &self.shared;
        let (field, sizes) = ("shared.carveouts_bytes", &shared.carveouts_bytes);
        require((1..=64).contains(&sizes.len()), field, "must list from 1 to 64 sizes")?;
        require(sizes.is_sorted_by(|a, b| a < b), field, "must be in ascending order, with no size twice")?;
        let largest = sizes[sizes.len() - 1];
        within(field, largest, 0..=16 * MB)?;
        self.fits_host(field, largest)?;
        check!(within, shared, {
            max_per_block_bytes: 0..=16 * MB,
            allocation_unit_bytes: 1..=MB,
            reserved_per_block_bytes: 0..=largest,
            min_default_carveout_bytes: 0..=16 * MB,
            latency_cycles: LATENCY,
            pass_cycles: SERVICE,
            atomic_pass_cycles: SERVICE,
            swap_jitter_cycles: ADDED_LATENCY,
        });
        within("shared.max_static_bytes", shared.max_static_bytes.unwrap_or(0), 0..=16 * MB)?;
        check!(power_of_two, shared, { banks: 1..=64 });

        let Some(l1) = &self.l1 else { return Ok(()) };
        check!(within, l1, { bytes_with_shared: 128..=32 * MB, ways: WAYS, latency_cycles: LATENCY, fill_cycles: INTERVAL });
        l1.tag_banks.map_or(Ok(()), |banks| power_of_two("l1.tag_banks", banks, 1..=8))?;
        let (bytes, set) = (l1.bytes_with_shared, 128 * l1.ways);
        let problem = format_args!("is {bytes}, but must hold the largest carve-out ({largest}) and one set ({set})");
        require(bytes >= largest + set, "l1.bytes_with_shared", problem)?;
        self.fits_host("l1.bytes_with_shared", bytes)
    }

    fn validate_sm_caches(&self) -> Checked {
        let Config { constant, texture, .. } = self;
        check!(power_of_two, constant, { line_bytes: 32..=KB });
        check!(within, constant, {
            ways: WAYS,
            bytes: 1..=MB,
            latency_cycles: LATENCY,
            miss_latency_cycles: LATENCY,
            address_cycles: SERVICE,
        });
        if let Some(cold) = &constant.cold_miss {
            power_of_two("constant.cold_miss.piece_bytes", cold.piece_bytes, 32..=64 * KB)?;
            within("constant.cold_miss.latency_cycles", cold.latency_cycles, LATENCY)?;
        }
        let (bytes, set) = (constant.bytes, constant.ways * constant.line_bytes);
        require(bytes >= set, "constant.bytes", format_args!("is {bytes}, but must hold one set ({set})"))?;
        self.fits_host("constant.bytes", bytes)?;

        check!(within, texture, { latency_cycles: LATENCY, fetch_cycles: SERVICE });
        let field = "texture.cache_bytes";
        match texture.cache_bytes {
            Some(bytes) => within(field, bytes, KB..=16 * MB).and_then(|()| self.fits_host(field, bytes)),
            None => require(self.l1.is_some(), field, "is None, which sends fetches through L1, but l1 is None too"),
        }
    }

    fn validate_memory_side(&self) -> Checked {
        let Config { interconnect, dram, host_link, .. } = self;
        check!(within, interconnect, {
            latency_cycles: LATENCY,
            request_bytes_per_cycle: LINK_RATE,
            reply_bytes_per_cycle: LINK_RATE,
            header_bytes: 0..=256,
            combined_stores: 0..=256,
            queue_cycles: LATENCY,
        });
        within("interconnect.unmasked_header_bytes", interconnect.unmasked_header_bytes.unwrap_or(0), 0..=256)?;
        if let Some(clusters) = &interconnect.clusters {
            within("interconnect.clusters.count", clusters.count, 1..=4096)?;

            within("interconnect.clusters.merged_reads", clusters.merged_reads, 1..=4096)?;
        }
        if let Some(l2) = &self.l2 {
            check!(within, l2, {
                bytes: 1..=MAX_CHIP_BYTES,
                slices: 1..=1024,
                ways: WAYS,
                latency_cycles: ADDED_LATENCY,
                sector_cycles: SERVICE,
                partial_write_cycles: SERVICE,
                request_cycles: INTERVAL,
                input_cycles: INTERVAL,
                atomic_cycles: SERVICE,
                requests_in_flight: IN_FLIGHT,
            });
            within("l2.partly_written_bytes", l2.partly_written_bytes.unwrap_or(0), 0..=MAX_CHIP_BYTES)?;
            within("l2.float_atomic_cycles", l2.float_atomic_cycles.unwrap_or(0.0), INTERVAL)?;
            if let Some(halves) = &l2.halves {
                power_of_two("l2.halves.interleave_bytes", halves.interleave_bytes.unwrap_or(128), 128..=MB)?;
                within("l2.halves.crossing_cycles", halves.crossing_cycles, ADDED_LATENCY)?;
                within("l2.halves.bytes_per_cycle", halves.bytes_per_cycle, LINK_RATE)?;
                require(l2.slices.is_multiple_of(2), "l2.slices", "must be even, since l2.halves is set")?;
            }
            let (bytes, sets) = (l2.bytes, u64::from(l2.slices * l2.ways * 128));
            require(
                bytes >= sets,
                "l2.bytes",
                format_args!("is {bytes}, but must hold one set in each slice ({sets})"),
            )?;
        }
        check!(power_of_two, dram, { interleave_bytes: 128..=MB, fetch_bytes: 32..=128 });
        check!(within, dram, {
            capacity_bytes: u64::from(MB)..=1 << 40,
            partitions: 1..=1024,
            peak_gb_per_s: 0.001..=1_000_000.0,
            efficiency: 0.01..=1.0,
            overhead_bytes: 0..=KB,
            latency_cycles: ADDED_LATENCY,
            requests_in_flight: IN_FLIGHT,
        });
        check!(within, host_link, {
            latency_microseconds: INTERVAL,
            pinned_gb_per_s: LINK_RATE,
            pageable_gb_per_s: LINK_RATE,
        });
        dram.bus_bits.map_or(Ok(()), |bits| within("dram.bus_bits", bits, 1..=MB))?;
        if let Some(rows) = &dram.rows {
            power_of_two("dram.rows.bytes", rows.bytes, 128..=MB)?;
            within("dram.rows.open", rows.open, 1..=1024)?;
            within("dram.rows.miss_bytes", rows.miss_bytes, 0..=4 * KB)?;
        }
        if let Some(refresh) = &dram.refresh {
            within("dram.refresh.interval_nanoseconds", refresh.interval_nanoseconds, 1.0..=100_000.0)?;
            within("dram.refresh.nanoseconds", refresh.nanoseconds, 0.0..=refresh.interval_nanoseconds)?;
        }
        if let Some(batch) = &dram.write_batch {
            within("dram.write_batch.bytes", batch.bytes, 32..=64 * KB)?;
            within("dram.write_batch.turnaround_nanoseconds", batch.turnaround_nanoseconds, 0.0..=1000.0)?;
        }
        let bytes_per_cycle =
            1000.0 * dram.peak_gb_per_s * dram.efficiency / self.clock_mhz / f64::from(dram.partitions);
        let cycles = f64::from(128 + dram.overhead_bytes) / bytes_per_cycle;
        let problem =
            format_args!("is so low that a partition takes {cycles:.0} cycles over a line; the limit is {MAX_SERVICE}");
        require(cycles <= MAX_SERVICE, "dram.peak_gb_per_s", problem)
    }
}

fn validate_operations(operations: &Operations) -> Checked {
    // Taking the struct apart makes a new operation a compile error until it is listed.
    macro_rules! named {
        ($($name:ident)+; $($optional:ident)+) => {{
            let Operations { $($name,)+ $($optional,)+ } = operations;
            let optional = [$((stringify!($optional), $optional)),+];
            let optional = optional.into_iter().filter_map(|(name, cost)| Some((name, cost.as_ref()?)));
            [$((stringify!($name), $name)),+].into_iter().chain(optional)
        }};
    }
    let costs = named!(
        copy int_add logic compare int64 int_multiply_24 int_multiply int_multiply_wide int64_multiply int_divide
        int64_divide bit_count half float float_divide special double double_divide convert special_register shuffle
        vote matrix_multiply;
        shift min_max bit_field widen bit_reverse half_to_float special_subnormal int_to_float float_to_half
        double_convert warp_reduce
    );
    for (name, cost) in costs {
        within(&format!("operations.{name}.latency_cycles"), cost.latency_cycles, LATENCY)?;
        within(&format!("operations.{name}.instructions"), cost.instructions, 1..=1000)?;
        within(&format!("operations.{name}.passes"), cost.passes, 1..=1000)?;
        within(&format!("operations.{name}.temporaries"), cost.temporaries, 0..=1000)?;
    }
    Ok(())
}

fn validate_opcodes(rows: &[super::OpcodeCost]) -> Checked {
    require(rows.len() <= 1000, "opcodes", "may have at most 1000 rows")?;
    for (index, row) in rows.iter().enumerate() {
        let is_name = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let is_form = row.form.split('.').all(is_name) && row.form.starts_with(|c: char| c.is_ascii_uppercase());
        require(is_form, "opcodes", format!("has {:?}, which is not a form such as \"MUFU.TANH\"", row.form))?;
        require(
            rows[..index].iter().all(|other| other.form != row.form),
            "opcodes",
            format!("has {} twice", row.form),
        )?;
        within("opcodes.passes", row.passes, 1..=10_000)?;
        within("opcodes.latency_cycles", row.latency_cycles, LATENCY)?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::samples::{NAMES, shipped};
    use super::*;

    #[test]
    fn the_shipped_configs_are_valid() {
        for name in NAMES {
            assert_eq!(shipped(name).validate(), Ok(()), "{name}");
        }
    }

    #[test]
    fn impossible_values_are_refused_by_name() {
        type Change = fn(&mut Config);
        let cases: &[(Change, &str)] = &[
            (|c| c.sms = 0, "sms is 0, but must be from 1 to 4096"),
            (|c| c.name = "a\nb".into(), "name must be one line"),
            (|c| c.clock_mhz = f64::NAN, "clock_mhz is NaN"),
            (|c| c.limits.grid_size[2] = 0, "limits.grid_size is 0"),
            (|c| c.registers.min_cap = 8, "registers.min_cap is 8, but must be from 9"),
            (|c| c.registers.max_per_thread = 23, "registers.max_per_thread is 23, below registers.min_cap (24)"),
            (|c| c.registers.per_sm = 1 << 24, "registers.per_sm comes to 8858370048 bytes over 132 SMs"),
            (|c| c.operations.vote.passes = 0, "operations.vote.passes is 0"),
            (|c| c.shared.banks = 24, "shared.banks is 24, but must be a power of two"),
            (|c| c.shared.carveouts_bytes.clear(), "shared.carveouts_bytes must list"),
            (|c| c.shared.carveouts_bytes.swap(0, 1), "shared.carveouts_bytes must be in ascending order"),
            (|c| c.shared.carveouts_bytes.push(262_144), "l1.bytes_with_shared is 262144, but must hold"),
            (|c| c.constant.bytes = 255, "constant.bytes is 255, but must hold one set (256)"),
            (|c| c.l1 = None, "texture.cache_bytes is None"),
            (|c| c.l2.as_mut().unwrap().bytes = 4096, "l2.bytes is 4096, but must hold one set in each slice"),
            (|c| c.interconnect.reply_bytes_per_cycle = -1.0, "interconnect.reply_bytes_per_cycle is -1"),
            (|c| c.dram.peak_gb_per_s = 0.01, "dram.peak_gb_per_s is so low"),
        ];
        for (change, expected) in cases {
            let mut config = shipped("sm_90");
            change(&mut config);
            let message = config.validate().unwrap_err().to_string();
            assert!(message.starts_with(expected), "{message:?} is not {expected:?}");
        }
    }
}
