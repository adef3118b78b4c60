//! From an executed access to a traced one, and back.

use super::{Access, Part, Window};
use crate::exec::{LaneAccess, Lanes};

pub(crate) fn traced_access(lane_access: &LaneAccess) -> Access {
    let windows = [Window::Global, Window::Constant, Window::Shared, Window::Local, Window::Remote];
    let reached = windows.into_iter().zip([
        lane_access.global,
        lane_access.constant,
        lane_access.shared,
        lane_access.local,
        lane_access.remote,
    ]);
    let parts = reached.filter(|(_, lanes)| !lanes.is_empty()).map(|(window, lanes)| {
        Part::new(window, lanes.0, |lane| match window {
            Window::Global | Window::Constant => lane_access.addresses[lane],
            Window::Shared | Window::Local | Window::Remote => lane_access.offsets[lane].into(),
        })
    });
    Access { width: lane_access.width as u8, is_ordered: lane_access.is_ordered, parts: parts.collect() }
}

pub(crate) fn replay_access(access: &Access, lane_access: &mut LaneAccess, local_start: u32) {
    *lane_access = LaneAccess { width: access.width.into(), is_ordered: access.is_ordered, ..LaneAccess::default() };
    for part in &access.parts {
        for (lane, address) in part.each_lane() {
            match part.window {
                Window::Global | Window::Constant => lane_access.addresses[lane] = address,
                Window::Shared | Window::Remote => lane_access.offsets[lane] = address as u32,
                Window::Local => lane_access.offsets[lane] = (address as u32).saturating_sub(local_start),
            }
        }
        *match part.window {
            Window::Global => &mut lane_access.global,
            Window::Constant => &mut lane_access.constant,
            Window::Shared => &mut lane_access.shared,
            Window::Local => &mut lane_access.local,
            Window::Remote => &mut lane_access.remote,
        } |= Lanes(part.lanes);
    }
}
