//! The work of each kind of graph node, to and from the structs that describe it.

use super::launches::{KernelLaunch, LaunchRequest};
use super::{Kind, Memcpy, Memset, Work};
use crate::cuda::calls::Library;
use crate::cuda::error::CudaError::InvalidValue;
use crate::cuda::error::{Result, valid};
use crate::cuda::fields::Fields;
use crate::cuda::process::Process;

/// By the numbers of `cudaGraphNodeType`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NodeKind {
    Kernel = 0,
    Memcpy = 1,
    Memset = 2,
    Host = 3,
    Graph = 4,
    Empty = 5,
    WaitEvent = 6,
    RecordEvent = 7,
    Allocate = 10,
    Free = 11,
}

impl Work {
    pub(super) fn kind(&self) -> NodeKind {
        match self {
            Work::Launch(_) | Work::Computed(..) => NodeKind::Kernel,
            Work::Copy(_) => NodeKind::Memcpy,
            Work::Set(_) => NodeKind::Memset,
            Work::Host(..) | Work::Callback(..) => NodeKind::Host,
            Work::Graph(_) | Work::Sequence(_) => NodeKind::Graph,
            Work::Nothing => NodeKind::Empty,
            Work::Wait(_) => NodeKind::WaitEvent,
            Work::Record(_) => NodeKind::RecordEvent,
            Work::Allocate(_) => NodeKind::Allocate,
            Work::Free(_) => NodeKind::Free,
        }
    }
}

impl Process {
    /// The work that a call's last parameter describes: a pointer to a struct, or a handle.
    pub fn read_work(&mut self, kind: NodeKind, given: u64) -> Result<Work> {
        let is_driver = self.call.library == Library::Driver;
        Ok(match kind {
            NodeKind::Kernel => {
                let fields = self.read_fields(given, if self.call.name.ends_with("_v2") { 72 } else { 56 })?;
                let function = Some(fields.get(0))
                    .filter(|&own| own != 0 || fields.0.len() == 56)
                    .unwrap_or_else(|| fields.get(56));
                let [parameters, extra] = fields.array(40);
                let request =
                    self.launch_request(function, fields.dim3(8), fields.dim3(20), fields.get::<u32>(32).into());
                Work::Launch(self.prepare_launch(request, [parameters, extra], true)?)
            }
            NodeKind::Memcpy if is_driver => {
                self.read_driver_copy(given, true).and_then(|copy| self.copy_work(copy))?
            }
            NodeKind::Memcpy => self.read_runtime_copy(given).and_then(|copy| self.copy_work(copy))?,
            NodeKind::Memset => {
                let fields = self.read_fields(given, 40)?;
                let ([address, pitch], [value, element], [width, height]) =
                    (fields.array(0), fields.array::<u32, 2>(16), fields.array(24));
                let set = Memset::rows(address, pitch, value, element.into(), width, height);
                self.check_set(set).map(|()| Work::Set(set))?
            }
            NodeKind::Host => {
                let [function, data] = self.read_fields(given, 16)?.array(0);
                valid(function != 0).map(|()| Work::Host(function, data))?
            }
            NodeKind::Graph => Work::Graph(self.cloned_graph(given)?),
            NodeKind::Empty => Work::Nothing,
            NodeKind::WaitEvent => self.event(given).map(|_| Work::Wait(given))?,
            NodeKind::RecordEvent => self.event(given).map(|_| Work::Record(given))?,
            NodeKind::Allocate => {
                let bytes = self.read_fields(given, 120)?.get(104);
                let reservation = self.reserve_for_graph(bytes)?;
                self.give(given + 112, reservation.address).map(|()| Work::Allocate(reservation))?
            }
            NodeKind::Free => {
                let kind = self.card.memory.allocations.get(&given).map(|found| found.kind);
                valid(kind == Some(Kind::Graph)).map(|()| Work::Free(given))?
            }
        })
    }

    pub fn copy_work(&self, copy: Memcpy) -> Result<Work> {
        self.check_copy(copy).map(|()| Work::Copy(copy))
    }

    /// The work of a `cudaGraphNodeParams`, which holds the struct of any kind of node.
    pub fn read_tagged_work(&mut self, pointer: u64) -> Result<Work> {
        use NodeKind::*;
        let (fields, inner) = (self.read_fields(pointer, 24)?, pointer + 16);
        let kinds = [Kernel, Memcpy, Memset, Host, Graph, Empty, WaitEvent, RecordEvent, Allocate, Free];
        match kinds.into_iter().find(|&kind| kind as u32 == fields.get::<u32>(0)) {
            Some(kind @ (Graph | WaitEvent | RecordEvent | Free)) => self.read_work(kind, fields.get(16)),
            Some(Memcpy) => self.read_work(Memcpy, inner + 16),
            Some(kind) => self.read_work(kind, inner),
            None => Err(self.unsupported("a conditional or semaphore node in a graph")),
        }
    }

    /// `place` is the pointer for the new node, its graph, and its list of dependencies with their number.
    pub fn add_node(&mut self, [pointer, graph, dependencies, count]: [u64; 4], work: Work) -> Result {
        valid(pointer != 0)?;
        let dependencies = self.read_array(dependencies, count)?;
        let node = self.new_node(graph, dependencies, work)?;
        self.give(pointer, node)
    }

    pub fn add_node_of(&mut self, place: [u64; 4], kind: NodeKind, given: u64) -> Result {
        self.read_work(kind, given).and_then(|work| self.add_node(place, work))
    }

    /// Changes a node in its graph, or only in an executable graph if one is given.
    pub fn change_node(&mut self, executable: Option<u64>, node: u64, work: Work) -> Result {
        if let Some(executable) = executable {
            return self.change_executable_node(executable, node, work);
        }
        let old = self.node(node)?.work.clone();
        self.node(node)?.work = self.replacing(&old, work)?;
        Ok(())
    }

    /// The work that takes another's place in a node. A kernel's node keeps its attributes.
    pub(super) fn replacing(&mut self, old: &Work, new: Work) -> Result<Work> {
        valid(old.kind() == new.kind())?;
        let (Work::Launch(old), Work::Launch(launch)) = (old, &new) else { return Ok(new) };
        self.relaunched(launch.clone(), launch.request.with_attributes_of(old.request))
    }

    fn relaunched(&mut self, launch: KernelLaunch, request: LaunchRequest) -> Result<Work> {
        Ok(Work::Launch(KernelLaunch { request, shape: self.settle(request, true)?, ..launch }))
    }

    fn launch_of(&mut self, node: u64) -> Result<KernelLaunch> {
        match self.node(node)?.work.clone() {
            Work::Launch(launch) => Ok(launch),
            Work::Computed(..) => Err(self.unsupported("the attributes of cuBLAS's nodes")),
            _ => Err(InvalidValue),
        }
    }

    pub fn set_node_attribute(&mut self, node: u64, attribute: u32, value: u64) -> Result {
        let launch = self.launch_of(node)?;
        let mut request = launch.request;
        request.set_attribute(attribute, self.read_fields(value, 12)?.array(0))?;
        self.node(node)?.work = self.relaunched(launch, request)?;
        Ok(())
    }

    pub fn give_node_attribute(&mut self, node: u64, attribute: u32, pointer: u64) -> Result {
        let value = self.launch_of(node)?.request.attribute(attribute);
        self.give_array(pointer, &value.ok_or_else(|| self.unsupported("reading the hints of a kernel's node"))?)
    }

    pub fn copy_node_attributes(&mut self, to: u64, from: u64) -> Result {
        let (launch, other) = (self.launch_of(to)?, self.launch_of(from)?);
        let request = launch.request.with_attributes_of(other.request);
        self.node(to)?.work = self.relaunched(launch, request)?;
        Ok(())
    }

    pub fn change_node_of(&mut self, executable: Option<u64>, node: u64, kind: NodeKind, given: u64) -> Result {
        self.read_work(kind, given).and_then(|work| self.change_node(executable, node, work))
    }

    pub fn give_node_kind(&mut self, node: u64, pointer: u64) -> Result {
        let kind = self.node(node)?.work.kind();
        self.give(pointer, kind as u32)
    }

    /// Writes what [`Process::read_work`] reads.
    pub fn give_work(&mut self, node: u64, kind: NodeKind, pointer: u64) -> Result {
        let work = self.node(node)?.work.clone();
        valid(work.kind() == kind)?;
        let fields = match work {
            Work::Launch(launch) => {
                let values =
                    launch.arguments.iter().map(|bytes| self.channel.keep(bytes)).collect::<Result<Vec<_>>>()?;
                let list = self.channel.keep(&Fields::zeroed(8 * values.len()).with(0, values).0)?;
                let LaunchRequest { function, shape, .. } = launch.request;
                let fields = Fields::zeroed(56).with(0, [function]).with(8, shape.grid).with(20, shape.block);
                fields.with(32, [shape.dynamic_shared_bytes as u32]).with(40, [list])
            }
            Work::Copy(copy) => copy.fields(),
            Work::Set(Memset { to, extent, value, element_bytes }) => {
                let fields = Fields::zeroed(40).with(0, [to.address, if extent.height > 1 { to.pitch } else { 0 }]);
                fields.with(16, [value, element_bytes as u32]).with(24, [extent.width / element_bytes, extent.height])
            }
            Work::Host(function, data) => Fields::zeroed(16).with(0, [function, data]),
            Work::Graph(handle) | Work::Wait(handle) | Work::Record(handle) | Work::Free(handle) => {
                Fields::zeroed(8).with(0, [handle])
            }
            // Page-locked memory of device 0.
            Work::Allocate(own) => Fields::zeroed(120).with(0, [1, 0, 1]).with(104, [own.bytes, own.address]),
            Work::Computed(..) => return Err(self.unsupported("reading the parameters of cuBLAS's nodes")),
            Work::Sequence(_) | Work::Callback(..) | Work::Nothing => return Err(InvalidValue),
        };
        self.write_fields(pointer, &fields)
    }
}
