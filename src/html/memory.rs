//! The memory hierarchy from the kernel's spaces down to DRAM, with the bytes on each link.

use crate::report::{Bottleneck, Hits, SpaceTraffic, Timing, Traffic};
use maud::{Markup, html};

use super::page::table;
use crate::render::{counted, size, sum, traffic_rows};

const LEAST_WIDTH: usize = 360;
const LEAST_COLUMN: usize = 120;
/// Of a box, of the links between two boxes, and around the boxes in the SM.
const BOX: usize = 40;
const LINK: usize = 46;
const MARGIN: usize = 8;
const TOP: usize = 22;

/// Bytes read, written, and in atomics.
type Flow = [u64; 3];

#[derive(PartialEq)]
struct Level {
    name: &'static str,
    detail: String,
}

/// A space that the kernel used, and what serves it in the SM, if anything does.
struct Route {
    space: Level,
    flow: Flow,
    server: Option<Level>,
}

fn cache(name: &'static str, hits: &Hits) -> Level {
    Level { name, detail: hits.hit_percent.map_or("no reads".into(), |percent| format!("{percent:.1}% hits")) }
}

/// Those with the same server are neighbours.
fn routes(timing: &Timing) -> Vec<Route> {
    fn kinds(space: &SpaceTraffic) -> [&Traffic; 3] {
        [&space.load, &space.store, &space.atomic]
    }
    let none = &Traffic::default();
    let l1 = || timing.l1.as_ref().map(|hits| cache("L1", hits));
    let block_cache = || timing.block_cache.as_ref().map(|hits| cache("Block cache", hits));
    let conflicts = sum(kinds(&timing.shared).iter().filter_map(|traffic| traffic.bank_conflicts));
    let banks = Level { name: "Banks", detail: counted(conflicts, "conflict") };
    let texture_cache = timing.texture_cache.as_ref().map(|hits| cache("Texture cache", hits));

    let mut spaces =
        vec![("Global", kinds(&timing.global), l1()), ("Local", [&timing.local.load, &timing.local.store, none], l1())];
    let block = timing.block.as_ref().map(|block| ("Block", kinds(block), block_cache().or_else(l1)));
    let (cached_block, plain_block) = if timing.block_cache.is_some() { (block, None) } else { (None, block) };
    spaces.extend(plain_block);
    spaces.push(("Texture", [&timing.texture, none, none], texture_cache.or_else(l1)));
    spaces.extend(cached_block);
    spaces.push(("Shared", kinds(&timing.shared), block_cache().or(Some(banks))));
    let unit = |name, unit| {
        let busy = timing.utilization_percent.get(&unit);
        Some(Level { name, detail: busy.map_or(String::new(), |percent| format!("{percent:.0}% busy")) })
    };
    spaces.extend(
        timing.remote.iter().map(|remote| ("Remote", kinds(remote), unit("SM network", Bottleneck::SmNetwork))),
    );
    spaces.extend(
        timing
            .bulk
            .iter()
            .map(|bulk| ("Bulk", [&bulk.load, &bulk.store, &bulk.reduce], unit("Copy engine", Bottleneck::CopyEngine))),
    );
    spaces.push(("Constant", [&timing.constant, none, none], Some(cache("Constant cache", &timing.constant_cache))));

    let route = |(name, kinds, server): (_, [&Traffic; 3], _)| {
        let requests = sum(kinds.iter().map(|traffic| traffic.requests));
        let space = Level { name, detail: counted(requests, "request") };
        (requests > 0).then(|| Route { space, flow: kinds.map(|traffic| traffic.bytes_moved), server })
    };
    spaces.into_iter().filter_map(route).collect()
}

pub fn chart(timing: &Timing) -> Markup {
    let (routes, dram) = (routes(timing), &timing.dram);
    let l2 = timing.l2.as_ref().map(|l2| (cache("L2", &l2.reads), [l2.read_bytes, l2.write_bytes, l2.atomic_bytes]));
    let detail = format!("{:.1} GB/s, {:.0}% of peak", dram.gb_per_s, dram.percent_of_peak);
    let beyond: Vec<_> =
        l2.into_iter().chain([(Level { name: "DRAM", detail }, [dram.read_bytes, dram.write_bytes, 0])]).collect();
    let flows = routes.iter().map(|route| route.flow).chain(beyond.iter().map(|(_, flow)| *flow));
    let most = flows.flatten().max().unwrap_or(0);

    let width = LEAST_WIDTH.max(routes.len() * LEAST_COLUMN + MARGIN);
    let column = (width - MARGIN) / routes.len().max(1);
    let left = |place: usize| MARGIN + place * column;
    let servers = TOP + BOX + LINK;
    let edge = servers + if routes.iter().any(|route| route.server.is_some()) { BOX + MARGIN } else { 0 };
    let places = Vec::from_iter(0..routes.len());
    html! {
        .scroll { svg.hierarchy viewBox={ "0 0 " (width) " " (edge + beyond.len() * (LINK + BOX) + 1) }
            style={ "min-width:" (width * 2 / 3) "px" } role="img" aria-label="bytes between the levels of memory" {
            rect.sm x="0.5" y="0.5" width=(width - 1) height=(edge) rx="8" {}
            text.detail x=(MARGIN + 2) y="15" { "In the SMs" }
            @for (place, route) in routes.iter().enumerate() {
                (level(&route.space, left(place), TOP, column - MARGIN))
                @let end = if route.server.is_some() { servers } else { edge };
                (link(route.space.name, route.flow, most, left(place) + (column - MARGIN) / 2, TOP + BOX..end))
            }
            @for run in places.chunk_by(|&a, &b| routes[a].server == routes[b].server) {
                @if let Some(server) = &routes[run[0]].server { (level(server, left(run[0]), servers, run.len() * column - MARGIN)) }
            }
            @for ((next, flow), top) in beyond.iter().zip((edge..).step_by(LINK + BOX)) {
                (link(next.name, *flow, most, width / 2, top..top + LINK))
                (level(next, MARGIN, top + LINK, width - 2 * MARGIN))
            }
        } }
        p.aside {
            "Bytes moved: ↑ read, ↓ written" @if routes.iter().any(|route| route.flow[2] > 0) { ", ↕ in atomics" } "."
            @if timing.l2.is_some() { " Writes still in L2 at the end never reach DRAM." }
        }
    }
}

fn level(Level { name, detail }: &Level, x: usize, y: usize, width: usize) -> Markup {
    html! {
        rect x=(x) y=(y) width=(width) height=(BOX) rx="5" {}
        text.level x=(x + width / 2) y=(y + 17) text-anchor="middle" { (name) }
        text.detail x=(x + width / 2) y=(y + 32) text-anchor="middle" { (detail) }
    }
}

/// An arrow each way, wider with its share of the `most` bytes on any link.
fn link(name: &str, flow: Flow, most: u64, middle: usize, span: std::ops::Range<usize>) -> Markup {
    let [read, written, atomic] = flow;
    let (top, bottom) = (span.start as f64 + 3.0, span.end as f64 - 3.0);
    let arrow = |bytes: u64, x: f64, tail: f64, tip: f64| {
        let half = 0.6 + 5.0 * (bytes as f64 / most.max(1) as f64).min(1.0);
        let neck = tip + 8.0 * (tail - tip).signum();
        let side = [(half, tail), (half, neck), (half + 3.0, neck), (0.0, tip)];
        let points = side.into_iter().chain(side.into_iter().rev().map(|(out, y)| (-out, y)));
        html! { polygon.unused[bytes == 0] points={ @for (out, y) in points { (format!("{:.1},{y} ", x + out)) } } {} }
    };
    let labels: Vec<_> =
        ["↑", "↓", "↕"].into_iter().zip(flow).filter(|&(sign, bytes)| sign != "↕" || bytes > 0).collect();
    let first = span.start + LINK / 2 + 11 - 7 * labels.len();
    html! {
        g data-link=(name) {
            (arrow(sum([read, atomic]), middle as f64 - 46.0, bottom, top))
            (arrow(sum([written, atomic]), middle as f64 - 27.0, top, bottom))
            @for ((sign, bytes), y) in labels.into_iter().zip((first..).step_by(14)) { text x=(middle - 13) y=(y) { (sign) " " (size(bytes)) } }
        }
    }
}

pub fn traffic(timing: &Timing) -> Markup {
    let mut rows = traffic_rows(timing);
    // The last column is prose, and too wide for here.
    rows.iter_mut().for_each(|row| _ = row.pop());
    if let Some(share) = rows[0].last_mut() {
        *share = "Used / moved".into();
    }
    html! { (table(&rows, 1)) p.aside { "Moved is the bytes of the transactions, and used those that threads asked for." } }
}
