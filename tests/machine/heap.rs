//! `malloc` and `free` on the device.

use gpusim::diagnostic::Code;
use gpusim::{Buffer, Config, Device, Launch, LaunchShape, Ptx, RunOptions, Workload};

use crate::support::{Gpu, line, zeros};

pub const RUNTIME: &str = include_str!("data/runtime.ptx");

fn with_heap(bytes: u64) -> Gpu {
    let mut gpu = Gpu::new("sm_90", &[], RUNTIME);
    gpu.device.set_heap_bytes(bytes).unwrap();
    gpu
}

fn pointers(gpu: &Gpu, table: Buffer) -> Vec<u64> {
    gpu.device.read(table).unwrap().as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).collect()
}

/// Each of 1024 threads asks for this many words. Returns the table of what they got, and how many did.
fn take(gpu: &mut Gpu, words: u32) -> (Buffer, usize) {
    let table = gpu.allocate(8 * 1024);
    gpu.launch("take", &line(16, 64).arg(table).arg(words));
    (table, pointers(gpu, table).iter().filter(|&&pointer| pointer != 0).count())
}

/// Every block must still hold what its thread wrote.
fn give_back(gpu: &mut Gpu, table: Buffer, words: u32) {
    let sums = gpu.run("give_back", line(16, 64).arg(table).arg(words), &[zeros(1024)]).buffers.remove(0);
    for ((id, sum), pointer) in (0..).zip(sums).zip(pointers(gpu, table)) {
        assert_eq!(sum, if pointer == 0 { 0 } else { words * id + words * (words - 1) / 2 });
        assert_eq!(pointer % 16, 0);
    }
}

#[test]
fn blocks_last_from_launch_to_launch_and_a_full_heap_gives_null() {
    let mut gpu = with_heap(12 << 10);
    // Five words take 32 bytes, and once they are freed, neighbours join.
    for (words, blocks) in [(5, 384), (768, 4), (3073, 0), (3072, 1), (1, 768)] {
        let (table, given) = take(&mut gpu, words);
        assert_eq!(given, blocks);
        give_back(&mut gpu, table, words);
    }
    assert!(gpu.device.set_heap_bytes(1 << 20).is_err());
    assert_eq!(gpu.device.heap_bytes(), 12 << 10);
}

#[test]
fn it_has_8_mb_unless_it_is_given_a_size_that_fits() {
    let mut gpu = Gpu::new("sm_90", &[], RUNTIME);
    assert_eq!(gpu.device.set_heap_bytes(u64::MAX).unwrap_err().code(), Code::DeviceMemoryFull);
    assert_eq!((gpu.device.heap_bytes(), gpu.device.heap()), (8 << 20, None));
    assert_eq!(take(&mut gpu, 4096).1, 512);
    assert_eq!(take(&mut with_heap(0), 1).1, 0);
}

#[test]
fn an_alignment_is_kept() {
    let mut gpu = with_heap(1 << 16);
    let table = gpu.allocate(8 * 64);
    gpu.launch("take_aligned", &line(1, 64).arg(table));
    let mut blocks = Vec::from_iter(pointers(&gpu, table).into_iter().zip([(24, 64), (256, 256)].into_iter().cycle()));
    blocks.sort_unstable();
    assert!(blocks.iter().all(|&(pointer, (_, align))| pointer != 0 && pointer % align == 0));
    assert!(blocks.windows(2).all(|pair| pair[0].0 + pair[0].1.0 <= pair[1].0));
}

#[test]
fn threads_share_a_small_heap_alike_on_every_thread_count_and_with_no_race() {
    let run = |launch: Launch| with_heap(2 << 10).run("borrow", launch, &[zeros(768)]);
    let sums = Vec::from_iter((0..768).map(|id| (0..1 + id % 7).map(|word| id + word).sum::<u32>()));
    for launch in [line(12, 64), line(12, 64).functional(true)] {
        let outcome = run(launch.clone().threads(1));
        assert_eq!(outcome.buffers[0], sums);
        assert_eq!(outcome, run(launch.clone().threads(3)));
        assert_eq!(outcome, run(launch.check(true)));
        assert!(outcome.report.notes.iter().any(|note| note.contains("estimates")));
    }
}

/// It takes some waves back, and runs them again in time.
#[test]
fn sampling_leaves_no_blocks_behind() {
    let threads = 300 * 32;
    let mut gpu = Gpu::new("sm_90", &["sms=1", "limits.blocks_per_sm=4"], RUNTIME);
    gpu.device.set_heap_bytes(16 * u64::from(threads)).unwrap();
    let table = gpu.allocate(8 * threads);
    gpu.launch("take", &line(300, 32).sample(true).arg(table).arg(4u32));
    let mut given = pointers(&gpu, table);
    given.sort_unstable();
    assert!(given[0] != 0 && given.windows(2).all(|pair| pair[1] == pair[0] + 16));
}

/// That search runs a copy of a block to its end.
#[test]
fn the_search_for_an_endless_warp_frees_nothing() {
    let mut gpu = with_heap(4 << 20);
    let (table, _) = take(&mut gpu, 1024);
    gpu.run("give_back", line(16, 64).max_warp_instructions(10_000).arg(table).arg(1024u32), &[zeros(1024)]);
    assert_eq!(take(&mut gpu, 1024).1, 1024);
}

#[test]
fn a_warm_up_leaves_the_heap_empty() {
    let mut workload = Workload::new(Ptx::parse("runtime.ptx", RUNTIME).unwrap());
    let table = workload.add_buffer("table", "zeros:u64:1024".parse().unwrap()).unwrap();
    // More than half of the heap.
    workload.add_launch("take", LaunchShape::new([16, 1, 1], [64, 1, 1]), [table.into(), 1100.into()]).unwrap();
    let mut options = RunOptions::default();
    options.warm = true;
    let run = gpusim::run(&workload, &Config::load("sm_90").unwrap(), &options).unwrap();
    assert!(run.contents(table).chunks(8).all(|pointer| pointer != [0; 8]));
}

#[test]
fn a_snapshot_or_a_copy_of_its_allocation_keeps_the_heap() {
    let mut gpu = with_heap(12 << 10);
    let (table, _) = take(&mut gpu, 4);
    let snapshot = gpu.device.snapshot().unwrap();
    give_back(&mut gpu, table, 4);
    gpu.device.restore(&snapshot).unwrap();
    assert_eq!(take(&mut gpu, 4).1, 0);

    let mut other = Gpu::new("sm_90", &[], RUNTIME);
    let [heap, table] = [gpu.device.heap().unwrap(), table].map(|buffer| {
        let copy = other.device.allocate_at("copy", buffer.address(), buffer.bytes()).unwrap();
        other.device.write(copy, gpu.device.read(buffer).unwrap()).map(|()| copy).unwrap()
    });
    assert!(other.device.adopt_heap(table).is_err());
    assert!(Device::new(&Config::load("sm_90").unwrap()).adopt_heap(heap).is_err());
    other.device.adopt_heap(heap).unwrap();
    assert_eq!((other.device.heap_bytes(), take(&mut other, 4).1), (12 << 10, 0));
    give_back(&mut other, table, 4);
    assert_eq!(take(&mut other, 4).1, 768);
}

#[test]
fn overwritten_records_give_no_block_outside_the_heap() {
    for byte in [0x01, 0x55, 0x80, 0xff] {
        let mut gpu = with_heap(4 << 10);
        take(&mut gpu, 1);
        let heap = gpu.device.heap().unwrap();
        gpu.device.set(heap.address(), byte, heap.bytes()).unwrap();
        let (table, _) = take(&mut gpu, 1);
        assert!(
            pointers(&gpu, table).iter().all(|&pointer| pointer == 0 || gpu.device.buffer_at(pointer) == Some(heap))
        );
    }
}
