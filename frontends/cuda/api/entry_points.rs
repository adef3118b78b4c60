//! Finding the driver's functions by name and version, as `cuGetProcAddress` does.

use std::collections::HashSet;
use std::sync::LazyLock;

use crate::cuda::calls::EXPORTS;
use crate::cuda::error::Result;
use crate::cuda::process::Process;

const PER_THREAD_STREAM: u64 = 2;

/// The CUDA versions that gave each of these functions a new form, and so the next suffix. Other suffixes are older than
/// `cuGetProcAddress`.
const CHANGES: [(i32, &[&str]); 9] = [
    (11030, &["cuStreamGetCaptureInfo"]),
    (11040, &["cuCtxCreate", "cuDeviceGetUuid"]),
    (
        11070,
        &[
            "cuStreamWriteValue32",
            "cuStreamWriteValue64",
            "cuStreamWaitValue32",
            "cuStreamWaitValue64",
            "cuStreamBatchMemOp",
        ],
    ),
    (
        12000,
        &[
            "cuGetProcAddress",
            "cuGraphExecUpdate",
            "cuGraphAddKernelNode",
            "cuGraphKernelNodeGetParams",
            "cuGraphKernelNodeSetParams",
            "cuGraphExecKernelNodeSetParams",
        ],
    ),
    (12020, &["cuMemPrefetchAsync", "cuMemAdvise"]),
    (
        12030,
        &[
            "cuStreamGetCaptureInfo",
            "cuStreamUpdateCaptureDependencies",
            "cuGraphAddDependencies",
            "cuGraphRemoveDependencies",
            "cuGraphNodeGetDependencies",
            "cuGraphNodeGetDependentNodes",
            "cuGraphGetEdges",
            "cuGraphAddNode",
        ],
    ),
    (12050, &["cuCtxCreate", "cuStreamGetCtx"]),
    (12080, &["cuEventElapsedTime"]),
    (13000, &["cuCtxSynchronize", "cuCtxGetDevice", "cuMemcpyBatchAsync", "cuMemcpy3DBatchAsync"]),
];

static EXPORTED: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    EXPORTS.split_whitespace().filter(|name| !name.starts_with("cuda") && !name.starts_with("cublas")).collect()
});

fn exported_name(name: &str, version: i32, is_per_thread: bool) -> Option<String> {
    let later = CHANGES.iter().filter(|(since, names)| *since > version && names.contains(&name)).count();
    let forms = ["_v4", "_v3", "_v2", ""].into_iter().map(|suffix| format!("{name}{suffix}"));
    let form = forms.filter(|form| EXPORTED.contains(&form[..])).nth(later)?;
    let mut per_thread = ["_ptsz", "_ptds"].into_iter().map(|suffix| format!("{form}{suffix}"));
    Some(per_thread.find(|own| is_per_thread && EXPORTED.contains(&own[..])).unwrap_or(form))
}

impl Process {
    /// Returns whether there is such a function. `status` gets 0 if so, and otherwise 1.
    pub fn entry_point(&mut self, name: u64, pointer: u64, version: i32, flags: u64, status: u64) -> Result<bool> {
        let is_per_thread = flags == PER_THREAD_STREAM || (flags == 0 && self.call.has_per_thread_stream);
        let exported = exported_name(&self.read_text(name)?, version, is_per_thread);
        let address = exported.map_or(Ok(0), |name| self.channel.symbol(&name))?;
        self.give(pointer, address)?;
        self.offer(status, u32::from(address == 0)).map(|()| address != 0)
    }
}

#[test]
fn a_version_gets_the_form_that_its_header_declares() {
    for (name, version, is_per_thread, expected) in [
        ("cuCtxCreate", 3020, false, Some("cuCtxCreate_v2")),
        ("cuCtxCreate", 12040, false, Some("cuCtxCreate_v3")),
        ("cuCtxCreate", 13000, false, Some("cuCtxCreate_v4")),
        ("cuMemAlloc", 12000, true, Some("cuMemAlloc_v2")),
        ("cuMemcpyHtoD", 12000, true, Some("cuMemcpyHtoD_v2_ptds")),
        ("cuMemAdvise", 12000, false, Some("cuMemAdvise")),
        ("cudaMalloc", 13000, false, None),
    ] {
        assert_eq!(exported_name(name, version, is_per_thread).as_deref(), expected);
    }
}
