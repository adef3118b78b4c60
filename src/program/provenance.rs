//! What a program's launch was made from, in terms that are the same in each run of the program.
//!
//! A buffer is known by its size alone, as reading it for every launch would cost more than most launches do. So is a
//! struct, whose padding holds anything.

use crate::report::{Argument, Provenance};
use crate::tensor_map::TensorMap;
use crate::workload::{Element, tensor_map};
use crate::{Buffer, Device, Kernel, Report, Signature};

const BUFFER: &str = "a buffer of ";
/// No count or size is so large, and a host's pointers change from run to run.
const LEAST_HOST_ADDRESS: u64 = 1 << 44;

pub fn arguments(device: &Device, kernel: &Signature, values: &[Vec<u8>]) -> Vec<Argument> {
    let describe = |((bytes, parameter), name): ((&Vec<u8>, &gpusim_ir::Variable), &Option<String>)| {
        let mut argument = Argument::default();
        (argument.name, argument.value) = (name.clone(), value(device, Element::of(parameter.element), bytes));
        argument
    };
    values.iter().zip(&kernel.parameters).zip(kernel.parameter_names()).map(describe).collect()
}

fn value(device: &Device, element: Element, bytes: &[u8]) -> String {
    if let Some(map) = as_tensor_map(bytes) {
        let tensor = value(device, Element::U64, &map.address.to_le_bytes());
        return format!("{tensor}, in a tensor map with {}", tensor_map::describe(&map));
    }
    if bytes.len() != element.bytes() || bytes.len() > 8 {
        return format!("a struct of {} bytes", bytes.len());
    }
    let mut word = [0; 8];
    word[..bytes.len()].copy_from_slice(bytes);
    let word = u64::from_le_bytes(word);
    match element {
        Element::F32 => format!("f32:{}", f32::from_bits(word as u32)),
        Element::F64 => format!("f64:{}", f64::from_bits(word)),
        _ => match device.buffer_at(word).filter(|_| bytes.len() == 8) {
            Some(buffer) if buffer.address() == word => format!("{BUFFER}{} bytes", buffer.bytes()),
            Some(buffer) => format!("{BUFFER}{} bytes, from byte {}", buffer.bytes(), word - buffer.address()),
            None if (LEAST_HOST_ADDRESS..16 * LEAST_HOST_ADDRESS).contains(&word) => "an address".into(),
            None => format!("u{}:{word}", 8 * bytes.len()),
        },
    }
}

fn as_tensor_map(bytes: &[u8]) -> Option<TensorMap> {
    tensor_map::recognise(bytes).filter(|_| bytes.len() == TensorMap::BYTES)
}

/// Names each allocation that a parameter points to after the first such parameter, for faults and profiles. Returns the
/// names that they had, by their addresses.
pub fn name_buffers(device: &mut Device, kernel: &Kernel, values: &[Vec<u8>]) -> Vec<(u64, String)> {
    let mut old_names: Vec<(u64, String)> = Vec::new();
    for (index, (bytes, name)) in values.iter().zip(kernel.signature().parameter_names()).enumerate() {
        let address = bytes[..].try_into().ok().map(u64::from_le_bytes).or_else(|| Some(as_tensor_map(bytes)?.address));
        let buffer = address.and_then(|address| device.buffer_at(address));
        if let Some(address) =
            buffer.map(Buffer::address).filter(|&own| old_names.iter().all(|&(other, _)| other != own))
        {
            let name = name.clone().unwrap_or_else(|| format!("arg{index}"));
            old_names.extend(device.rename(address, name).map(|old| (address, old)));
        }
    }
    old_names
}

pub fn has_buffer(report: &Report) -> bool {
    let mut arguments = report.made_from.iter().flat_map(|made_from: &Provenance| &made_from.arguments);
    arguments.any(|argument| argument.value.starts_with(BUFFER))
}
