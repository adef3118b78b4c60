//! Between a running launch and the traces of [`gpusim_ir::trace`].

mod access;
mod code;
mod launch;

pub(crate) use gpusim_ir::trace::*;

pub(crate) use self::access::{replay_access, traced_access};
pub(crate) use self::code::work_of;
pub(crate) use self::launch::{program, settle, shape, traced_launch};
