//! From an executed access to a traced one, and back.

use super::{Access, Part, Window};
use crate::exec::{Lanes, Touch};

pub(crate) fn traced_access(touch: &Touch) -> Access {
    let windows = [Window::Global, Window::Constant, Window::Shared, Window::Local];
    let reached = windows.into_iter().zip([touch.global, touch.constant, touch.shared, touch.local]);
    let parts = reached.filter(|(_, lanes)| !lanes.is_empty()).map(|(window, lanes)| {
        Part::new(window, lanes.0, |lane| match window {
            Window::Global | Window::Constant => touch.addresses[lane],
            Window::Shared | Window::Local => touch.offsets[lane].into(),
        })
    });
    Access { width: touch.width as u8, is_ordered: touch.is_ordered, parts: parts.collect() }
}

pub(crate) fn replay_access(access: &Access, touch: &mut Touch, local_start: u32) {
    *touch = Touch { width: access.width.into(), is_ordered: access.is_ordered, ..Touch::default() };
    for part in &access.parts {
        for (lane, address) in part.each_lane() {
            match part.window {
                Window::Global | Window::Constant => touch.addresses[lane] = address,
                Window::Shared => touch.offsets[lane] = address as u32,
                Window::Local => touch.offsets[lane] = (address as u32).saturating_sub(local_start),
            }
        }
        *match part.window {
            Window::Global => &mut touch.global,
            Window::Constant => &mut touch.constant,
            Window::Shared => &mut touch.shared,
            Window::Local => &mut touch.local,
        } |= Lanes(part.lanes);
    }
}
