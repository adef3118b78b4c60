use gpusim::report::{Report, Timing};
use gpusim::{Buffer, CompileOptions, Config, Device, Error, Launch, Module, Ptx};

pub const CLASSIC: &str = include_str!("../../traces/kernels/classic.sm_20.ptx");
pub const SPACES: &str = include_str!("../../traces/kernels/spaces.sm_20.ptx");

/// A device with one module.
pub struct Gpu {
    config: Config,
    pub device: Device,
    pub module: Module,
    pub options: CompileOptions,
}

#[derive(Clone)]
pub enum Arg {
    Words(Vec<u32>),
    Scalar(u32),
}

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub report: Report,
    /// The arguments that are buffers, in order.
    pub buffers: Vec<Vec<u32>>,
}

impl Gpu {
    pub fn new(config: &str, changes: &[&str], ptx: &str) -> Self {
        let config = Config::load_with(config, changes).unwrap();
        let mut device = Device::new(&config);
        let module = device.load(Ptx::parse("test.ptx", ptx).unwrap()).unwrap();
        Gpu { config, device, module, options: CompileOptions::default() }
    }

    pub fn config(&mut self) -> gpusim_arch::config::Config {
        serde_json::from_value(serde_json::to_value(&self.config).unwrap()).unwrap()
    }

    pub fn allocate(&mut self, bytes: u32) -> Buffer {
        self.device.allocate("buffer", bytes.into()).unwrap()
    }

    pub fn write(&mut self, buffer: Buffer, bytes: impl IntoIterator<Item = u8>) {
        self.device.write(buffer, &Vec::from_iter(bytes)).unwrap();
    }

    pub fn words(&self, buffer: Buffer) -> Vec<u32> {
        self.device.read(buffer).unwrap().as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
    }

    pub fn with(self, options: CompileOptions) -> Self {
        Gpu { options, ..self }
    }

    pub fn block_slots(&self, kernel: &str, launch: &Launch) -> u32 {
        self.device
            .block_slots(&self.device.compile_with(&self.module, kernel, &self.options).unwrap(), launch)
            .unwrap()
    }

    pub fn try_launch(&mut self, kernel: &str, launch: &Launch) -> Result<Report, Error> {
        let kernel = self.device.compile_with(&self.module, kernel, &self.options)?;
        self.device.launch(&kernel, launch)
    }

    pub fn launch(&mut self, kernel: &str, launch: &Launch) -> Report {
        self.try_launch(kernel, launch).unwrap_or_else(|error| panic!("{error}"))
    }

    pub fn time(&mut self, kernel: &str, launch: &Launch) -> Timing {
        self.launch(kernel, launch).timing.unwrap()
    }

    pub fn run(&mut self, kernel: &str, mut launch: Launch, args: &[Arg]) -> Outcome {
        let mut buffers = Vec::new();
        for arg in args {
            launch = match arg {
                Arg::Scalar(word) => launch.arg(*word),
                Arg::Words(words) => {
                    let buffer = self.allocate(4 * words.len() as u32);
                    self.write(buffer, words.iter().flat_map(|word| word.to_le_bytes()));
                    buffers.push(buffer);
                    launch.arg(buffer)
                }
            };
        }
        let report = self.launch(kernel, &launch);
        Outcome { report, buffers: buffers.iter().map(|&buffer| self.words(buffer)).collect() }
    }
}

pub fn line(blocks: u32, threads: u32) -> Launch {
    Launch::new([blocks, 1, 1], [threads, 1, 1])
}

pub fn zeros(length: u32) -> Arg {
    ints(length, |_| 0)
}

pub fn ints(length: u32, value: impl Fn(u32) -> u32) -> Arg {
    Arg::Words((0..length).map(value).collect())
}

pub fn floats(length: u32, value: impl Fn(u32) -> f32) -> Arg {
    ints(length, |index| value(index).to_bits())
}

/// A kernel `k(data, rounds)` that runs `body` `rounds` times. It starts with the buffer's address in `%data` and the
/// thread's number in the grid in `%id`.
pub fn looping(before: &str, body: &str, after: &str) -> String {
    format!(
        ".version 7.0 .target sm_70 .address_size 64
        .entry k(.param .u64 data, .param .u32 rounds) {{
            .reg .b64 %data, %d<4>; .reg .b32 %rounds, %id, %r<4>; .reg .f32 %f<32>; .reg .pred %more;
            ld.param.u64 %data, [data]; ld.param.u32 %rounds, [rounds];
            mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x; mad.lo.u32 %id, %r0, %r1, %r2;
            {before}
        again:
            {body}
            sub.u32 %rounds, %rounds, 1; setp.ne.u32 %more, %rounds, 0; @%more bra again;
            {after}
            ret;
        }}"
    )
}

#[track_caller]
pub fn assert_near(found: f64, expected: f64, percent: f64, what: &str) {
    assert!(
        (found / expected - 1.0).abs() <= percent / 100.0,
        "{what}: {found} is not within {percent}% of {expected}"
    );
}
