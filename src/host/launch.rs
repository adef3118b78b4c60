//! A launch on the host's arrays: as the bytes of its arguments on a device, or as a workload.

use super::argument::{Fitted, fit, fit_variable};
use super::array::Stretches;
use super::{HostArgument, HostArray};
use crate::diagnostic::{Code, Diagnostic};
use crate::tensor_map::TensorMap;
use crate::workload::{Array, BufferId, Element, Value};
use crate::{Device, Error, Kernel, LaunchShape, Ptx, Run, Signature, Workload};

/// A launch on the host's arrays.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HostLaunch {
    /// The grid, the block and the memory that is sized at launch.
    pub shape: LaunchShape,
    /// One for each parameter.
    pub arguments: Vec<HostArgument>,
    /// More arrays, each [at](HostArray::at) an address that the kernel may find stored in another. A workload has none.
    pub reachable: Vec<HostArray>,
    /// Arrays that are copied to the module's variables of these names before the launch, and back after it.
    pub variables: Vec<(String, HostArray)>,
}

/// Which of a workload's buffers are copies of which arrays.
#[derive(Clone, Debug)]
pub struct HostCopies(Vec<(String, HostArray, BufferId, usize)>);

/// A launch's memory at its addresses on a device.
pub(super) struct Layout {
    /// Each with its name and its address.
    pub stretches: Vec<(String, HostArray, u64)>,
    pub arguments: Vec<Vec<u8>>,
}

impl HostLaunch {
    /// A launch that reaches only its arguments' arrays.
    pub fn new(shape: LaunchShape, arguments: Vec<HostArgument>) -> Self {
        HostLaunch { shape, arguments, reachable: Vec::new(), variables: Vec::new() }
    }

    /// The same launch of a module's kernel, on copies of the arrays as they are now.
    pub fn workload(&self, ptx: &Ptx, kernel: &str) -> Result<(Workload, HostCopies), Error> {
        let (signature, mut workload) = (ptx.kernel(Some(kernel))?, Workload::new(ptx.clone()));
        let fitted = fit(&self.arguments, signature)?;
        let stretches = Stretches::of(self.arguments.iter().filter_map(HostArgument::array));
        let mut copies = Vec::new();
        for (&stretch, name) in stretches.0.iter().zip(self.names(&stretches, signature)) {
            let padding = stretch.misalignment() as usize;
            copies.push((name.clone(), stretch, workload.add_buffer(&name, copy_of(stretch, padding)?)?, padding));
        }
        let place = |array, offset: u64| {
            stretches.locate(array).map(|(place, start)| (copies[place].2, copies[place].3 as u64 + start + offset))
        };
        let value = |argument: &Fitted| match *argument {
            Fitted::Pointer(array, offset) => Ok(match place(array, offset) {
                Some((buffer, offset)) => Value::pointer_into(buffer, offset),
                None => Value::from(&[0; 8][..ptx.address_bits() as usize / 8]),
            }),
            Fitted::TensorMap(array, map) => {
                let (buffer, address) = place(array, map.address).ok_or_else(map_of_nothing)?;
                workload.tensor_map(buffer, &TensorMap { address, ..map.clone() })
            }
            Fitted::Number(element, number) => Ok(Value::scalar(element, element.encode(number))),
            Fitted::Bytes(bytes) => Ok(Value::from(bytes)),
        };
        let values = fitted.iter().map(value).collect::<Result<Vec<_>, Error>>()?;
        workload.add_launch(kernel, self.shape, values)?;
        for (name, array) in &self.variables {
            fit_variable(ptx, name, *array)?;
            copies.push((name.clone(), *array, workload.set_variable(name, copy_of(*array, 0)?)?, 0));
        }
        Ok((workload, HostCopies(copies)))
    }

    /// Gives addresses to the arrays that have none. Where addresses are too few for all to last, none does.
    pub(super) fn lay_out(&self, device: &mut Device, kernel: &Kernel) -> Result<Layout, Error> {
        let (signature, pointer_bytes) = (kernel.signature(), kernel.module().ptx().address_bits() as usize / 8);
        let fitted = fit(&self.arguments, signature)?;
        let arrays = self.arguments.iter().filter_map(HostArgument::array).chain(self.reachable.iter().copied());
        let (stretches, keeps_addresses) = (Stretches::of(arrays), !device.chip().instruction_set.narrow_addresses);
        let place = |(&stretch, name): (&HostArray, String)| {
            let address = stretch.address.filter(|_| keeps_addresses).map_or_else(|| stretch.reserve_on(device), Ok)?;
            Ok((name, stretch, address))
        };
        let named = stretches.0.iter().zip(self.names(&stretches, signature));
        let placed = named.map(place).collect::<Result<Vec<_>, Error>>()?;
        let address =
            |array, offset: u64| stretches.locate(array).map(|(place, start)| placed[place].2 + start + offset);
        let bytes = |argument: &Fitted| match *argument {
            Fitted::Pointer(array, offset) => {
                let address = address(array, offset).unwrap_or(0).to_le_bytes();
                let too_wide = "the arrays pass the 4 GB that the module's 32-bit addresses reach";
                let is_whole = address[pointer_bytes..].iter().all(|&byte| byte == 0);
                is_whole.then(|| address[..pointer_bytes].to_vec()).ok_or_else(|| Code::InvalidAddress.error(too_wide))
            }
            Fitted::TensorMap(array, map) => {
                let address = address(array, map.address).ok_or_else(map_of_nothing)?;
                let encoded = TensorMap { address, ..map.clone() }.encode();
                encoded.map(Vec::from).map_err(|why| Code::Arguments.error(format!("a tensor map is refused: {why}")))
            }
            Fitted::Number(element, number) => Ok(element.encode(number)[..element.bytes()].to_vec()),
            Fitted::Bytes(bytes) => Ok(bytes.to_vec()),
        };
        let arguments = fitted.iter().map(bytes).collect::<Result<Vec<_>, _>>()?;
        signature.check(arguments.iter().map(Vec::len))?;
        Ok(Layout { stretches: placed, arguments })
    }

    /// Each stretch is called after the first parameter that points into it.
    fn names(&self, stretches: &Stretches, kernel: &Signature) -> Vec<String> {
        let mut names = vec![String::from("an array that is reached through a stored pointer"); stretches.0.len()];
        for (index, (argument, name)) in self.arguments.iter().zip(kernel.parameter_names()).enumerate().rev() {
            if let Some((place, _)) = argument.array().and_then(|array| stretches.locate(array)) {
                names[place] = name.clone().unwrap_or_else(|| format!("arg{index}"));
            }
        }
        names
    }
}

impl HostCopies {
    /// Gives the arrays what a run of the workload has left in their copies.
    pub fn write_back(&self, run: &Run) -> Result<(), Error> {
        let write = |(name, array, buffer, padding): &(String, HostArray, BufferId, usize)| {
            array.update(&run.contents(*buffer)[*padding..]).then_some(()).ok_or_else(|| written_in_vain(name))
        };
        self.0.iter().try_for_each(write)
    }
}

/// After so many bytes of zeros.
fn copy_of(array: HostArray, padding: usize) -> Result<Array, Error> {
    let bytes = [&vec![0; padding], array.contents()].concat();
    let is_whole = [padding, bytes.len()].iter().all(|size| size.is_multiple_of(array.element.bytes()));
    let element = if is_whole { array.element } else { Element::U8 };
    Array::from_bytes(element, &[(bytes.len() / element.bytes()) as u64], bytes)
}

fn map_of_nothing() -> Diagnostic {
    Code::Arguments.error("a tensor map is over an empty array")
}

pub(super) fn written_in_vain(name: &str) -> Error {
    Code::Arguments.error(format!("the kernel writes to `{name}`, which is read-only and is left as it was")).into()
}
