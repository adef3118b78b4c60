//! What type of number a value is. Compilers move floats around as plain bits, so this goes by how it is used.

use crate::workload::Element;
use gpusim_ir::Type;

use super::flow::{Flow, MemoryAccess, Node, Step, Typing, Use};

/// The likeliest type of values that are moved as `ty`.
pub fn likeliest(flow: &Flow, values: impl IntoIterator<Item = Node>, ty: Type) -> Element {
    match ty {
        _ if ty.is_float() => Element::of(ty),
        Type::S8 => Element::I8,
        _ => float_uses(flow, values, ty.bytes()).into_iter().min_by_key(|&float| float as u8).unwrap_or(integer(ty)),
    }
}

/// PTX hardly tells signed from unsigned, so this is the more common in source code: `unsigned char`, or `int`.
pub fn integer(ty: Type) -> Element {
    match ty.bytes() {
        1 => Element::U8,
        2 => Element::I16,
        4 => Element::I32,
        _ => Element::I64,
    }
}

/// The float type as which all these accesses move their values, or as which parts of those are used.
pub fn moved_as(flow: &Flow, accesses: &[&MemoryAccess]) -> Option<Element> {
    let followed = accesses.iter().filter(|access| access.typing != Typing::StandIn);
    let (typed, bits): (Vec<&&MemoryAccess>, Vec<_>) = followed.partition(|access| access.ty.is_float());
    let mut seen: Vec<Element> = typed.iter().map(|access| Element::of(access.ty)).collect();
    if let Some(bytes) = bits.iter().map(|access| access.ty.bytes()).min() {
        let values = bits.iter().flat_map(|access| access.loaded.iter().chain(&access.stored));
        seen.extend(Some(float_uses(flow, values.copied(), bytes)).filter(|uses| !uses.is_empty())?);
    }
    unanimous(seen)
}

/// The one type as which the kernel computes with the values of these accesses, whole, if it clearly does.
pub fn accessed_as(flow: &Flow, accesses: &[&MemoryAccess]) -> Option<Element> {
    let mut seen = Vec::new();
    for bytes in [1, 2, 4, 8] {
        let of_width = || accesses.iter().filter(|access| access.ty.bytes() == bytes);
        let moved = || of_width().filter(|access| access.typing == Typing::Moved);
        let (loaded, stored) = (moved().flat_map(|one| &one.loaded), moved().flat_map(|one| &one.stored));
        let mut values = flow.reach(loaded.copied(), Step::Move);
        values.extend(flow.origins(stored.copied(), Step::Move));
        if let Some(access) = of_width().next() {
            seen.extend(whole_uses(flow, values, access.ty)?);
        }
        // Other data are moved as vectors of floats, but not as single ones.
        let is_one_float =
            |access: &MemoryAccess| access.typing == Typing::Moved && access.ty.is_float() && access.bytes == bytes;
        let computed = of_width().filter(|access| access.typing == Typing::Computed || is_one_float(access));
        let computed = computed.map(|access| access.ty);
        seen.extend(computed.map(|ty| if ty.is_float() { Element::of(ty) } else { integer(ty) }));
    }
    unanimous(seen)
}

/// The same for a scalar that these nodes hold.
pub fn computed_as(flow: &Flow, nodes: &[Node], ty: Type) -> Option<Element> {
    unanimous(whole_uses(flow, flow.reach(nodes.iter().copied(), Step::Move), ty)?)
}

/// `None` if a value is taken apart or put together, as packed data are.
fn whole_uses(flow: &Flow, values: impl IntoIterator<Item = Node>, ty: Type) -> Option<Vec<Element>> {
    // One register of zeros serves every type.
    let values: Vec<Node> = values.into_iter().filter(|&value| flow.constant(value).is_none()).collect();
    let types = flow.uses(&values).filter_map(|usage| match usage {
        Use::Float(float) => Some((float.bytes() == ty.bytes()).then(|| Element::of(float))),
        Use::Integer => Some(Some(integer(ty))),
        Use::Bits => Some(None),
        _ => None,
    });
    types.collect()
}

fn float_uses(flow: &Flow, values: impl IntoIterator<Item = Node>, bytes: u32) -> Vec<Element> {
    let copies = flow.reach(values, Step::Copy);
    let floats = flow.uses(&copies).filter_map(|usage| if let Use::Float(ty) = usage { Some(ty) } else { None });
    floats.filter(|ty| ty.bytes() <= bytes).map(Element::of).collect()
}

fn unanimous(seen: Vec<Element>) -> Option<Element> {
    seen.first().copied().filter(|first| seen.iter().all(|element| element == first))
}
