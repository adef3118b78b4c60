//! The flags that act in ptxas. gpusim's compiler stands in its place, so they are applied to the module.

use std::collections::BTreeMap;
use std::io;
use std::num::NonZeroU32;

use gpusim_ir::{CacheHint, Instruction, LaunchBounds, Module, Op, Opcode, Order, Rounding, Space};

use super::nvcc_options::{Role, find_for_ptxas, spell};
use crate::diagnostic::Code;
use crate::{Progress, Ptx};

#[derive(Default)]
pub struct Ptxas {
    /// An option may stand in one `-Xptxas` and its value in the next, so they are read together.
    words: Vec<String>,
}

/// What the flags ask for.
#[derive(Clone, Debug, Default)]
pub struct Effects {
    bounds: LaunchBounds,
    overrides_directives: bool,
    pub forbids_fusion: bool,
    pub is_unoptimised: bool,
    loads: Caching,
    stores: Caching,
}

#[derive(Clone, Debug, Default)]
struct Caching {
    /// For accesses that name no policy.
    default: Option<CacheHint>,
    forced: Option<CacheHint>,
}

impl Ptxas {
    pub fn add(&mut self, words: Vec<String>) {
        self.words.extend(words);
    }

    /// The last value of each option that gpusim knows, and the other words.
    fn sorted(&self) -> (BTreeMap<&'static str, String>, Vec<&str>) {
        let (mut options, mut others) = (BTreeMap::new(), Vec::new());
        let mut words = self.words.iter().map(String::as_str).peekable();
        while let Some(word) = words.next() {
            match find_for_ptxas(word) {
                Some((option, value)) if option.role == Role::Code => {
                    let mut value = value.or_else(|| words.next_if(|_| option.takes_value)).unwrap_or("").to_owned();
                    // nvcc has parted a list of sizes.
                    while let Some(more) = words.next_if(|next| next.parse::<u32>().is_ok()) {
                        value = format!("{value},{more}");
                    }
                    options.insert(option.names[0], value);
                }
                Some(_) => {}
                None => others.push(word),
            }
        }
        (options, others)
    }

    /// Those that take effect, as nvcc is given them.
    pub fn shown(&self) -> impl Iterator<Item = String> {
        self.sorted().0.into_iter().map(|(name, value)| match name {
            "-maxrregcount" => spell(name, &value),
            _ => spell("-Xptxas", &spell(name, &value)),
        })
    }

    pub fn effects(&self, progress: &Progress) -> io::Result<Effects> {
        let ((options, mut unmodelled), mut effects) = (self.sorted(), Effects::default());
        for (name, value) in &options {
            let wrong = |wanted: &str| io::Error::other(format!("{name} takes {wanted}, not `{value}`"));
            let count = |text: &str| text.parse().map(NonZeroU32::get).map_err(|_| wrong("a number above 0"));
            let hint = || match &value[..] {
                "ca" => Ok(Some(CacheHint::AllLevels)),
                "cg" | "cv" => Ok(Some(CacheHint::L2Only)),
                "cs" | "lu" => Ok(Some(CacheHint::Streaming)),
                "wb" | "wt" => Ok(Some(CacheHint::Default)),
                _ => Err(wrong("a cache operator such as cg")),
            };
            match (*name, &value[..]) {
                ("-maxrregcount", "archmax" | "0") => {}
                ("-maxrregcount", "archmin") => effects.bounds.max_registers = Some(1),
                ("-maxrregcount", _) => effects.bounds.max_registers = Some(count(value)?),
                ("-minnctapersm", _) => effects.bounds.min_blocks_per_sm = Some(count(value)?),
                ("-maxntid", _) => {
                    let block = effects.bounds.max_block.insert([1; 3]);
                    for (size, text) in block.iter_mut().zip(value.split(',')) {
                        *size = count(text)?;
                    }
                }
                ("--override-directive-values", _) => effects.overrides_directives = true,
                ("--fmad", _) => effects.forbids_fusion = !value.parse::<bool>().map_err(|_| wrong("true or false"))?,
                ("-dlcm", _) => effects.loads.default = hint()?,
                ("-flcm", _) => effects.loads.forced = hint()?,
                ("-dscm", _) => effects.stores.default = hint()?,
                ("-fscm", _) => effects.stores.forced = hint()?,
                ("-g", _) | ("-O", "0") => effects.is_unoptimised = true,
                ("-O", "1") => unmodelled.push("-O1"),
                ("-O", "2") => unmodelled.push("-O2"),
                _ => drop(count(value)?),
            }
        }
        if !unmodelled.is_empty() {
            let flags = unmodelled.join(" ");
            progress.say(&Code::Approximation.warning(format!("gpusim's compiler has nothing like ptxas's `{flags}`")));
        }
        Ok(effects)
    }
}

impl Effects {
    /// The module remembers the flags, so that it can be saved with them.
    pub fn apply_to(&self, ptx: &mut Ptx) {
        self.apply(ptx.ir_mut());
        ptx.remember_ptxas_flags(self.flags());
    }

    /// Flags that ask for the same.
    fn flags(&self) -> Vec<String> {
        let LaunchBounds { max_registers, max_block, min_blocks_per_sm, .. } = self.bounds;
        let operator = |hint| match hint {
            CacheHint::AllLevels => "ca",
            CacheHint::L2Only => "cg",
            CacheHint::Streaming => "cs",
            _ => "wb",
        };
        let caching = |name: &str, hint: Option<CacheHint>| hint.map(|hint| format!("{name}={}", operator(hint)));
        let flags = [
            max_registers.map(|cap| format!("-maxrregcount={cap}")),
            min_blocks_per_sm.map(|blocks| format!("-minnctapersm={blocks}")),
            max_block.map(|[x, y, z]| format!("-maxntid={x},{y},{z}")),
            self.overrides_directives.then(|| "--override-directive-values".into()),
            self.forbids_fusion.then(|| "--fmad=false".into()),
            self.is_unoptimised.then(|| "-O0".into()),
            caching("-dlcm", self.loads.default),
            caching("-flcm", self.loads.forced),
            caching("-dscm", self.stores.default),
            caching("-fscm", self.stores.forced),
        ];
        flags.into_iter().flatten().collect()
    }

    fn apply(&self, module: &mut Module) {
        module.is_debug_build |= self.is_unoptimised;
        module.register_flag = self.bounds.max_registers;
        for function in &mut module.functions {
            if function.is_kernel {
                self.bound(&mut function.bounds);
            }
            function.body.iter_mut().flat_map(|body| &mut body.instructions).for_each(|found| self.adjust(found));
        }
    }

    /// A kernel's own directives win over the flags, and the cap wins over the other two.
    fn bound(&self, own: &mut LaunchBounds) {
        let LaunchBounds { max_registers, max_block, min_blocks_per_sm, .. } = self.bounds;
        let is_bounded = own.max_block.or(own.required_block).is_some() || own.max_registers.is_some();
        match (max_registers, self.overrides_directives) {
            (Some(_), false) if is_bounded => {}
            (Some(_), _) => own.max_registers = max_registers,
            (None, true) => {
                own.max_block = max_block.or(own.max_block);
                own.min_blocks_per_sm = min_blocks_per_sm.or(own.min_blocks_per_sm);
            }
            (None, false) if is_bounded && max_block.is_some() => {}
            (None, false) => {
                own.max_block = own.max_block.or(max_block);
                own.min_blocks_per_sm = own.min_blocks_per_sm.or(min_blocks_per_sm);
            }
        }
    }

    fn adjust(&self, instruction: &mut Instruction) {
        let (access, caching) = match &mut instruction.op {
            Op::Arithmetic(arithmetic) if self.forbids_fusion && arithmetic.ty.is_float() => {
                if matches!(arithmetic.opcode, Opcode::Add | Opcode::Sub | Opcode::Mul(_)) {
                    arithmetic.rounding.get_or_insert(Rounding::Nearest);
                }
                return;
            }
            Op::Load(access) => (access, &self.loads),
            Op::Store(access) => (access, &self.stores),
            _ => return,
        };
        let is_open = access.order == Order::Weak && access.cache != CacheHint::ReadOnly;
        if is_open && matches!(access.space, Space::Global | Space::Generic) {
            let default = caching.default.filter(|_| access.cache == CacheHint::Default);
            access.cache = caching.forced.or(default).unwrap_or(access.cache);
        }
    }
}

/// What ptxas 13.0 makes of the same directives and flags.
#[cfg(test)]
mod tests {
    use super::*;

    fn applied(flags: &str, text: &str) -> Module {
        let mut module = gpusim_ptx::parse(format!(".version 8.0\n.target sm_90\n{text}").as_bytes()).unwrap();
        Ptxas { words: flags.split(' ').map(String::from).collect() }
            .effects(&Progress::default())
            .unwrap()
            .apply(&mut module);
        module
    }

    #[test]
    fn a_kernels_own_bounds_win_over_the_cap_unless_they_are_overridden() {
        let cap = |flags, bounds| {
            applied(flags, &format!(".entry k() {bounds} {{ ret; }}")).functions[0].bounds.max_registers
        };
        let directives = ["", ".minnctapersm 2", ".maxntid 128", ".reqntid 128", ".maxnreg 48"];
        assert_eq!(directives.map(|own| cap("-maxrregcount 32", own)), [Some(32), Some(32), None, None, Some(48)]);
        assert_eq!(directives.map(|own| cap("--maxrregcount=32 --override-directive-values", own)), [Some(32); 5]);
    }

    #[test]
    fn the_flags_that_a_module_remembers_ask_for_what_the_first_did() {
        let effects = |words| Ptxas { words }.effects(&Progress::default()).unwrap();
        let all = "-maxrregcount 32 -minnctapersm 2 -maxntid 8,4 --override-directive-values --fmad false -g \
                   -dlcm cv -flcm ca -dscm cs -fscm wt";
        let first = effects(all.split_whitespace().map(String::from).collect());
        assert_eq!(first.flags().len(), 10);
        assert_eq!(format!("{:?}", effects(first.flags())), format!("{first:?}"));
    }

    #[test]
    fn a_default_cache_operator_yields_to_an_instructions_own_and_a_forced_one_does_not() {
        use CacheHint::*;
        let text =
            ".entry k() { .reg .b64 a; ld.global.u64 a, [a]; ld.global.ca.u64 a, [a]; ld.global.nc.u64 a, [a]; }";
        for (flags, expected) in [("-dlcm=cg", [L2Only, AllLevels, ReadOnly]), ("-flcm=cg", [L2Only, L2Only, ReadOnly])]
        {
            let body = applied(flags, text).functions.remove(0).body.unwrap();
            let hint = |found: &Instruction| if let Op::Load(access) = found.op { Some(access.cache) } else { None };
            assert_eq!(Vec::from_iter(body.instructions.iter().filter_map(hint)), expected);
        }
    }
}
