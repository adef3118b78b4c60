//! Graphs, their nodes and their edges.

use std::collections::{HashMap, HashSet};

use super::Work;
use super::capture::Sequence;
use super::graph_execution::Executable;
use crate::cuda::error::CudaError::InvalidValue;
use crate::cuda::error::{Result, valid};
use crate::cuda::process::Process;

#[derive(Default)]
pub struct Graphs {
    /// The nodes of each, in the order in which they were added.
    members: HashMap<u64, Vec<u64>>,
    pub(super) nodes: HashMap<u64, Node>,
    pub(super) executables: HashMap<u64, Executable>,
    /// By the graph that each is making.
    pub(super) captures: HashMap<u64, Sequence>,
}

#[derive(Clone)]
pub struct Node {
    graph: u64,
    pub work: Work,
    pub dependencies: Vec<u64>,
    /// The node that it is a clone of.
    original: Option<u64>,
}

/// Which nodes a query lists.
#[derive(Clone, Copy)]
pub enum Relation {
    /// Those of a graph.
    Members,
    Roots,
    /// Those of a node.
    Dependencies,
    Dependents,
}

impl Graphs {
    /// The nodes, and all that they depend on.
    pub(super) fn ancestors(&self, nodes: &[u64]) -> HashSet<u64> {
        let (mut pending, mut reached) = (nodes.to_vec(), HashSet::new());
        while let Some(node) = pending.pop() {
            if reached.insert(node) {
                pending.extend(self.nodes.get(&node).into_iter().flat_map(|node| &node.dependencies));
            }
        }
        reached
    }
}

impl Process {
    pub(super) fn new_graph(&mut self) -> u64 {
        let graph = self.new_handle();
        self.card.graphs.members.insert(graph, Vec::new());
        graph
    }

    pub fn create_graph(&mut self, pointer: u64, flags: u32) -> Result {
        valid(pointer != 0 && flags == 0)?;
        let graph = self.new_graph();
        self.give(pointer, graph)
    }

    pub fn destroy_graph(&mut self, graph: u64) -> Result {
        for node in self.card.graphs.members.remove(&graph).ok_or(InvalidValue)? {
            if let Some(Node { work: Work::Graph(child), .. }) = self.card.graphs.nodes.remove(&node) {
                self.destroy_graph(child)?;
            }
        }
        Ok(())
    }

    pub(super) fn nodes_of(&self, graph: u64) -> Result<&[u64]> {
        self.card.graphs.members.get(&graph).map(Vec::as_slice).ok_or(InvalidValue)
    }

    pub(super) fn node(&mut self, node: u64) -> Result<&mut Node> {
        self.card.graphs.nodes.get_mut(&node).ok_or(InvalidValue)
    }

    pub(super) fn check_are_in(&self, graph: u64, nodes: &[u64]) -> Result {
        valid(nodes.iter().all(|node| self.card.graphs.nodes.get(node).is_some_and(|node| node.graph == graph)))
    }

    pub(super) fn new_node(&mut self, graph: u64, dependencies: Vec<u64>, work: Work) -> Result<u64> {
        self.check_are_in(graph, &dependencies)?;
        valid(HashSet::<_>::from_iter(&dependencies).len() == dependencies.len())?;
        let node = self.new_handle();
        self.card.graphs.members.get_mut(&graph).ok_or(InvalidValue)?.push(node);
        self.card.graphs.nodes.insert(node, Node { graph, work, dependencies, original: None });
        Ok(node)
    }

    pub fn destroy_node(&mut self, node: u64) -> Result {
        let graphs = &mut self.card.graphs;
        let Node { graph, work, .. } = graphs.nodes.remove(&node).ok_or(InvalidValue)?;
        let members = graphs.members.get_mut(&graph).ok_or(InvalidValue)?;
        members.retain(|&other| other != node);
        for other in members {
            graphs.nodes.entry(*other).and_modify(|other| other.dependencies.retain(|&before| before != node));
        }
        if let Work::Graph(child) = work { self.destroy_graph(child) } else { Ok(()) }
    }

    pub fn cloned_graph(&mut self, original: u64) -> Result<u64> {
        let members = self.nodes_of(original)?.to_vec();
        let (graph, mut clones) = (self.new_graph(), HashMap::new());
        for &member in &members {
            let work = match self.node(member)?.work.clone() {
                Work::Graph(child) => Work::Graph(self.cloned_graph(child)?),
                work => work,
            };
            clones.insert(member, self.new_node(graph, Vec::new(), work)?);
        }
        for member in members {
            let dependencies = self.node(member)?.dependencies.iter().map(|before| clones[before]).collect();
            let clone = self.node(clones[&member])?;
            (clone.dependencies, clone.original) = (dependencies, Some(member));
        }
        Ok(graph)
    }

    pub fn find_in_clone(&mut self, pointer: u64, original: u64, graph: u64) -> Result {
        let found = self.nodes_of(graph)?.iter().find(|node| self.card.graphs.nodes[node].original == Some(original));
        self.give(pointer, *found.ok_or(InvalidValue)?)
    }

    /// Adds edges, or removes them.
    pub fn change_edges(&mut self, graph: u64, from: u64, to: u64, count: u64, adds: bool) -> Result {
        let (from, to) = (self.read_array::<u64>(from, count)?, self.read_array::<u64>(to, count)?);
        self.check_are_in(graph, &[&from[..], &to].concat())?;
        for (before, after) in from.into_iter().zip(to) {
            let dependencies = &mut self.node(after)?.dependencies;
            valid(before != after && dependencies.contains(&before) != adds)?;
            dependencies.retain(|&other| other != before);
            dependencies.extend(adds.then_some(before));
        }
        Ok(())
    }

    /// `edge_data` gets the default for each.
    pub fn list_nodes(&mut self, subject: u64, relation: Relation, list: u64, edge_data: u64, count: u64) -> Result {
        let graph =
            if matches!(relation, Relation::Members | Relation::Roots) { subject } else { self.node(subject)?.graph };
        let nodes = &self.card.graphs.nodes;
        let is_related = |member: &&u64| match relation {
            Relation::Roots => nodes[member].dependencies.is_empty(),
            Relation::Dependents => nodes[member].dependencies.contains(&subject),
            _ => true,
        };
        let related = match relation {
            Relation::Dependencies => nodes[&subject].dependencies.clone(),
            _ => self.nodes_of(graph)?.iter().filter(is_related).copied().collect(),
        };
        self.give_lists(&[(list, &related), (edge_data, &vec![0; related.len()])], count)
    }

    pub fn list_edges(&mut self, graph: u64, from: u64, to: u64, edge_data: u64, count: u64) -> Result {
        let into = |after: &u64| {
            self.card.graphs.nodes[after].dependencies.iter().map(|&before| (before, *after)).collect::<Vec<_>>()
        };
        let (before, after): (Vec<u64>, Vec<u64>) = self.nodes_of(graph)?.iter().flat_map(into).unzip();
        self.give_lists(&[(from, &before), (to, &after), (edge_data, &vec![0; after.len()])], count)
    }

    /// With no list, the count is written. Otherwise it is the lists' room, and becomes what was put in them.
    fn give_lists(&mut self, lists: &[(u64, &[u64])], count: u64) -> Result {
        let (first, length) = (lists[0].0, lists[0].1.len() as u64);
        if first == 0 {
            return self.give(count, length);
        }
        let room = self.read_fields(count, 8)?.get::<u64>(0);
        valid(room < 1 << 28)?;
        for &(pointer, values) in lists.iter().filter(|(pointer, _)| *pointer != 0) {
            self.give_array(
                pointer,
                &Vec::from_iter(values.iter().copied().chain(std::iter::repeat(0)).take(room as usize)),
            )?;
        }
        self.give(count, length.min(room))
    }
}
