//! A workload that is built from bytes, whose results arithmetic gives.

use gpusim::workload::{Array, BufferId, Element};
use gpusim::{Config, LaunchShape, Ptx, Workload};

pub const ELEMENTS: u32 = 1024;

pub fn config() -> Config {
    Config::load("sm_90").unwrap()
}

pub fn floats(values: impl IntoIterator<Item = f32>) -> Vec<u8> {
    values.into_iter().flat_map(f32::to_le_bytes).collect()
}

/// `y += 2 * x`, so many times over, where `x[i]` is `i` and `y` starts as zeros. It returns `y` too.
pub fn saxpy(launches: usize) -> (Workload, BufferId) {
    let mut workload = Workload::new(Ptx::parse("saxpy.ptx", include_str!("../../examples/saxpy.ptx")).unwrap());
    let array = |bytes: Vec<u8>| Array::from_bytes(Element::F32, &[ELEMENTS.into()], bytes).unwrap();
    let x = workload.add_buffer("x", array(floats((0..ELEMENTS).map(|index| index as f32)))).unwrap();
    let y = workload.add_buffer("y", array(floats([0.0; ELEMENTS as usize]))).unwrap();
    for _ in 0..launches {
        let shape = LaunchShape::new([ELEMENTS / 256, 1, 1], [256, 1, 1]);
        workload.add_launch("saxpy", shape, [ELEMENTS.into(), 2f32.into(), x.into(), y.into()]).unwrap();
    }
    (workload, y)
}
