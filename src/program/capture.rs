//! Saving a program's launches in a folder, as launch files with their modules and memory.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use xxhash_rust::xxh3::xxh3_128;

use super::LaunchRecord;
use crate::diagnostic::{Code, Setting};
use crate::files::Outputs;
use crate::kernel_name::plain_name;
use crate::workload::{Array, Element, Store};
use crate::{Device, Error, Kernel, LaunchShape, Workload};

const SUFFIX: &str = ".launch.ron";
const NAME_CHARACTERS: usize = 60;
/// Unless the options give a count, no more of a kernel's launches are saved than this.
const MOST_OF_A_KERNEL: u64 = 10;
/// Nor, once the files hold so many bytes, any but a kernel's first.
const MOST_BYTES: u64 = 1 << 30;

/// A folder that has been found fit for [`Profiler::capture_into`](super::Profiler::capture_into).
#[derive(Debug)]
pub struct CaptureFolder(PathBuf);

/// The launches that were saved. Their files appear when `outputs` is published.
#[non_exhaustive]
pub struct Captured {
    /// What the profiler was given, with the new files.
    pub outputs: Outputs,
    /// As it was given.
    pub folder: PathBuf,
    /// In the order in which they ran.
    pub launches: Vec<CapturedLaunch>,
    /// The size of their modules and memory.
    pub bytes: u64,
    /// The chosen launches that were not saved. With no `launch_count`, those are each kernel's after its tenth, and
    /// after its first once 1 GB has been saved.
    pub left_out: u64,
}

/// A launch that was saved.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CapturedLaunch {
    /// Its number in the program, counted from 0.
    pub launch: u64,
    /// Its launch file.
    pub path: PathBuf,
    /// Its simulated time, which is 0 if it was not timed; `None` if it faulted or was refused.
    pub microseconds: Option<f64>,
}

/// Writes each launch as it comes, and keeps only the hashes of what it wrote.
pub(super) struct Capturer {
    captured: Captured,
    is_bounded: bool,
    /// By kernel.
    counts: HashMap<String, u64>,
    /// The file that holds the contents of each hash, as an array of that type or else as a module.
    stored: HashMap<(u128, Option<Element>), String>,
    /// Such files that came from other capturers.
    copied: Vec<String>,
}

impl CaptureFolder {
    /// Refuses a folder that cannot be written, or that holds an earlier capture: its files may have been edited, and
    /// would be mistaken for the new one's. The folder need not exist yet, and later reservations may lie in it.
    pub fn reserve(outputs: &mut Outputs, folder: &Path) -> Result<Self, Error> {
        if folder.as_os_str() == "-" || folder.is_file() {
            let problem = Code::InvalidValue.error(format!("{} is no folder", folder.display()));
            return Err(problem.hint(Setting::Capture, "{} takes a folder").into());
        }
        outputs.allow_folder(folder)?;
        let entries = folder.read_dir().into_iter().flatten().flatten();
        let names = entries.map(|entry| entry.file_name().to_string_lossy().into_owned());
        let earlier = names.filter(|name| numbered(name).is_some());
        let Some(name) = earlier.min() else { return Ok(CaptureFolder(folder.into())) };
        let problem = format!("{} holds an earlier capture, such as {name}", folder.display());
        Err(Code::WouldOverwrite.error(problem).hint(Setting::Capture, "remove it, or give {} another folder").into())
    }
}

impl Captured {
    /// The launch to look at first: one that failed, or else the longest.
    pub fn foremost(&self) -> Option<&CapturedLaunch> {
        let weight = |launch: &CapturedLaunch| launch.microseconds.unwrap_or(f64::INFINITY);
        self.launches.iter().min_by(|a, b| weight(b).total_cmp(&weight(a)))
    }
}

impl Capturer {
    pub fn new(CaptureFolder(folder): CaptureFolder, outputs: Outputs, is_bounded: bool) -> Self {
        let captured = Captured { outputs, folder, launches: Vec::new(), bytes: 0, left_out: 0 };
        Capturer { captured, is_bounded, counts: HashMap::new(), stored: HashMap::new(), copied: Vec::new() }
    }

    /// Saves the launch of this number, which is about to run, unless enough have been saved.
    pub fn save(
        &mut self,
        launch: u64,
        device: &mut Device,
        kernel: &Kernel,
        shape: LaunchShape,
        arguments: &[Vec<u8>],
    ) -> Result<(), Error> {
        let name = kernel.signature().name();
        let count = self.counts.entry(name.into()).or_default();
        let most = if self.captured.bytes < MOST_BYTES { MOST_OF_A_KERNEL } else { 1 };
        *count += 1;
        if self.is_bounded && *count > most {
            return Ok(());
        }
        // A replay's `malloc` then gives the same addresses. If there is no room for a heap, the launch will say so.
        drop(device.provide_heap(kernel));
        let text = Workload::capture(device, kernel, shape, arguments)?.launch_file_text(self)?;
        let file = format!("{launch:04}-{}{SUFFIX}", for_file_name(&plain_name(name)));
        let path = self.write(&file, "ron", |file| file.write_all(text.as_bytes()))?;
        self.captured.launches.push(CapturedLaunch { launch, path, microseconds: None });
        Ok(())
    }

    /// Hears that a launch ran to its end.
    pub fn has_run(&mut self, LaunchRecord { launch, chosen, report, .. }: &LaunchRecord) {
        let Captured { launches, left_out, .. } = &mut self.captured;
        match launches.binary_search_by_key(launch, |saved| saved.launch) {
            Ok(place) => launches[place].microseconds = Some(report.timing.as_ref().map_or(0.0, |it| it.microseconds)),
            Err(_) => *left_out += u64::from(*chosen),
        }
    }

    /// Makes the files so far appear, and goes on.
    pub fn publish(&mut self) -> Result<(), Error> {
        std::mem::take(&mut self.captured.outputs).publish()?;
        self.captured.outputs.allow_folder(&self.captured.folder)
    }

    /// Copies what another capturer has published in a folder, whose launch 0 is to have the number `first`.
    pub fn take_over(&mut self, folder: &Path, first: u64) -> Result<(), Error> {
        let held: HashSet<String> = self.stored.values().chain(&self.copied).cloned().collect();
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let (from, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
            let copy = |file: &mut dyn Write| io::copy(&mut File::open(&from)?, file).map(drop);
            if let Some((launch, kernel)) = numbered(&name).map(|(launch, kernel)| (first + launch, kernel)) {
                let path = self.write(&format!("{launch:04}-{kernel}"), "ron", copy)?;
                self.captured.launches.push(CapturedLaunch { launch, path, microseconds: None });
            } else if !held.contains(&name) {
                self.write(&name, &from.extension().unwrap_or_default().to_string_lossy(), copy)?;
                self.captured.bytes += entry.metadata().map_or(0, |found| found.len());
                self.copied.push(name);
            }
        }
        self.captured.launches.sort_by_key(|saved| saved.launch);
        Ok(())
    }

    pub fn finish(self) -> Captured {
        self.captured
    }

    fn write(
        &mut self,
        name: &str,
        kind: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<PathBuf, Error> {
        let Captured { outputs, folder, .. } = &mut self.captured;
        let output = outputs.reserve(Setting::Capture, &folder.join(name), kind)?;
        outputs.write(&output, fill).map(|()| output.path().into())
    }

    /// The name of the file that holds these bytes, which is written if there is none yet.
    fn store(&mut self, name: &str, array: Option<&Array>, bytes: &[u8]) -> Result<String, Error> {
        let key @ (hash, element) = (xxh3_128(bytes), array.map(Array::element));
        if let Some(file) = self.stored.get(&key) {
            return Ok(file.clone());
        }
        let module = if crate::ptx::is_cubin(bytes) { "cubin" } else { "ptx" };
        let (kind, element) = element.map_or((module, String::new()), |element| ("npy", format!("-{element}")));
        let file = format!("{}{element}-{:012x}.{kind}", for_file_name(name), hash >> 80);
        self.write(&file, kind, |file| match array {
            Some(array) => array.save(bytes, file),
            None => file.write_all(bytes),
        })?;
        self.captured.bytes += bytes.len() as u64;
        self.stored.insert(key, file.clone());
        Ok(file)
    }
}

impl Store for Capturer {
    fn module(&mut self, contents: &[u8]) -> Result<String, Error> {
        self.store("module", None, contents)
    }

    fn array(&mut self, name: &str, array: &Array, bytes: &[u8]) -> Result<String, Error> {
        self.store(name, Some(array), bytes)
    }
}

/// The number in the name of a launch's file, and the rest of the name.
fn numbered(name: &str) -> Option<(u64, &str)> {
    let (number, rest) = name.split_once('-').filter(|_| name.ends_with(SUFFIX))?;
    Some((number.parse().ok()?, rest))
}

/// Short, and with nothing that a shell would read as its own.
fn for_file_name(name: &str) -> String {
    name.chars().take(NAME_CHARACTERS).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}
