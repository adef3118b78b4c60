//! The functions that a module may call without defining them, as the driver or the C++ runtime does that.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SystemCall {
    /// `(format, arguments)`
    Print,
    /// `(message, file, line, function, bytes of a character)`
    AssertFail,
    /// `(bytes, perhaps an alignment)`
    Malloc,
    /// `(pointer, perhaps its bytes)`
    Free,
    /// What a vtable holds in the place of a pure virtual function.
    PureVirtual,
}

/// Each with the words of its parameters, where addresses have 32 bits and where they have 64.
const FUNCTIONS: [(&str, SystemCall, [usize; 2]); 12] = [
    ("vprintf", SystemCall::Print, [2, 4]),
    ("__assertfail", SystemCall::AssertFail, [5, 9]),
    ("malloc", SystemCall::Malloc, [1, 2]),
    ("__cuda_syscall_aligned_malloc", SystemCall::Malloc, [2, 4]),
    ("free", SystemCall::Free, [1, 2]),
    ("__cxa_pure_virtual", SystemCall::PureVirtual, [0, 0]),
    // `new` and `delete`, for objects and for arrays.
    ("_Znwm", SystemCall::Malloc, [1, 2]),
    ("_Znam", SystemCall::Malloc, [1, 2]),
    ("_ZdlPv", SystemCall::Free, [1, 2]),
    ("_ZdaPv", SystemCall::Free, [1, 2]),
    ("_ZdlPvm", SystemCall::Free, [2, 4]),
    ("_ZdaPvm", SystemCall::Free, [2, 4]),
];

impl SystemCall {
    /// The one of this name, and the words that its parameters may have in all.
    pub fn named(name: &str) -> Option<(SystemCall, [usize; 2])> {
        FUNCTIONS.iter().find(|(own, ..)| *own == name).map(|&(_, call, words)| (call, words))
    }
}
