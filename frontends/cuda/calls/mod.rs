//! From a request to the row of the table that serves it, and from the row's result to what the program gets.

mod table;

use std::collections::HashMap;
use std::sync::LazyLock;

use super::channel::Request;
use super::error::{CudaError, Result, require};
use super::process::Process;

/// Every function that the stand-in libraries export.
pub const EXPORTS: &str = include_str!("../forwarder/exports.txt");

const VERSION_MASK: u64 = 0xff;
const PER_THREAD_STREAM: u64 = 1 << 8;
const FORKED_AFTER_USE: u64 = 1 << 9;
const CUBLAS_NOT_INITIALIZED: u64 = 1;
const CUBLAS_NOT_SUPPORTED: u64 = 15;

/// Makes the rows of a table. `forwarder/build.rs` reads the same text, and makes each name's entry point from it.
///
/// A row is what the call [`Needs`], its names, its parameters and the expression that serves it. A name that ends in
/// `@12` or `@13` is that runtime's alone, and `_ptsz` and `_ptds` names share the plain name's row. A parameter with no
/// type is a 64-bit word: a pointer, a handle or a size.
macro_rules! calls {
    ($process:ident; $($needs:ident $names:literal ($($name:ident $(: $ty:ty)?),*) => $body:expr;)*) => {
        pub static ROWS: &[$crate::cuda::calls::Row] = &[$($crate::cuda::calls::Row {
            needs: $crate::cuda::calls::Needs::$needs,
            names: $names,
            #[allow(unused_variables)]
            serve: |$process, words| {
                $(let $name: $crate::cuda::calls::calls!(@type $($ty)?) = $crate::cuda::calls::Parameter::take(words);)*
                $crate::cuda::calls::Reply::from($body)
            },
        }),*];
    };
    (@type) => { u64 };
    (@type $ty:ty) => { $ty };
}
pub(super) use calls;

pub struct Row {
    pub needs: Needs,
    pub names: &'static str,
    pub serve: fn(&mut Process, &mut Words) -> Reply,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// A row of this kind whose name starts with `__cuda` is a registration, which the process sends with its next call.
    Nothing,
    /// The driver must have been initialised, which the runtime sees to by itself.
    Driver,
    /// The thread must also have a context, in which no kernel has faulted.
    Context,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Library {
    /// With its major version.
    Runtime(u32),
    #[default]
    Driver,
    Blas,
}

/// The call that is being served.
#[derive(Clone, Copy, Default)]
pub struct Call {
    pub name: &'static str,
    pub library: Library,
    pub thread: u64,
    /// Whether the null stream is the thread's own, and not the legacy one.
    pub has_per_thread_stream: bool,
}

pub enum Reply {
    /// An error of the runtime also becomes the thread's last. "Not ready" makes the call come again, once a host
    /// function has ended, so it must have changed nothing.
    Status(Result),
    /// The same, but "not ready" is the answer.
    Query(Result),
    /// Returned as it is.
    Value(u64),
}

impl From<Result> for Reply {
    fn from(status: Result) -> Self {
        Reply::Status(status)
    }
}

pub type Words = std::vec::IntoIter<u64>;

pub trait Parameter {
    fn take(words: &mut Words) -> Self;
}

macro_rules! word_parameters {
    ($($ty:ty),*) => {$(
        impl Parameter for $ty {
            fn take(words: &mut Words) -> Self {
                words.next().unwrap_or(0) as $ty
            }
        }
    )*};
}

word_parameters!(u8, u16, u32, i32, u64, i64);

#[derive(Clone, Copy)]
pub struct Dim3(pub [u32; 3]);

/// The width is in elements where an array takes part, and otherwise in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Extent {
    pub width: u64,
    pub height: u64,
    pub depth: u64,
}

#[derive(Clone, Copy)]
pub struct PitchedPointer {
    pub address: u64,
    pub pitch: u64,
    /// The rows of each slice.
    pub height: u64,
}

impl Parameter for Dim3 {
    fn take(words: &mut Words) -> Self {
        Dim3([(); 3].map(|()| u32::take(words)))
    }
}

impl Parameter for Extent {
    fn take(words: &mut Words) -> Self {
        let [width, height, depth] = [(); 3].map(|()| u64::take(words));
        Extent { width, height, depth }
    }
}

impl Parameter for PitchedPointer {
    fn take(words: &mut Words) -> Self {
        let [address, pitch, _, height] = [(); 4].map(|()| u64::take(words));
        PitchedPointer { address, pitch, height }
    }
}

/// By each of their names, with its version if it has one.
static ROWS: LazyLock<HashMap<(&str, u64), &Row>> = LazyLock::new(|| {
    let key =
        |name: &'static str| name.split_once('@').map_or((name, 0), |(name, major)| (name, major.parse().unwrap_or(0)));
    let rows = table::ROWS.iter().chain(super::blas::ROWS);
    rows.flat_map(|row| row.names.split_whitespace().map(move |name| (key(name), row))).collect()
});

impl Process {
    /// What the call returns to the program, or `None` if it must come again.
    pub fn serve(&mut self, Request { thread, flags, words, name }: Request) -> Option<u64> {
        let version = flags & VERSION_MASK;
        let library = match version {
            0 if name.starts_with("cublas") => Library::Blas,
            0 => Library::Driver,
            major => Library::Runtime(major as u32),
        };
        let mut keys = [version, 0].into_iter().filter_map(|version| ROWS.get_key_value(&(&name[..], version)));
        let found = keys.next().map(|(_, row)| *row);
        let own_name =
            found.and_then(|row| row.names.split([' ', '\n', '@']).find(|own| *own == name)).unwrap_or_default();
        self.call = Call { name: own_name, library, thread, has_per_thread_stream: flags & PER_THREAD_STREAM != 0 };
        let reply = match found {
            Some(row) => match self.meet(row.needs, flags & FORKED_AFTER_USE != 0) {
                Ok(()) => (row.serve)(self, &mut words.into_iter()),
                Err(error) => Reply::Status(Err(error)),
            },
            None => Reply::Status(Err(self.unsupported(&name))),
        };
        let error = match reply {
            Reply::Value(value) => return Some(value),
            Reply::Status(Ok(())) | Reply::Query(Ok(())) => return Some(0),
            Reply::Status(Err(CudaError::NotReady)) => return None,
            Reply::Query(Err(CudaError::NotReady)) => return Some(CudaError::NotReady as u64),
            Reply::Status(Err(error)) | Reply::Query(Err(error)) => error,
        };
        Some(match library {
            Library::Blas if error == CudaError::NotSupported => CUBLAS_NOT_SUPPORTED,
            Library::Blas => CUBLAS_NOT_INITIALIZED,
            Library::Driver => error.for_driver() as u64,
            Library::Runtime(_) => *self.thread().last_error.insert(error) as u64,
        })
    }

    fn meet(&mut self, needs: Needs, was_forked_after_use: bool) -> Result {
        if needs == Needs::Nothing {
            return Ok(());
        }
        self.is_initialised |= self.call.library != Library::Driver || self.call.name == "cuInit";
        require(self.is_initialised && !was_forked_after_use, CudaError::InitializationError)?;
        if needs == Needs::Context { self.require_context() } else { Ok(()) }
    }
}

#[test]
fn every_row_is_of_a_function_that_is_exported_and_has_no_other_row() {
    let exports = std::collections::HashSet::<_>::from_iter(EXPORTS.split_whitespace());
    let names =
        Vec::from_iter(table::ROWS.iter().chain(super::blas::ROWS).flat_map(|row| row.names.split_whitespace()));
    let unknown = Vec::from_iter(ROWS.keys().filter(|(name, _)| name.contains("cu") && !exports.contains(name)));
    assert!(unknown.is_empty(), "{unknown:?}");
    assert_eq!(names.len(), ROWS.len());
}
