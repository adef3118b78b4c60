//! Rewrites a module that uses gpusim's extensions into standard PTX, and leaves the rest of its text as it is.
//!
//! `outline` finds the statements, and `code` pairs them with their IR. `usage` and `layout` decide which kernels take a
//! slot and what lies where in it. `rewrite` makes the edits, with the PTX of `pool`.
//!
//! `.block` variables and the extern area become offsets in a slot of `_gpusim_pool`, a `.global` array, and `isspacep`
//! tests whether an address lies in it. The scratch becomes a `.local` array of the kernel, the sizes become constants,
//! and gpusim's pragmas go. A kernel that cannot reach block memory takes no slot. The pool needs `.target sm_20` or
//! later and 64-bit addresses.
//!
//! On a card with more resident blocks than slots, blocks wait for a slot. That is slower, and a deadlock only for
//! blocks that also wait for one another, as in a grid-wide barrier.

mod code;
mod edits;
mod layout;
mod outline;
mod pool;
mod rewrite;
mod usage;

use std::num::NonZeroU32;

use crate::ParseError;
use crate::error::{Result, fail};
use code::Code;
use edits::Edits;
use layout::SlotLayout;
use outline::Outline;
use pool::Pool;
use rewrite::Rewriter;
use usage::Usage;

/// What the rewritten module is built for.
#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub sms: NonZeroU32,
    pub blocks_per_sm: NonZeroU32,
    pub warps_per_block: NonZeroU32,
    /// Of the `.extern .block` area.
    pub dynamic_block_bytes: Option<u32>,
    /// Of the `.extern .local` scratch.
    pub dynamic_local_bytes: Option<u32>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Lowered {
    pub text: String,
    /// Zero if no kernel takes one.
    pub slots: u64,
    pub slot_bytes: u64,
}

pub fn lower(text: &str, sizes: Sizes) -> std::result::Result<Lowered, ParseError> {
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\0');
    crate::parse(text.as_bytes())?;
    lower_valid(text, sizes).map_err(|error| error.locate(text))
}

fn lower_valid(text: &str, sizes: Sizes) -> Result<Lowered> {
    let outline = Outline::read(text)?;
    let code = Code::new(text, &outline)?;
    let usage = Usage::new(&code)?;
    let layout = SlotLayout::new(&code, sizes);
    let pool = usage.first_use.map(|at| Pool::new(&code.module, &layout, sizes, at)).transpose()?;
    if let Some(name) = outline.reserved_name.filter(|_| pool.is_some() || usage.has_scratch) {
        fail!(name.at, "`{}` may clash with the names that lowering adds; rename it", name.text);
    }
    let edits = Edits::default();
    let rewriter = Rewriter { text, code: &code, usage: &usage, layout: &layout, pool: pool.as_ref(), sizes, edits };
    let text = rewriter.module(&outline)?;
    let slots = if pool.is_some() { sizes.slots() } else { 0 };
    Ok(Lowered { text, slots, slot_bytes: layout.slot_bytes })
}
