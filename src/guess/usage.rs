//! What each of a kernel's parameters is for, and each field of the tables that they point to.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::workload::Element;
use gpusim_ir::{FunctionId, Module, Parameter, Type, Variable, VariableId};

use super::flow::{Flow, MemoryAccess, Node, Step, Typing, Use};
use super::meaning::{Meaning, Meanings};
use super::strides::{Strides, gcd};
use super::{numbers, pointers};

/// Tables are followed this deep, and while there are no more than this many fields.
const DEEPEST: usize = 5;
const MOST_FIELDS: usize = 1 << 10;
const LARGEST_RECORD_BYTES: u64 = 1 << 12;
/// This many pointers to one type, and nothing else, are an array that a loop was unrolled over.
const FEWEST_UNROLLED: usize = 5;

/// A scalar parameter, a member of a struct that is passed by value, or a member of a table's record.
#[derive(Clone, Debug, PartialEq)]
pub struct Field {
    pub parameter: usize,
    /// The field that points to its table.
    pub parent: Option<usize>,
    /// In bytes, within the parameter or the record.
    pub offset: usize,
    /// As it is declared or loaded.
    pub ty: Type,
    pub role: Role,
    /// What holds it or, for a pointer, the values that are loaded through it.
    pub values: Vec<Node>,
    /// What the kernel clearly takes those for.
    pub computed_as: Option<Element>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Role {
    Pointer(Pointee),
    Texture {
        element: Element,
        dimensions: u8,
        channels: usize,
    },
    Float(Element),
    Integer(Element, Meaning),
    /// Bytes of a struct that the kernel never reads, a counter in a table, or the pointer that ends a list.
    Zero(Element),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pointee {
    pub element: Element,
    /// The float type of every access, where they all agree.
    pub moved_as: Option<Element>,
    pub data: Data,
    /// The widest access.
    pub access_bytes: u32,
    /// The PTX lines that access it, and those of them that write.
    pub lines: BTreeSet<u32>,
    pub writing_lines: BTreeSet<u32>,
    /// Set where it holds pointers.
    pub table: Option<Table>,
}

/// Records, whose members are other fields.
#[derive(Clone, Debug, PartialEq)]
pub struct Table {
    pub members: Vec<usize>,
    pub record_bytes: u64,
    /// As far as constant offsets show.
    pub least_records: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    /// Only written, or holding locks and counters.
    Zeros,
    Values,
    /// Integers that address global memory and bound no loop.
    Indices,
    /// Neighbours are the start and the end of a range, as in a sparse matrix's rows.
    Offsets,
}

/// Every parameter's fields, in order and with no gaps, and then those of tables. A parameter that is not a struct has one.
pub fn fields(module: &Module, kernel: FunctionId, flow: &Flow) -> Vec<Field> {
    let parameters = module.function(kernel).parameters.iter().filter_map(|parameter| match *parameter {
        Parameter::Variable(id) => Some((id, module.variable(id))),
        Parameter::Register(_) => None,
    });
    let slots: Vec<(usize, bool, Slot)> = parameters
        .enumerate()
        .flat_map(|(index, (id, variable))| {
            parameter_slots(id, variable, flow).into_iter().map(move |slot| (index, variable.is_pointer, slot))
        })
        .collect();
    let may_point = slots.iter().filter(|(.., slot)| !slot.ty.is_float() && slot.ty.bits() == module.address_bits);
    let may_point = may_point.filter_map(|(_, is_declared, slot)| Some((*slot.nodes.first()?, *is_declared)));
    let pointers = pointers::find(flow, may_point, module.address_bits);
    let roots = pointers.keys().copied().collect();
    let reader = Reader { flow, pointers, roots: &roots, strides: OnceCell::new(), bits: module.address_bits };

    let mut fields: Vec<Field> = slots.iter().map(|(index, _, slot)| reader.field(*index, None, slot)).collect();
    let mut holders: Vec<Vec<Node>> = slots.into_iter().map(|(.., slot)| slot.nodes).collect();
    let mut next = 0;
    while next < fields.len() && fields.len() <= MOST_FIELDS {
        let ancestors: Vec<usize> = std::iter::successors(Some(next), |&field| fields[field].parent).collect();
        if let Some((slots, least_records)) = reader.record(&holders[next]).filter(|_| ancestors.len() <= DEEPEST) {
            let record_bytes = slots.iter().map(|slot| u64::from(slot.ty.bytes())).sum();
            let members = (fields.len()..fields.len() + slots.len()).collect();
            for mut slot in slots {
                // A list or a tree ends where the same loads would be followed again.
                if ancestors.iter().any(|&ancestor| holders[ancestor] == slot.nodes) {
                    slot.nodes.clear();
                }
                fields.push(reader.field(fields[next].parameter, Some(next), &slot));
                holders.push(slot.nodes);
            }
            if let Role::Pointer(pointee) = &mut fields[next].role {
                pointee.table = Some(Table { members, record_bytes, least_records });
            }
        }
        next += 1;
    }

    let meanings = Meanings::of(flow, &holders.into_iter().flatten().collect());
    for field in &mut fields {
        if let Role::Integer(_, meaning) = &mut field.role {
            *meaning = meanings.get(&field.values);
        }
    }
    fields
}

impl Field {
    pub fn pointee(&self) -> Option<&Pointee> {
        if let Role::Pointer(pointee) = &self.role { Some(pointee) } else { None }
    }
}

struct Slot {
    offset: u64,
    ty: Type,
    /// What holds its value; nothing if it is never read.
    nodes: Vec<Node>,
}

fn parameter_slots(id: VariableId, variable: &Variable, flow: &Flow) -> Vec<Slot> {
    /// More than any chip allows, so that the launch is refused by name.
    const MOST_BYTES: u64 = 1 << 16;
    if variable.bytes == u64::from(variable.element.bytes()) {
        return vec![Slot { offset: 0, ty: variable.element, nodes: vec![Node::Slot(id, 0)] }];
    }
    let read = flow.slots.range((id, 0)..=(id, i64::MAX));
    let read = read.map(|(&(_, offset), &ty)| (offset as u64, (ty, vec![Node::Slot(id, offset)])));
    layout(read.collect(), variable.bytes.min(MOST_BYTES))
}

/// A struct of these members, with its gaps filled.
fn layout(mut read: BTreeMap<u64, (Type, Vec<Node>)>, bytes: u64) -> Vec<Slot> {
    let (mut slots, mut offset) = (Vec::new(), 0u64);
    while offset < bytes {
        // A field wider than the struct's alignment would add padding at its end.
        let fits = |ty: &Type| offset.is_multiple_of(ty.bytes().into()) && bytes.is_multiple_of(ty.bytes().into());
        let is_unread = |ty: &Type| read.range(offset + 1..offset + u64::from(ty.bytes())).next().is_none();
        let filler = [Type::B64, Type::B32, Type::B16].into_iter().filter(fits).find(is_unread).unwrap_or(Type::B8);
        let (ty, nodes) = read.remove(&offset).filter(|(ty, _)| fits(ty)).unwrap_or((filler, Vec::new()));
        slots.push(Slot { offset, ty, nodes });
        offset += u64::from(ty.bytes());
    }
    slots
}

struct Reader<'a> {
    flow: &'a Flow,
    /// Each with its accesses.
    pointers: HashMap<Node, BTreeSet<usize>>,
    roots: &'a HashSet<Node>,
    /// Only tables need them.
    strides: OnceCell<Strides<'a>>,
    /// Of an address.
    bits: u32,
}

impl<'a> Reader<'a> {
    /// `None` if none of the nodes is a pointer.
    fn accesses(&self, nodes: &[Node]) -> Option<Vec<&'a MemoryAccess>> {
        let each: Vec<_> = nodes.iter().filter_map(|node| self.pointers.get(node)).collect();
        let all: BTreeSet<usize> = each.iter().copied().flatten().copied().collect();
        (!each.is_empty()).then(|| all.into_iter().map(|index| &self.flow.accesses[index]).collect())
    }

    fn field(&self, parameter: usize, parent: Option<usize>, Slot { offset, ty, nodes }: &Slot) -> Field {
        let (role, values, computed_as) = match self.accesses(nodes) {
            Some(accesses) => {
                let loaded = accesses.iter().flat_map(|access| access.loaded.iter().copied()).collect();
                (Role::Pointer(self.pointee(&accesses)), loaded, numbers::accessed_as(self.flow, &accesses))
            }
            None if nodes.is_empty() => (Role::Zero(Element::of(*ty)), Vec::new(), None),
            None => {
                let element = numbers::likeliest(self.flow, nodes.iter().copied(), *ty);
                let role = if let Some(texture) = self.texture(nodes) {
                    texture
                } else if element.is_float() && element.bytes() == ty.bytes() as usize {
                    Role::Float(element)
                } else {
                    Role::Integer(numbers::integer(*ty), Meaning::Count)
                };
                (role, nodes.clone(), numbers::computed_as(self.flow, nodes, *ty))
            }
        };
        Field { parameter, parent, offset: *offset as usize, ty: *ty, role, values, computed_as }
    }

    /// If these nodes hold the handle of one.
    fn texture(&self, nodes: &[Node]) -> Option<Role> {
        self.flow.fetches.first()?;
        let copies = self.flow.reach(nodes.iter().copied(), Step::Move);
        let fetches = self.flow.fetches.iter().filter(|fetch| copies.contains(&fetch.handle));
        let fetch = fetches.min_by_key(|fetch| fetch.least_channels == 0)?;
        let used = fetch.channels.iter().rposition(|&channel| self.flow.is_used(channel)).map_or(1, |last| last + 1);
        let (element, dimensions) = (Element::of(fetch.ty), fetch.dimensions);
        Some(Role::Texture { element, dimensions, channels: used.max(fetch.least_channels).next_power_of_two() })
    }

    fn pointee(&self, accesses: &[&MemoryAccess]) -> Pointee {
        let flow = self.flow;
        let loads: Vec<_> = accesses.iter().copied().filter(|access| !access.loaded.is_empty()).collect();
        let loaded = || loads.iter().flat_map(|access| access.loaded.iter().copied());
        let ty = loads.first().or(accesses.first()).map_or(Type::F32, |access| access.ty);
        let stored = accesses.iter().flat_map(|access| access.stored.iter().copied());
        let element = numbers::likeliest(flow, loaded().chain(stored), ty);

        let derived = flow.reach(loaded(), Step::Compute);
        let is_compared = flow.uses(&derived).any(|usage| matches!(usage, Use::ComparedWith(_)));
        let is_index = !element.is_float() && element.bytes() >= 4 && !pointers::addressed(flow, &derived).is_empty();
        let data = match (is_index, is_compared) {
            _ if loads.iter().all(|access| access.synchronizes) || loads.iter().any(|load| self.takes_lock(load)) => {
                Data::Zeros
            }
            (true, false) => Data::Indices,
            (true, true) if self.holds_ranges(&loads) => Data::Offsets,
            _ => Data::Values,
        };
        Pointee {
            element,
            moved_as: numbers::moved_as(flow, accesses),
            data,
            access_bytes: accesses.iter().map(|access| access.bytes).max().unwrap_or(4),
            lines: accesses.iter().map(|access| access.line).collect(),
            writing_lines: accesses.iter().filter(|access| access.writes()).map(|access| access.line).collect(),
            table: None,
        }
    }

    /// Whether it is an atomic that writes constants and tests what was there.
    fn takes_lock(&self, access: &MemoryAccess) -> bool {
        let flow = self.flow;
        let is_swap = access.synchronizes && access.typing == Typing::Moved && !access.stored.is_empty();
        is_swap
            && access.stored.iter().all(|&value| flow.constant(value).is_some())
            && flow.uses(&access.loaded).any(|usage| matches!(usage, Use::ComparedWith(_)))
    }

    /// Whether an element is compared with the next, or subtracted from it.
    fn holds_ranges(&self, loads: &[&MemoryAccess]) -> bool {
        /// A kernel with more does something else.
        const MOST_LOADS: usize = 32;
        let flow = self.flow;
        let pairs = loads.iter().flat_map(|&start| loads.iter().map(move |&end| (start, end)));
        let mut neighbours = pairs.filter(|(start, end)| {
            start.address == end.address && start.offset.wrapping_add(start.ty.bytes().into()) == end.offset
        });
        loads.len() <= MOST_LOADS
            && neighbours.any(|(start, end)| {
                let [starts, ends] = [start, end].map(|load| flow.reach([load.loaded[0]], Step::Offset));
                flow.uses(&starts).any(|usage| matches!(usage, Use::ComparedWith(other) if ends.contains(&other)))
                    || starts.iter().any(|&start| flow.dependents(start).any(|length| ends.contains(&length)))
            })
    }

    /// The members of what these nodes point to, if pointers are among them, and the least number of such records.
    fn record(&self, nodes: &[Node]) -> Option<(Vec<Slot>, u64)> {
        let is_pointer = |node: &Node| self.pointers.contains_key(node);
        let loads: Vec<_> = self.accesses(nodes)?.into_iter().filter(|load| load.typing == Typing::Moved).collect();
        let of_pointers: Vec<_> = loads.iter().filter(|load| load.loaded.iter().any(is_pointer)).collect();
        let (ty, width) = (of_pointers.first()?.ty, u64::from(self.bits / 8));
        let strides = self.strides.get_or_init(|| Strides::of(self.flow, self.roots));
        let stride = of_pointers.iter().map(|load| strides.get(load.address).stride).fold(0, gcd);
        let stride = if stride.is_multiple_of(width) && stride <= LARGEST_RECORD_BYTES { stride } else { width };

        let mut read = BTreeMap::<u64, (Type, Vec<Node>)>::new();
        for load in &loads {
            let place = strides.get(load.address);
            for (element, &node) in (0..).zip(&load.loaded) {
                let offset = place.offset.wrapping_add(load.offset).wrapping_add(element * i64::from(load.ty.bytes()));
                let offset = offset.checked_rem_euclid(stride as i64).unwrap_or(offset) as u64;
                let is_member = is_pointer(&node) || place.stride.is_multiple_of(stride) && !load.synchronizes;
                if is_member && offset < LARGEST_RECORD_BYTES {
                    let (ty, nodes) = read.entry(offset).or_insert((load.ty, Vec::new()));
                    *ty = if is_pointer(&node) { load.ty } else { *ty };
                    nodes.push(node);
                }
            }
        }
        let end = read.iter().map(|(offset, (ty, _))| offset + u64::from(ty.bytes())).max()?.next_multiple_of(width);
        let kind = |(_, nodes): &(Type, Vec<Node>)| Some(self.pointee(&self.accesses(nodes)?).element);
        let kinds: Option<Vec<_>> = read.values().map(kind).collect();
        let is_uniform = kinds.is_some_and(|kinds| kinds.iter().all(|kind| *kind == kinds[0]));
        let count = read.len() as u64;
        Some(if is_uniform && (count * width == stride && count != 2 || read.len() >= FEWEST_UNROLLED) {
            let nodes = read.into_values().flat_map(|(_, nodes)| nodes).collect();
            (vec![Slot { offset: 0, ty, nodes }], end / width)
        } else {
            (layout(read, end.max(stride)), 1)
        })
    }
}
