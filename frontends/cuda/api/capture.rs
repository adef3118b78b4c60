//! Capturing the work of streams as a graph.

use super::Work;
use super::streams::LEGACY;
use crate::cuda::error::CudaError::{
    self, IllegalState, InvalidValue, StreamCaptureImplicit, StreamCaptureInvalidated, StreamCaptureIsolation,
    StreamCaptureMerge, StreamCaptureUnjoined, StreamCaptureUnmatched, StreamCaptureUnsupported,
    StreamCaptureWrongThread,
};
use crate::cuda::error::{Result, require, valid};
use crate::cuda::process::Process;

const GLOBAL: u32 = 0;
const RELAXED: u32 = 2;

/// Where one stream stands in a capture.
#[derive(Clone)]
pub struct Capture {
    pub graph: u64,
    /// The nodes that its next work will depend on.
    frontier: Vec<u64>,
}

/// A capture as a whole, from its beginning to its end.
pub struct Sequence {
    origin: u64,
    thread: u64,
    mode: u32,
    is_invalidated: bool,
    /// Whether the program gave the graph.
    is_into_given_graph: bool,
}

impl Process {
    /// With no graph, it makes one.
    pub fn begin_capture(&mut self, handle: u64, given: Option<(u64, Vec<u64>)>, mode: u32) -> Result {
        let stream = self.stream(handle)?;
        valid(mode <= RELAXED)?;
        require(stream != LEGACY, StreamCaptureUnsupported)?;
        require(self.card.streams[stream].capture.is_none(), IllegalState)?;
        let is_into_given_graph = given.is_some();
        let (graph, frontier) = given.unwrap_or_else(|| (self.new_graph(), Vec::new()));
        self.nodes_of(graph)?;
        let sequence =
            Sequence { origin: stream, thread: self.call.thread, mode, is_invalidated: false, is_into_given_graph };
        self.card.graphs.captures.insert(graph, sequence);
        self.card.streams[stream].capture = Some(Capture { graph, frontier });
        Ok(())
    }

    pub fn end_capture(&mut self, handle: u64, pointer: u64) -> Result {
        let stream = self.stream(handle)?;
        self.offer(pointer, 0_u64)?;
        let Capture { graph, frontier } = self.card.streams[stream].capture.clone().ok_or(IllegalState)?;
        let sequence = self.card.graphs.captures.get(&graph).ok_or(IllegalState)?;
        if sequence.origin != stream {
            return Err(self.invalidate(graph, StreamCaptureUnmatched));
        }
        let is_own_thread = sequence.mode == RELAXED || sequence.thread == self.call.thread;
        let (is_invalidated, is_given) = (sequence.is_invalidated, sequence.is_into_given_graph);
        self.card.graphs.captures.remove(&graph);
        let streams =
            self.card.streams.iter_mut().filter_map(|stream| stream.capture.take_if(|own| own.graph == graph));
        let ends = Vec::from_iter(streams.flat_map(|capture| capture.frontier));
        let reached = self.card.graphs.ancestors(&frontier);
        let outcome = require(!is_invalidated, StreamCaptureInvalidated)
            .and(require(is_own_thread, StreamCaptureWrongThread))
            .and(require(ends.iter().all(|node| reached.contains(node)), StreamCaptureUnjoined));
        if outcome.is_err() && !is_given {
            self.destroy_graph(graph)?;
        }
        outcome.and_then(|()| self.offer(pointer, graph))
    }

    /// The stream is going, so a capture that began in it can never be ended.
    pub(super) fn abandon_capture(&mut self, stream: u64) {
        let begun = self.card.graphs.captures.iter().find(|(_, sequence)| sequence.origin == stream);
        let Some((&graph, _)) = begun else { return };
        self.card.graphs.captures.remove(&graph);
        self.card.streams.iter_mut().for_each(|stream| _ = stream.capture.take_if(|own| own.graph == graph));
    }

    pub(super) fn capture(&mut self, stream: u64, work: Work) -> Result {
        self.check_capture_is_valid(stream)?;
        let Capture { graph, frontier } = self.card.streams[stream].capture.clone().ok_or(IllegalState)?;
        let node = self.new_node(graph, frontier, work)?;
        self.card.streams[stream].capture = Some(Capture { graph, frontier: vec![node] });
        Ok(())
    }

    /// A stream waits for an event of a capture.
    pub(super) fn join_capture(&mut self, stream: u64, Capture { graph, frontier }: Capture) -> Result {
        if stream == LEGACY {
            return Err(self.invalidate(graph, StreamCaptureImplicit));
        }
        let own = self.card.streams[stream].capture.get_or_insert(Capture { graph, frontier: Vec::new() });
        if own.graph != graph {
            let other = own.graph;
            self.invalidate(other, StreamCaptureMerge);
            return Err(self.invalidate(graph, StreamCaptureMerge));
        }
        own.add(frontier);
        self.check_capture_is_valid(stream)
    }

    pub fn update_capture(&mut self, handle: u64, nodes: u64, count: u64, replaces: u32) -> Result {
        let (stream, nodes) = (self.stream(handle)?, self.read_array(nodes, count)?);
        let graph = self.card.streams[stream].capture.as_ref().ok_or(IllegalState)?.graph;
        self.check_are_in(graph, &nodes)?;
        let capture = self.card.streams[stream].capture.as_mut().ok_or(IllegalState)?;
        capture.frontier.retain(|_| replaces == 0);
        capture.add(nodes);
        Ok(())
    }

    /// The pointers are for the status, the capture's number, its graph, its frontier and that frontier's length.
    pub fn capture_info(&mut self, handle: u64, [status, number, graph, nodes, count]: [u64; 5]) -> Result {
        let stream = self.stream(handle)?;
        require(stream != LEGACY || self.blocking_captures().is_empty(), StreamCaptureImplicit)?;
        let Some(capture) = self.card.streams[stream].capture.clone() else { return self.give(status, 0) };
        let state = if self.check_capture_is_valid(stream).is_ok() { 1 } else { 2 };
        self.give(status, state)?;
        self.offer(number, capture.graph)?;
        self.offer(graph, capture.graph)?;
        if nodes != 0 {
            let list =
                self.channel.keep(&Vec::from_iter(capture.frontier.iter().flat_map(|node| node.to_ne_bytes())))?;
            self.give(nodes, list)?;
        }
        self.offer(count, capture.frontier.len() as u64)
    }

    pub fn exchange_capture_mode(&mut self, pointer: u64) -> Result {
        let mode = self.read_fields(pointer, 4)?.get(0);
        valid(mode <= RELAXED)?;
        let old = std::mem::replace(&mut self.thread().capture_mode, mode);
        self.give(pointer, old)
    }

    pub(super) fn is_capturing(&mut self, handle: u64) -> Result<bool> {
        self.stream(handle).map(|stream| self.card.streams[stream].capture.is_some())
    }

    pub(super) fn is_under_way(&self, capture: &Capture) -> bool {
        self.card.graphs.captures.contains_key(&capture.graph)
    }

    /// Spoils a capture, and returns the error that did.
    pub(super) fn invalidate(&mut self, graph: u64, error: CudaError) -> CudaError {
        self.card.graphs.captures.entry(graph).and_modify(|sequence| sequence.is_invalidated = true);
        error
    }

    fn invalidate_all(&mut self, graphs: Vec<u64>, error: CudaError) -> Result {
        graphs.into_iter().map(|graph| self.invalidate(graph, error)).last().map_or(Ok(()), Err)
    }

    pub(super) fn check_capture_is_valid(&self, stream: u64) -> Result {
        let sequence =
            self.card.streams[stream].capture.as_ref().and_then(|own| self.card.graphs.captures.get(&own.graph));
        require(!sequence.ok_or(InvalidValue)?.is_invalidated, StreamCaptureInvalidated)
    }

    pub(super) fn check_is_not_captured(&mut self, stream: u64) -> Result {
        let graphs = self.card.streams[stream].capture.iter().map(|capture| capture.graph).collect();
        self.invalidate_all(graphs, StreamCaptureUnsupported)
    }

    pub(super) fn refuse_outside_dependency(&mut self, stream: u64) -> Result {
        self.check_is_not_captured(stream).map_err(|_| StreamCaptureIsolation)
    }

    fn blocking_captures(&mut self) -> Vec<u64> {
        if self.card.graphs.captures.is_empty() {
            return Vec::new();
        }
        let blocking = self.card.streams.iter_mut().filter(|stream| stream.is_blocking());
        blocking.filter_map(|stream| Some(stream.capture.as_ref()?.graph)).collect()
    }

    /// The legacy stream waits for every blocking stream, which cannot be done while one of them is capturing.
    pub(super) fn check_legacy_use(&mut self, stream: u64) -> Result {
        let graphs = if stream == LEGACY { self.blocking_captures() } else { Vec::new() };
        self.invalidate_all(graphs, StreamCaptureImplicit)
    }

    /// For calls such as `cudaMalloc`, which a graph would not repeat.
    pub(super) fn check_is_safe_in_capture(&mut self) -> Result {
        let (thread, mode) = (self.call.thread, self.thread().capture_mode);
        let forbids = |sequence: &Sequence| {
            let is_own = sequence.thread == thread && sequence.mode != RELAXED;
            mode != RELAXED && (is_own || (mode == GLOBAL && sequence.mode == GLOBAL))
        };
        let graphs =
            self.card.graphs.captures.iter().filter(|(_, sequence)| forbids(sequence)).map(|(&graph, _)| graph);
        self.invalidate_all(graphs.collect(), StreamCaptureUnsupported)
    }

    pub fn synchronise_device(&mut self) -> Result {
        self.invalidate_all(self.card.graphs.captures.keys().copied().collect(), StreamCaptureUnsupported)?;
        self.synchronise()
    }
}

impl Capture {
    fn add(&mut self, nodes: Vec<u64>) {
        for node in nodes {
            if !self.frontier.contains(&node) {
                self.frontier.push(node);
            }
        }
    }
}
