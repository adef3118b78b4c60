//! A program written against the library of release 0.1.0. It names every item that `cargo doc` showed then, so a
//! change that would break a user's program breaks this build. Mend the library, and not this file.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::io;
use std::path::{Path, PathBuf};

use gpusim::report::{CheckedAgainst, SourcePlace};
use gpusim::{
    Argument, Buffer, CompileOptions, Config, ConfigError, Device, Error, Fault, FaultKind, Home, Kernel, KernelFault,
    Launch, Module, Ptx, Region, Report, Signature, Space,
};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{fields, implement, variants};

implement!(Device, Module, Kernel, Error, ConfigError: Send + Sync + Unpin + 'static);
implement!(Error, ConfigError, Fault: std::error::Error);
implement!(Argument, Launch, Ptx, Signature, KernelFault: Clone + Debug + Send + Sync + Unpin + 'static);
implement!(Config, Fault, FaultKind, Region: Clone + Debug + PartialEq + Send + Sync + Unpin + 'static);
implement!(Buffer, Home, Space: Copy + Debug + Eq + Send + Sync + Unpin + 'static);
implement!(CompileOptions: Clone + Debug + Default + Eq + Hash + Send + Sync + Unpin + 'static);
implement!(Signature, KernelFault, Home, Space: Display);
implement!(Home, Space: Hash + Serialize);
implement!(Space: DeserializeOwned);
implement!(Argument: From<i8> + From<i16> + From<i32> + From<i64> + From<u8> + From<u16> + From<u32> + From<u64>);
implement!(Argument: From<f32> + From<f64> + From<Buffer> + for<'a> From<&'a [u8]>);

variants!(Space { Generic, Global, Shared, Local, Const, Param, Block });
variants!(Home { Register, Local, Shared, Block });
variants!(FaultKind {
    Misaligned,
    WrongSpace,
    StackOverflow,
    BadOperand,
    Trap,
    Assertion,
    Unsupported,
    Deadlock,
    NoProgress,
    InstructionLimit,
    Race,
    UninitializedRead,
});

fields!(KernelFault { fault: Fault, line_text: String, printed: String });
fields!(Region { name: String, address: u64, bytes: u64 });
fields!(Fault {
    kind: FaultKind,
    message: String,
    ptx_line: u32,
    source_line: Option<SourcePlace>,
    inlined_at: Option<SourcePlace>,
    block: [u32; 3],
    thread: [u32; 3],
});

// Every function, with its exact signature. A generic one is given each kind of argument that it took.
const _: fn() = || {
    let _: fn(&str) -> Result<Config, ConfigError> = Config::load;
    let _: fn(&str, &[&'static str]) -> Result<Config, ConfigError> = Config::load_with;
    let _: fn(&str, &[String]) -> Result<Config, ConfigError> = Config::load_with;
    let _: fn() -> Vec<&'static str> = Config::builtin_names;
    let _: fn(&Config) -> &str = Config::name;
    let _: fn(&Config) -> &str = Config::board;
    let _: fn(&Config) -> CheckedAgainst = Config::checked_against;
    let _: fn(&Config) -> String = Config::to_ron;

    let _: fn(&str, &'static str) -> Result<Ptx, Error> = Ptx::parse;
    let _: fn(&str, &'static [u8]) -> Result<Ptx, Error> = Ptx::parse;
    let _: fn(&str, String) -> Result<Ptx, Error> = Ptx::parse;
    let _: fn(&str, Vec<u8>) -> Result<Ptx, Error> = Ptx::parse;
    let _: fn(&'static str) -> Result<Ptx, Error> = Ptx::read;
    let _: fn(&'static Path) -> Result<Ptx, Error> = Ptx::read;
    let _: fn(PathBuf) -> Result<Ptx, Error> = Ptx::read;
    let _: fn(&Ptx) -> &[Signature] = Ptx::kernels;
    let _: fn(&Signature) -> &str = Signature::name;
    let _: fn(&Signature) -> String = Signature::demangled_name;

    let _: fn(CompileOptions, u32) -> CompileOptions = CompileOptions::max_registers;
    let _: fn(CompileOptions, Option<u32>) -> CompileOptions = CompileOptions::max_registers;
    let _: fn(CompileOptions, &str, Home) -> CompileOptions = CompileOptions::place;
    let _: fn(CompileOptions, u32, Space) -> CompileOptions = CompileOptions::assume_space;

    let _: fn(&Config) -> Device = Device::new;
    let _: fn(&mut Device, Ptx) -> Result<Module, Error> = Device::load;
    let _: fn(&Device, &Module, &str, Option<u32>) -> Result<Kernel, Error> = Device::compile;
    let _: fn(&Device, &Module, &str, &CompileOptions) -> Result<Kernel, Error> = Device::compile_with;
    let _: fn(&mut Device, &str, u64) -> Result<Buffer, Error> = Device::allocate;
    let _: fn(&mut Device, Buffer) -> Result<(), Error> = Device::free;
    let _: fn(&mut Device, Buffer, &[u8]) -> Result<(), Error> = Device::write;
    let _: fn(&Device, Buffer) -> Result<&[u8], Error> = Device::read;
    let _: fn(&mut Device, Buffer) -> Result<&mut [u8], Error> = Device::memory_mut;
    let _: fn(&Device, &Kernel, &Launch) -> Result<u32, Error> = Device::block_slots;
    let _: fn(&mut Device, &Kernel, &Launch) -> Result<Report, Error> = Device::launch;
    let _: fn(&Module, &str) -> Option<Buffer> = Module::variable;
    let _: [fn(Buffer) -> u64; 2] = [Buffer::address, Buffer::bytes];

    let _: fn([u32; 3], [u32; 3]) -> Launch = Launch::new;
    let _: fn(Launch, Argument) -> Launch = Launch::arg;
    let _: fn(Launch, Buffer) -> Launch = Launch::arg;
    let _: fn(Launch, u32) -> Launch = Launch::carveout_bytes;
    let _: fn(Launch, usize) -> Launch = Launch::threads;
    let _: [fn(Launch, u64) -> Launch; 4] =
        [Launch::shared_bytes, Launch::block_memory_bytes, Launch::local_bytes, Launch::max_instructions];
    let _: [fn(Launch, bool) -> Launch; 5] =
        [Launch::functional, Launch::sample, Launch::profile, Launch::keep_going, Launch::check];
};

// The variants with fields, taken apart by value.
const _: fn(Error, FaultKind) = |error, kind| {
    fn exactly<T>(_: T) {}
    match error {
        Error::Read { path, cause, .. } => exactly::<(PathBuf, io::Error)>((path, cause)),
        Error::Ptx { line, message, .. } => exactly::<(u32, String)>((line, message)),
        Error::Kernel { message, .. }
        | Error::Arguments { message, .. }
        | Error::Memory { message, .. }
        | Error::Limit { message, .. } => exactly::<String>(message),
        Error::Fault(fault) => exactly::<Box<KernelFault>>(fault),
        _ => {}
    }
    if let FaultKind::OutOfBounds { space, address, bytes, nearest, .. } = kind {
        exactly::<(Space, u64, u32, Option<Region>)>((space, address, bytes, nearest));
    }
};

/// Each thread multiplies its element by the module's variable.
const SCALE: &str = ".version 8.0
.target sm_90
.address_size 64
.global .u32 factor = 2;
.visible .entry _Z5scalePj(.param .u64 data) {
    .reg .u32 %r<3>;
    .reg .u64 %rd<2>;
    ld.param.u64 %rd0, [data];
    mov.u32 %r0, %tid.x;
    mad.wide.u32 %rd1, %r0, 4, %rd0;
    ld.global.u32 %r1, [%rd1];
    ld.global.u32 %r2, [factor];
    mul.lo.u32 %r1, %r1, %r2;
    st.global.u32 [%rd1], %r1;
    ret;
}";
const LINE_OF_THE_LOAD: u32 = 11;

type TestResult = Result<(), Box<dyn std::error::Error>>;

#[test]
fn a_program_of_the_first_release_computes_as_documented() -> TestResult {
    let config = Config::load_with("sm_90", &["sms=2"])?;
    assert_eq!((config.board(), config.checked_against()), ("H100 SXM", CheckedAgainst::Nothing));
    let released = [10, 13, 20, 35, 52, 61, 70, 75, 80, 86, 89, 90].map(|number| format!("sm_{number}"));
    assert!(released.iter().all(|name| Config::builtin_names().contains(&name.as_str())));

    let ptx = Ptx::parse("scale.ptx", SCALE)?;
    let signature = &ptx.kernels()[0];
    assert_eq!((signature.name(), &*signature.demangled_name()), ("_Z5scalePj", "scale(unsigned int*)"));

    let mut device = Device::new(&config);
    let module = device.load(ptx)?;
    let kernel = device.compile_with(&module, "scale", &CompileOptions::default().max_registers(32))?;
    let data = device.allocate("data", 128)?;
    assert_eq!((data.address() % 512, data.bytes(), device.read(data)?), (0, 128, &[0; 128][..]));
    device.memory_mut(data)?.copy_from_slice(&5u32.to_le_bytes().repeat(32));

    let launch = Launch::new([1, 1, 1], [32, 1, 1]).arg(data);
    // An SM of compute capability 9.0 holds 32 blocks.
    assert_eq!(device.block_slots(&kernel, &launch)?, 2 * 32);
    let timing = device.launch(&kernel, &launch.clone().profile(true).threads(2))?.timing.unwrap();
    assert_eq!((timing.global.store.transactions, timing.profile.is_some()), (128 / 32, true));

    device.write(module.variable("factor").unwrap(), &7u32.to_le_bytes())?;
    assert_eq!(device.launch(&kernel, &launch.functional(true).check(true))?.timing, None);
    assert_eq!(device.read(data)?, (5u32 * 2 * 7).to_le_bytes().repeat(32));
    Ok(())
}

#[test]
fn each_mistake_is_the_error_that_the_first_release_documented() -> TestResult {
    assert!(matches!(Ptx::read("absent.ptx"), Err(Error::Read { path, .. }) if path == Path::new("absent.ptx")));
    let misspelt = Ptx::parse("scale.ptx", SCALE.replace("%r1, [%rd1]", "%r1, [%rd7]"));
    assert!(matches!(misspelt, Err(Error::Ptx { line: LINE_OF_THE_LOAD, .. })));

    let config = Config::load("sm_90")?;
    let mut device = Device::new(&config);
    let module = device.load(Ptx::parse("scale.ptx", SCALE)?)?;
    assert!(matches!(device.compile(&module, "absent", None), Err(Error::Kernel { .. })));
    let kernel = device.compile(&module, "scale", None)?;
    let data = device.allocate("data", 128)?;
    assert!(matches!(device.write(data, &[0; 129]), Err(Error::Memory { .. })));
    assert!(matches!(device.allocate("terabyte", 1 << 40), Err(Error::Memory { .. })));
    assert!(matches!(Device::new(&config).read(data), Err(Error::Arguments { .. })));

    let block_of = |threads| Launch::new([1, 1, 1], [threads, 1, 1]);
    assert!(matches!(device.launch(&kernel, &block_of(32)), Err(Error::Arguments { .. })));
    assert!(matches!(device.launch(&kernel, &block_of(1025).arg(data)), Err(Error::Limit { .. })));
    assert!(!device.launch(&kernel, &block_of(33).arg(data).keep_going(true))?.warnings.is_empty());

    let fault_of = |device: &mut Device, launch| match device.launch(&kernel, &launch) {
        Err(Error::Fault(fault)) => *fault,
        other => panic!("{other:?} is no fault"),
    };
    let KernelFault { fault, line_text, .. } = fault_of(&mut device, block_of(33).arg(data));
    assert_eq!((fault.ptx_line, fault.thread), (LINE_OF_THE_LOAD, [32, 0, 0]));
    assert_eq!(line_text.trim(), "ld.global.u32 %r1, [%rd1];");
    let FaultKind::OutOfBounds { space, address, bytes, nearest, .. } = fault.kind else { panic!("{fault}") };
    assert_eq!((space, address, bytes, &*nearest.unwrap().name), (Space::Global, data.address() + 128, 4, "data"));

    let stopped = fault_of(&mut device, Launch::new([4096, 1, 1], [32, 1, 1]).arg(data).max_instructions(10));
    assert_eq!(stopped.fault.kind, FaultKind::InstructionLimit);
    device.free(data)?;
    assert!(matches!(fault_of(&mut device, block_of(1).arg(data)).fault.kind, FaultKind::OutOfBounds { .. }));
    Ok(())
}
