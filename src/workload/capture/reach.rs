//! Finding the memory that a launch can reach.
//!
//! Any aligned word that could be an address or a handle is taken for one, as a conservative garbage collector does. A
//! wrong guess only saves more than was needed.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use gpusim_ir::address_map::{FUNCTION_BYTES, GLOBAL_START};
use gpusim_ir::{LoadedModule, Op, Symbol, Variable, VariableId};

use crate::{Buffer, Device, Error, Kernel};

/// A pointer may lie this far outside its allocation, as one to an array that counts from 1 or has a halo does.
const SLACK_BYTES: u64 = 1 << 16;

/// A variable of the kernel's module, or any other allocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
    Variable(VariableId),
    /// By its address.
    Allocation(u64),
}

pub struct Reach<'a> {
    device: &'a Device,
    module: &'a LoadedModule,
    /// All that the device has, by address. No two overlap.
    objects: Vec<(Range<u64>, Object)>,
    /// The variables that lie within a larger allocation, each with the address of that.
    lodgers: Vec<(VariableId, u64)>,
    functions: Range<u64>,
    /// The address of each texture's first texel, by its handle.
    texels: HashMap<u64, u64>,
    /// The high words of those handles.
    tags: Vec<u64>,
    symbols: BTreeSet<Symbol>,
    pending: Vec<Object>,
    pub taken: BTreeSet<Object>,
    /// By handle, whether any bytes hold it.
    pub textures: BTreeMap<u64, bool>,
    /// Whether any bytes hold an address.
    pub holds_address: bool,
    /// Whether any hold the address of one of the module's variables or functions.
    pub needs_layout: bool,
}

impl<'a> Reach<'a> {
    /// Starts with what the kernel's code names.
    pub fn of_code(device: &'a Device, kernel: &'a Kernel) -> Self {
        let (module, ir) = (kernel.module().loaded(), kernel.module().loaded().ir());
        let range = |buffer: Buffer| buffer.address()..buffer.address() + buffer.bytes();
        let mut objects = BTreeMap::from_iter(
            device
                .buffers()
                .map(|(_, buffer)| (buffer.address(), (range(buffer), Object::Allocation(buffer.address())))),
        );
        let mut lodgers = Vec::new();
        for (id, variable) in (0..).map(VariableId).zip(&ir.variables) {
            let Some(address) = module.address(id) else { continue };
            match objects.range_mut(..=address).next_back() {
                Some((_, (own, object))) if *own == (address..address + variable.bytes) => {
                    *object = Object::Variable(id)
                }
                other => lodgers.extend(other.map(|(&start, _)| (id, start))),
            }
        }
        // The constant memory of other modules is not the kernel's to read.
        objects.retain(|&address, (_, object)| address >= GLOBAL_START || matches!(object, Object::Variable(_)));
        let first = module.addresses().first_function;
        let callable = if ir.address_taken.is_empty() { 0 } else { ir.functions.len() as u64 };
        let texels = HashMap::from_iter(device.textures().map(|(handle, address, ..)| (handle, address)));
        let mut reach = Reach {
            device,
            module,
            objects: objects.into_values().collect(),
            lodgers,
            functions: first..first + FUNCTION_BYTES * callable,
            tags: BTreeSet::from_iter(texels.keys().map(|handle: &u64| handle >> 32)).into_iter().collect(),
            texels,
            symbols: BTreeSet::new(),
            pending: Vec::new(),
            taken: BTreeSet::new(),
            textures: BTreeMap::new(),
            holds_address: false,
            needs_layout: false,
        };
        reach.follow_symbol(Symbol::Function(kernel.signature().id()));
        ir.address_taken.iter().for_each(|&id| reach.follow_symbol(Symbol::Function(id)));
        // Machine code does not say which variables it uses.
        if kernel.module().ptx().cubin().is_some() {
            ir.symbols().for_each(|symbol| reach.follow_symbol(symbol));
        }
        if let Some(heap) = device.heap().filter(|_| kernel.program().uses_heap()) {
            reach.take(Object::Allocation(heap.address()));
        }
        device.bound_textures(kernel.module()).for_each(|(_, handle)| _ = reach.take_texture(handle));
        reach
    }

    /// The object that has a byte at this address or ends there, and how far into it the address is.
    pub fn locate(&self, address: u64) -> Option<(Object, u64)> {
        let (range, object) = self.objects[..self.objects.partition_point(|(own, _)| own.start <= address)].last()?;
        (address <= range.end).then(|| (*object, address - range.start))
    }

    pub fn range(&self, object: Object) -> Range<u64> {
        match object {
            Object::Variable(id) => {
                let address = self.module.address(id).expect("only placed variables are objects");
                address..address + self.module.ir().variable(id).bytes
            }
            Object::Allocation(address) => {
                self.objects[self.objects.partition_point(|(own, _)| own.start < address)].0.clone()
            }
        }
    }

    pub fn contents(&self, object: Object) -> Result<&'a [u8], Error> {
        let Range { start, end } = self.range(object);
        if start == end { Ok(&[]) } else { self.device.read_at(start, end - start) }
    }

    pub fn take(&mut self, object: Object) {
        if self.taken.insert(object) {
            self.pending.push(object);
        }
    }

    /// Returns whether there is a texture with this handle.
    pub fn take_texture(&mut self, handle: u64) -> bool {
        let Some((texels, _)) = self.texels.get(&handle).and_then(|&address| self.locate(address)) else {
            return false;
        };
        self.textures.entry(handle).or_default();
        self.take(texels);
        true
    }

    /// Takes whatever the words of these bytes, which lie at this address, may point to.
    pub fn scan(&mut self, bytes: &[u8], address: u64) {
        let aligned = |width: u64| bytes.get((address.wrapping_neg() % width) as usize..).unwrap_or_default();
        // Nearly every word of data fails these two tests, which keeps the scan fast.
        let end = self.objects.last().map_or(0, |(range, _)| range.end + SLACK_BYTES).max(self.functions.end);
        let start = self.objects.first().map_or(u64::MAX, |(range, _)| range.start.saturating_sub(SLACK_BYTES));
        let addresses = start.min(self.functions.start)..=end;
        for word in aligned(8).as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)) {
            if addresses.contains(&word) {
                self.hold(word);
            }
            if self.tags.contains(&(word >> 32)) && self.take_texture(word) {
                self.textures.insert(word, true);
            }
        }
        if self.module.ir().address_bits == 32 || self.device.chip().instruction_set.narrow_addresses {
            let words = aligned(4).as_chunks().0.iter().map(|&word| u32::from_le_bytes(word).into());
            words.filter(|word| addresses.contains(word)).for_each(|word| self.hold(word));
        }
    }

    /// Takes what an address that bytes hold may point to. That must then stay where it is.
    pub fn hold(&mut self, address: u64) {
        if self.functions.contains(&address) {
            (self.holds_address, self.needs_layout) = (true, true);
        }
        let after = self.objects.partition_point(|(range, _)| range.start <= address);
        let is_inside = self.objects[..after].last().is_some_and(|(range, _)| address < range.end);
        let slack = if is_inside || address < GLOBAL_START { 0 } else { SLACK_BYTES };
        // The last but one may end just where the last starts.
        for place in after.saturating_sub(2)..self.objects.len().min(after + 1) {
            let (Range { start, end }, object) = self.objects[place].clone();
            if (start.saturating_sub(slack)..=end + slack).contains(&address) {
                self.holds_address = true;
                self.needs_layout |= matches!(object, Object::Variable(_));
                self.take(object);
            }
        }
    }

    /// Takes all that can be reached from what has been taken.
    pub fn complete(&mut self) -> Result<(), Error> {
        self.drain()?;
        if self.textures.is_empty() && self.reads_textures() {
            // The program may keep only the low half of a handle, which no scan can tell from a count.
            for handle in Vec::from_iter(self.texels.keys().copied()) {
                if self.take_texture(handle) {
                    self.textures.insert(handle, true);
                }
            }
        }
        self.drain()
    }

    /// Whether the variable holds what loading its module here gave it.
    pub fn is_as_loaded(&self, id: VariableId) -> Result<bool, Error> {
        let Variable { initial, relocations, .. } = self.module.ir().variable(id);
        let present = self.contents(Object::Variable(id))?;
        let mut loaded = initial.clone();
        loaded.resize(present.len(), 0);
        for relocation in relocations {
            let bytes = self.module.relocated(relocation);
            loaded[relocation.offset as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        Ok(loaded == present)
    }

    fn drain(&mut self) -> Result<(), Error> {
        while let Some(object) = self.pending.pop() {
            let shares =
                |&&(id, host): &&(VariableId, u64)| [Object::Variable(id), Object::Allocation(host)].contains(&object);
            for (id, host) in Vec::from_iter(self.lodgers.iter().filter(shares).copied()) {
                (self.holds_address, self.needs_layout) = (true, true);
                self.take(Object::Variable(id));
                self.take(Object::Allocation(host));
            }
            match object {
                // Wherever the module is loaded, it gets the right addresses again.
                Object::Variable(id) if self.is_as_loaded(id)? => self.follow_symbol(Symbol::Variable(id)),
                _ => self.scan(self.contents(object)?, self.range(object).start),
            }
        }
        Ok(())
    }

    fn follow_symbol(&mut self, first: Symbol) {
        let mut pending = vec![first];
        while let Some(symbol) = pending.pop() {
            if !self.symbols.insert(symbol) {
                continue;
            }
            pending.extend(self.module.ir().uses_in(symbol).map(|(used, _)| used));
            if let Symbol::Variable(id) = symbol
                && self.module.address(id).is_some()
            {
                self.take(Object::Variable(id));
            }
        }
    }

    fn reads_textures(&self) -> bool {
        let bodies = self.symbols.iter().filter_map(|&symbol| match symbol {
            Symbol::Function(id) => self.module.ir().function(id).body.as_ref(),
            Symbol::Variable(_) => None,
        });
        let mut code = bodies.flat_map(|body| &body.instructions);
        code.any(|instruction| matches!(instruction.op, Op::Texture(_) | Op::TextureQuery(_) | Op::Surface(..)))
    }
}
