//! A device from one launch to the next: what it owns, its memory by address, its modules and its snapshots.

use std::ptr::NonNull;

use gpusim::report::Report;
use gpusim::{Buffer, Config, Device, Error, FaultKind, Kernel, Launch, Module, Ptx};

use crate::support::line;

const SAXPY: &str = include_str!("../../examples/saxpy.ptx");
const HEADER: &str = ".version 7.0 .target sm_70 .address_size 64";
/// Adds 1 to each of `n` bytes.
const INCREMENT: &str = ".entry k(.param .u64 data, .param .u32 n) {
    .reg .b64 %a, %o; .reg .b32 %i, %b, %t, %n, %v; .reg .pred %p;
    ld.param.u64 %a, [data]; ld.param.u32 %n, [n];
    mov.u32 %b, %ctaid.x; mov.u32 %t, %tid.x; mad.lo.u32 %i, %b, 32, %t;
    setp.ge.u32 %p, %i, %n; @%p ret;
    cvt.u64.u32 %o, %i; add.u64 %a, %a, %o;
    ld.global.u8 %v, [%a]; add.u32 %v, %v, 1; st.global.u8 [%a], %v; ret;
}";

fn device(config: &str) -> Device {
    Device::new(&Config::load(config).unwrap())
}

fn ptx(body: &str) -> Ptx {
    Ptx::parse("test.ptx", format!("{HEADER}\n{body}")).unwrap()
}

fn load(device: &mut Device, body: &str) -> (Module, Kernel) {
    let module = device.load(ptx(body)).unwrap();
    let kernel = device.compile(&module, "k", None).unwrap();
    (module, kernel)
}

fn increment(address: u64, bytes: u32) -> Launch {
    line(bytes.div_ceil(32), 32).arg(address).arg(bytes)
}

fn word(device: &Device, buffer: Buffer) -> u64 {
    device.read(buffer).unwrap().iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
}

fn dram_reads(report: &Report) -> u64 {
    report.timing.as_ref().unwrap().dram.read_bytes
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, cause: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_device_refuses_what_is_not_its_own() {
    let [(mut device, _, kernel, buffer), (_, other_module, other_kernel, other_buffer)] =
        ["sm_90", "sm_20"].map(|config| {
            let mut device = Device::new(&Config::load(config).unwrap());
            let module = device.load(Ptx::parse("saxpy.ptx", SAXPY).unwrap()).unwrap();
            let (kernel, buffer) =
                (device.compile(&module, "saxpy", None).unwrap(), device.allocate("x", 128).unwrap());
            (device, module, kernel, buffer)
        });
    let launch = |y| Launch::new([1, 1, 1], [32, 1, 1]).arg(32).arg(2f32).arg(buffer).arg(y);
    assert!(device.launch(&kernel, &launch(buffer)).is_ok());
    let errors = [
        device.launch(&kernel, &launch(other_buffer)).err(),
        device.launch(&other_kernel, &launch(buffer)).err(),
        device.compile(&other_module, "saxpy", None).err(),
        device.read(other_buffer).err(),
        device.free(other_buffer).err(),
    ];
    assert!(errors.iter().all(|error| matches!(error, Some(Error::Arguments { .. }))), "{errors:?}");
}

#[test]
fn a_device_can_be_shared_between_threads() {
    let mut device = device("sm_90");
    let (_, kernel) = load(&mut device, INCREMENT);
    let data = device.allocate("data", 64).unwrap();
    std::thread::scope(|scope| _ = scope.spawn(|| device.launch(&kernel, &increment(data.address(), 64)).unwrap()));
    std::thread::scope(|scope| _ = scope.spawn(|| assert_eq!(device.read(data).unwrap(), [1; 64])));
}

#[test]
fn a_launch_after_a_restore_finds_the_memory_and_the_caches_of_the_snapshot() {
    let config = Config::load("sm_90").unwrap();
    let mut device = Device::new(&config);
    let (_, kernel) = load(&mut device, INCREMENT);
    let [warm, cold] = ["warm", "cold"].map(|name| device.allocate(name, 4096).unwrap());
    let launch = |device: &mut Device, data: Buffer| device.launch(&kernel, &increment(data.address(), 4096)).unwrap();
    launch(&mut device, warm);
    let snapshot = device.snapshot().unwrap();
    let reports = [cold, warm].map(|data| launch(&mut device, data));
    assert_eq!(reports.each_ref().map(dram_reads), [4096, 0]);

    device.free(warm).unwrap();
    device.restore(&snapshot).unwrap();
    for mut device in [device, Device::from_snapshot(&config, &snapshot).unwrap()] {
        assert_eq!([cold, warm].map(|data| device.read(data).unwrap()), [[0; 4096], [1; 4096]]);
        assert_eq!([cold, warm].map(|data| launch(&mut device, data)), reports);
        assert_eq!([cold, warm].map(|data| device.read(data).unwrap()), [[1; 4096], [2; 4096]]);
    }
}

#[test]
fn a_device_of_another_config_has_the_same_memory_and_cold_caches_if_its_memory_system_differs() {
    let mut first = device("sm_90");
    let (module, kernel) = load(&mut first, INCREMENT);
    let data = first.allocate("data", 4096).unwrap();
    let launch = increment(data.address(), 4096);
    first.launch(&kernel, &launch).unwrap();
    let snapshot = first.snapshot().unwrap();

    let mut second = Device::from_snapshot(&Config::load_with("sm_90", &["sms=2"]).unwrap(), &snapshot).unwrap();
    assert_refused(second.launch(&kernel, &launch), "another config");
    let kernel = second.compile(&module, "k", None).unwrap();
    assert_eq!(dram_reads(&second.launch(&kernel, &launch).unwrap()), 4096);
    assert_eq!([&first, &second].map(|device| device.read(data).unwrap()), [[1; 4096], [2; 4096]]);

    // L2 keeps its lines where only the SMs' limits differ.
    let config = Config::load_with("sm_90", &["limits.blocks_per_sm=16"]).unwrap();
    let mut third = Device::from_snapshot(&config, &snapshot).unwrap();
    let kernel = third.compile(&module, "k", None).unwrap();
    assert_eq!(dram_reads(&third.launch(&kernel, &launch).unwrap()), 0);

    // Untouched memory costs the host nothing, and a G80 has less than 2 GB.
    first.allocate("large", 2 << 30).unwrap();
    assert_refused(Device::from_snapshot(&Config::load("sm_10").unwrap(), &first.snapshot().unwrap()), "`large` needs");
}

#[test]
fn what_ran_before_leaves_nothing_in_the_sms() {
    // Each warp reads the same line twice, and a constant. With `fault` it then traps while its last load is under way.
    let body = ".const .u32 c; .entry k(.param .u64 data, .param .u32 fault) {
        .reg .b64 %a, %o; .reg .b32 %v, %w, %f; .reg .pred %p;
        ld.param.u64 %a, [data]; ld.param.u32 %f, [fault]; setp.ne.u32 %p, %f, 0;
        ld.global.u32 %v, [%a]; cvt.u64.u32 %o, %v; ld.const.u32 %w, [c]; add.u64 %a, %a, %o;
        ld.global.u32 %v, [%a+4]; @%p trap; add.u32 %v, %v, %w; st.global.u32 [%a+128], %v; ret;
    }";
    let config = Config::load("sm_90").unwrap();
    let mut used = Device::new(&config);
    let (_, kernel) = load(&mut used, body);
    let data = used.allocate("data", 256).unwrap();
    let snapshot = used.snapshot().unwrap();
    let launch = |blocks, fault: u32| line(blocks, 32).arg(data).arg(fault);
    for (carveout_bytes, blocks, threads) in [(0, 132, 1), (200 << 10, 5, 2), (0, 100, 3), (0, 132, 3)] {
        assert!(used.launch(&kernel, &launch(200, 1).threads(threads)).is_err());
        used.restore(&snapshot).unwrap();
        let launch = launch(blocks, 0).carveout_bytes(carveout_bytes);
        let report = used.launch(&kernel, &launch.clone().threads(threads)).unwrap();
        assert_eq!(report, Device::from_snapshot(&config, &snapshot).unwrap().launch(&kernel, &launch).unwrap());
        let l1 = report.timing.unwrap().l1.unwrap();
        assert_eq!([l1.misses, l1.hits], [u64::from(blocks); 2]);
    }
}

#[test]
fn memory_is_copied_set_and_found_by_address() {
    let mut device = device("sm_90");
    let [x, y] = ["x", "y"].map(|name| device.allocate(name, 8).unwrap());
    device.write_at(x.address() + 1, &[1, 2, 3, 4]).unwrap();
    device.set(y.address() + 5, 9, 3).unwrap();
    device.copy(y.address(), x.address() + 2, 3).unwrap();
    device.copy(x.address() + 3, x.address() + 1, 4).unwrap();
    assert_eq!([x, y].map(|buffer| device.read(buffer).unwrap()), [[0, 1, 2, 1, 2, 3, 4, 0], [2, 3, 4, 0, 0, 9, 9, 9]]);
    assert_eq!(device.read_at(y.address() + 1, 2).unwrap(), [3, 4]);
    assert_eq!([0, 7, 8].map(|offset| device.buffer_at(y.address() + offset)), [Some(y), Some(y), None]);
    assert_eq!(device.buffers().collect::<Vec<_>>(), [("x", x), ("y", y)]);

    assert_refused(device.read_at(x.address() + 1, 8), "one allocation");
    assert_refused(device.set(x.address(), 0, u64::MAX), "one allocation");
    assert_refused(device.copy(x.address(), u64::MAX, 1), "one allocation");
    assert_refused(device.write_at(0, &[1]), "one allocation");
}

#[test]
fn a_fixed_address_must_be_vacant_global_memory() {
    const GLOBAL_START: u64 = 256 << 20;
    let mut device = device("sm_90");
    let free = device.free_bytes();
    let fixed = device.allocate_at("fixed", GLOBAL_START + 1000, 100).unwrap();
    assert_eq!(device.free_bytes(), free - 100);
    for (offset, bytes) in [(901, 100), (1099, 1), (1050, 0), (0, 5000)] {
        assert_refused(device.allocate_at("new", GLOBAL_START + offset, bytes), "as `fixed` has");
    }
    for (address, bytes) in
        [(0, 1), (16 << 20, 4), (64 << 20, 4), (GLOBAL_START - 1, 2), (u64::MAX, 2), (1 << 40, u64::MAX)]
    {
        assert_refused(device.allocate_at("new", address, bytes), "global memory runs from");
    }
    assert_refused(self::device("sm_10").allocate_at("new", 1 << 32, 4), "global memory runs from");
    assert!(device.allocate("chosen", 4096).unwrap().address() > fixed.address() + 100);
    assert!(device.allocate_at("before", GLOBAL_START + 900, 100).is_ok());
}

#[test]
fn neighbours_in_one_line_keep_their_own_bytes() {
    // One thread stores to both, and then reads both back before any store is visible outside its SM.
    let body = ".entry k(.param .u64 data) {
        .reg .b64 %a; .reg .b32 %x, %y;
        ld.param.u64 %a, [data]; ld.global.u32 %x, [%a]; ld.global.u32 %y, [%a+4];
        st.global.u32 [%a], %y; st.global.u32 [%a+4], %x; membar.cta;
        ld.global.u32 %x, [%a]; ld.global.u32 %y, [%a+4]; mad.lo.u32 %x, %x, 10, %y; red.global.add.u32 [%a+8], %x; ret;
    }";
    for order in [[0, 1, 2], [2, 1, 0]] {
        let mut device = device("sm_90");
        let (_, kernel) = load(&mut device, body);
        for index in order {
            let buffer = device.allocate_at("word", (1 << 32) + 4 * index, 4).unwrap();
            device.write(buffer, &[index as u8 + 1]).unwrap();
        }
        device.launch(&kernel, &line(1, 1).arg(1_u64 << 32)).unwrap();
        let words = device.buffers().map(|(_, buffer)| word(&device, buffer));
        assert_eq!(words.collect::<Vec<_>>(), [2, 1, 3 + 10 * 2 + 1]);
    }
}

/// Host memory high enough to be global memory, as a large allocation is on every 64-bit host.
fn host_memory() -> Vec<u8> {
    (0..1 << 20).map(|index| index as u8).collect()
}

#[test]
#[allow(unsafe_code)]
fn a_kernel_changes_mapped_memory_of_any_alignment_and_length_and_nothing_beside_it() {
    let mut device = device("sm_90");
    let (_, kernel) = load(&mut device, INCREMENT);
    let (mut host, mut expected, free) = (host_memory(), host_memory(), device.free_bytes());
    let line_start = host.as_ptr().align_offset(128);
    for (offset, bytes) in [(0, 1), (1, 1), (0, 128), (3, 125), (127, 2), (16, 1000), (0, 1001), (77, 4096)] {
        for functional in [false, true] {
            let range = line_start + offset..line_start + offset + bytes;
            // SAFETY: the vector outlives the mapping, and is not touched until the mapping has ended.
            let mapped = unsafe { device.map("host", NonNull::from(&mut host[range.clone()])) }.unwrap();
            assert_eq!(device.free_bytes(), free);
            let launch = |bytes| increment(mapped.address(), bytes as u32).functional(functional);
            device.launch(&kernel, &launch(bytes)).unwrap();
            let past_the_end = device.launch(&kernel, &increment(mapped.address() + bytes as u64, 1));
            assert!(
                matches!(past_the_end, Err(Error::Fault(fault)) if matches!(fault.fault.kind, FaultKind::OutOfBounds { .. }))
            );
            assert_refused(device.free(mapped), "not freed");
            device.unmap(mapped).unwrap();
            assert!(device.launch(&kernel, &launch(1)).is_err());
            assert_eq!(mapped.address(), host[range.clone()].as_ptr().addr() as u64);
            expected[range].iter_mut().for_each(|byte| *byte = byte.wrapping_add(1));
            assert!(host == expected, "{bytes} bytes at {offset}");
        }
    }
}

#[test]
#[allow(unsafe_code)]
fn a_snapshot_holds_a_copy_of_mapped_memory() {
    let config = Config::load("sm_90").unwrap();
    let (mut host, mut device) = (host_memory(), Device::new(&config));
    let (_, kernel) = load(&mut device, INCREMENT);
    // SAFETY: the vector outlives the device, and is not touched until the device has been dropped.
    let mapped = unsafe { device.map("host", NonNull::from(&mut host[5..8])) }.unwrap();
    let (snapshot, launch) = (device.snapshot().unwrap(), increment(mapped.address(), 3));
    device.set(mapped.address(), 100, 3).unwrap();
    device.restore(&snapshot).unwrap();
    device.launch(&kernel, &launch).unwrap();
    drop(device);
    let mut other = Device::from_snapshot(&config, &snapshot).unwrap();
    (0..2).for_each(|_| _ = other.launch(&kernel, &launch).unwrap());
    assert_eq!((&host[4..9], other.read(mapped).unwrap()), (&[4, 6, 7, 8, 8][..], &[7, 8, 9][..]));
}

#[test]
fn a_slice_is_lent_for_a_scope_at_its_own_address() {
    let (mut host, mut device) = (host_memory(), device("sm_90"));
    let (_, kernel) = load(&mut device, INCREMENT);
    let address = host[1..].as_ptr().addr() as u64;
    let launched =
        device.with_mapped("host", &mut host[1..4], |device, _| device.launch(&kernel, &increment(address, 3)));
    assert!(launched.unwrap().is_ok());
    assert_eq!((&host[..5], device.buffer_at(address)), (&[0, 2, 3, 4, 4][..], None));
    assert_refused(device.with_mapped("host", &mut [], |_, _| ()), "is empty");
    let own = device.allocate("own", 4).unwrap();
    assert_refused(device.unmap(own), "not unmapped");
}

#[test]
fn unloading_frees_a_modules_memory_and_refuses_its_kernels() {
    let mut device = device("sm_90");
    let free = device.free_bytes();
    let body = ".const .b8 c[65536]; .global .u32 g = 7; .entry k() { ret; }";
    let (module, kernel) = load(&mut device, body);
    assert_eq!(device.free_bytes(), free - 65536 - 4);
    let snapshot = device.snapshot().unwrap();
    device.unload(&module).unwrap();
    // Constant memory has 128 MB of addresses, which these would fill one and a half times.
    let ptx = ptx(body);
    for _ in 0..3072 {
        let module = device.load(ptx.clone()).unwrap();
        device.unload(&module).unwrap();
    }
    assert_eq!((device.free_bytes(), device.buffers().count()), (free, 0));
    device.load(ptx).unwrap();
    assert_refused(device.launch(&kernel, &line(1, 1)), "no longer loaded");
    assert_refused(device.compile(&module, "k", None), "no longer loaded");
    assert_refused(device.unload(&module), "no longer loaded");

    device.restore(&snapshot).unwrap();
    assert_eq!(word(&device, module.variable("g").unwrap()), 7);
    assert!(device.launch(&kernel, &line(1, 1)).is_ok());
}

#[test]
fn a_module_that_does_not_fit_leaves_nothing_behind() {
    let mut device = device("sm_10");
    assert_refused(
        device.load(ptx(".global .u32 small; .global .b8 large[2000000000]; .entry k() { ret; }")),
        "`large`",
    );
    assert_eq!(device.buffers().count(), 0);
}

#[test]
fn a_pointer_to_one_modules_function_calls_none_of_anothers() {
    let calling = |result: u32| {
        format!(
            ".func (.param .u32 r) f() {{ st.param.u32 [r], {result}; ret; }}
            .global .u64 pointer = f; .global .u32 out;
            .entry k(.param .u64 callee) {{
                .reg .b64 %f; .reg .b32 %r; .param .u32 r; shape: .callprototype (.param .u32 _) _();
                ld.param.u64 %f, [callee]; call (r), %f, (), shape; ld.param.u32 %r, [r]; st.global.u32 [out], %r; ret;
            }}"
        )
    };
    let mut device = device("sm_90");
    let modules = [11, 22].map(|result| load(&mut device, &calling(result)));
    let [first, second] = modules.each_ref().map(|(module, _)| word(&device, module.variable("pointer").unwrap()));
    let (module, kernel) = &modules[1];
    device.launch(kernel, &line(1, 1).arg(second)).unwrap();
    assert_eq!(word(&device, module.variable("out").unwrap()), 22);
    assert_refused(device.launch(kernel, &line(1, 1).arg(first)), "not the address of a device function");
}

#[test]
fn edited_code_runs_on_the_variables_that_the_original_left() {
    let adding = |variable: &str, amount: u32| {
        format!(".global .u32 {variable}; .entry k() {{ red.global.add.u32 [{variable}], {amount}; ret; }}")
    };
    let mut device = device("sm_90");
    let (module, original) = load(&mut device, &adding("sum", 1));
    let edited = device.compile(&module.with_code(ptx(&adding("sum", 100))).unwrap(), "k", None).unwrap();
    for kernel in [&original, &edited] {
        device.launch(kernel, &line(1, 3)).unwrap();
    }
    assert_eq!(word(&device, module.variable("sum").unwrap()), 3 + 300);
    assert_refused(module.with_code(ptx(&adding("other", 1))), "does not declare");
}
