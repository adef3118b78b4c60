//! Graphs that have been instantiated: their nodes in an order that the edges allow.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};

use super::clusters::BadCluster;
use super::{NodeKind, Work};
use crate::cuda::error::CudaError::{GraphExecUpdateFailure, InvalidClusterSize, InvalidValue};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::fields::Fields;
use crate::cuda::process::Process;

const DEVICE_LAUNCH: u64 = 4;
const TOPOLOGY_CHANGED: u32 = 2;
const NODE_TYPE_CHANGED: u32 = 3;

pub struct Executable {
    steps: Vec<Step>,
    flags: u64,
}

struct Step {
    node: u64,
    work: Work,
    /// The places of its dependencies among the steps.
    dependencies: Vec<usize>,
    is_enabled: bool,
}

impl Process {
    /// Of the nodes that are ready, the one that was added first comes next. A cycle is refused.
    fn steps_of(&self, graph: u64) -> Result<Vec<Step>> {
        let (members, nodes) = (self.nodes_of(graph)?, &self.card.graphs.nodes);
        let (mut waiting, mut dependents) = (HashMap::new(), HashMap::<u64, Vec<u64>>::new());
        for &member in members {
            waiting.insert(member, nodes[&member].dependencies.len());
            nodes[&member].dependencies.iter().for_each(|&before| dependents.entry(before).or_default().push(member));
        }
        let mut ready =
            BinaryHeap::from_iter(members.iter().filter(|member| waiting[member] == 0).map(|&member| Reverse(member)));
        let (mut steps, mut places) = (Vec::new(), HashMap::new());
        while let Some(Reverse(node)) = ready.pop() {
            places.insert(node, steps.len());
            let dependencies = nodes[&node].dependencies.iter().map(|before| places[before]).collect();
            steps.push(Step { node, work: self.fixed(&nodes[&node].work)?, dependencies, is_enabled: true });
            for after in dependents.remove(&node).unwrap_or_default() {
                if *waiting.entry(after).and_modify(|count| *count -= 1).or_default() == 0 {
                    ready.push(Reverse(after));
                }
            }
        }
        valid(steps.len() == members.len()).map(|()| steps)
    }

    /// The work as it is now, whatever becomes of a child graph later.
    fn fixed(&self, work: &Work) -> Result<Work> {
        match work {
            &Work::Graph(child) => {
                Ok(Work::Sequence(self.steps_of(child)?.into_iter().map(|step| step.work).collect()))
            }
            Work::Launch(launch) if launch.needs_clusters && launch.shape.cluster.is_none() => {
                Err(self.refuse(InvalidClusterSize, format!("a graph is refused: {}", BadCluster::Missing)))
            }
            other => Ok(other.clone()),
        }
    }

    fn executable(&mut self, executable: u64) -> Result<&mut Executable> {
        self.card.graphs.executables.get_mut(&executable).ok_or(InvalidValue)
    }

    fn step(&mut self, executable: u64, node: u64) -> Result<&mut Step> {
        self.executable(executable)?.steps.iter_mut().find(|step| step.node == node).ok_or(InvalidValue)
    }

    pub fn instantiate(&mut self, pointer: u64, graph: u64, flags: u64) -> Result {
        if flags & DEVICE_LAUNCH != 0 {
            return Err(self.unsupported("launching graphs from the device"));
        }
        let steps = self.steps_of(graph)?;
        self.give_handle(pointer)
            .map(|handle| drop(self.card.graphs.executables.insert(handle, Executable { steps, flags })))
    }

    pub fn instantiate_with(&mut self, pointer: u64, graph: u64, parameters: u64) -> Result {
        let flags = self.read_fields(parameters, 8)?.get(0);
        let outcome = self.instantiate(pointer, graph, flags);
        self.write_fields(parameters + 16, &Fields::zeroed(12).with(8, [u32::from(outcome.is_err())])).and(outcome)
    }

    pub fn executable_flags(&mut self, executable: u64) -> Result<u64> {
        Ok(self.executable(executable)?.flags)
    }

    pub fn destroy_executable(&mut self, executable: u64) -> Result {
        valid(self.card.graphs.executables.remove(&executable).is_some())
    }

    pub fn launch_graph(&mut self, executable: u64, stream: u64) -> Result {
        let steps = self.executable(executable)?.steps.iter().filter(|step| step.is_enabled);
        let work = Work::Sequence(steps.map(|step| step.work.clone()).collect());
        self.submit(stream, work)
    }

    pub(super) fn change_executable_node(&mut self, executable: u64, node: u64, work: Work) -> Result {
        let old = self.step(executable, node)?.work.clone();
        let work = self.replacing(&old, work)?;
        self.step(executable, node)?.work = self.fixed(&work)?;
        Ok(())
    }

    /// Whether a node runs.
    pub fn enabling(&mut self, executable: u64, node: u64) -> Result<&mut bool> {
        let step = self.step(executable, node)?;
        valid([NodeKind::Kernel, NodeKind::Memcpy, NodeKind::Memset].contains(&step.work.kind()))?;
        Ok(&mut step.is_enabled)
    }

    /// Takes the work of a graph of the same shape. `result` is a `cudaGraphExecUpdateResultInfo`.
    pub fn update_executable(&mut self, executable: u64, graph: u64, result: u64) -> Result {
        let new = self.steps_of(graph)?;
        let old = &mut self.executable(executable)?.steps;
        let difference = |(old, new): (&Step, &Step)| {
            let topology = (old.dependencies != new.dependencies).then_some(TOPOLOGY_CHANGED);
            Some((topology.or((old.work.kind() != new.work.kind()).then_some(NODE_TYPE_CHANGED))?, new.node))
        };
        let found = if old.len() == new.len() {
            old.iter().zip(&new).find_map(difference)
        } else {
            Some((TOPOLOGY_CHANGED, 0))
        };
        if found.is_none() {
            old.iter_mut().zip(new).for_each(|(old, new)| old.work = new.work);
        }
        let (code, node) = found.unwrap_or_default();
        self.write_fields(result, &Fields::zeroed(24).with(0, [code]).with(8, [node]))?;
        require(found.is_none(), GraphExecUpdateFailure)
    }
}
