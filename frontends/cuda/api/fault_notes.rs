//! What the program's own history adds to the explanation of a kernel's fault.

use gpusim::diagnostic::{Code, Diagnostic, Setting};
use gpusim::{FaultKind, Space};

use crate::cuda::process::Process;

const PAGE_BYTES: u64 = 2 << 20;

impl Process {
    pub(super) fn note_on_fault(&self, fault: &FaultKind) -> Option<Diagnostic> {
        let note = |text: &str| Code::Approximation.note(text);
        let FaultKind::OutOfBounds { space: Space::Global, address, nearest, .. } = fault else {
            let text = "A launch runs to its end before the program goes on, so a kernel cannot wait for the host or a later launch.";
            return (*fault == FaultKind::NoProgress).then(|| note(text));
        };
        if let Some(freed) = self.card.memory.freed_at(*address) {
            Some(note(&format!(
                "That address was in an allocation of {} bytes, which the program has freed.",
                freed.bytes
            )))
        } else if nearest.as_ref().is_some_and(|region| address.abs_diff(region.address) < region.bytes + PAGE_BYTES) {
            Some(
                note("A card overlooks an overrun that stays within its pages")
                    .hint(Setting::KeepGoing, "{} goes past it"),
            )
        } else {
            let text = "That address is in the host's memory, which a kernel cannot reach. Copy the data to memory from \
                        cudaMalloc, or use cudaMallocManaged.";
            self.readable_ranges()?.iter().any(|range| range.contains(address)).then(|| note(text))
        }
    }
}
