//! What each SASS opcode does and costs, from Kepler to Hopper.

use gpusim_ir::CacheHint;
use gpusim_ir::Space;
use gpusim_ir::trace::{Acquires, CostClass, Work};

use super::line::Line;

/// A row of a matrix in shared memory, of which each lane names one.
const MATRIX_ROW_BYTES: u8 = 16;

pub struct Meaning {
    pub work: Work,
    pub cost: CostClass,
    pub behaviour: Behaviour,
    /// The registers of its result.
    pub result_words: u16,
}

#[derive(Clone, Copy)]
pub enum Behaviour {
    Computes,
    Fences,
    Synchronizes,
    /// Only these lanes' addresses count.
    Accesses {
        space: Space,
        lanes: u32,
        width: u8,
        is_ordered: bool,
    },
}

impl Meaning {
    pub fn computing(cost: CostClass) -> Self {
        Meaning { work: Work::Arithmetic, cost, behaviour: Behaviour::Computes, result_words: 1 }
    }

    fn control(work: Work, behaviour: Behaviour) -> Self {
        Meaning { work, cost: CostClass::Control, behaviour, result_words: 1 }
    }
}

struct Opcode<'a> {
    name: &'a str,
    modifiers: Vec<&'a str>,
}

impl Opcode<'_> {
    fn has(&self, any_of: &[&str]) -> bool {
        self.modifiers.iter().any(|modifier| any_of.contains(modifier))
    }
}

/// `None` for one that is not modelled, or that lacks the addresses that it needs.
pub fn meaning(line: &Line) -> Option<Meaning> {
    let mut words = line.opcode.split('.');
    let opcode = Opcode { name: words.next()?, modifiers: words.collect() };
    arithmetic(&opcode).or_else(|| control(&opcode, line.immediate)).or_else(|| memory(&opcode, line.width))
}

fn arithmetic(opcode: &Opcode) -> Option<Meaning> {
    use CostClass::*;
    let cost = match opcode.name.trim_end_matches("32I").trim_end_matches('_') {
        "FADD" | "FMUL" | "FFMA" | "FSWZADD" | "RRO" => Float,
        "HADD2" if opcode.has(&["F32"]) => HalfToFloat,
        "HADD2" | "HMUL2" | "HFMA2" | "HSET2" | "HSETP2" | "HMNMX2" => Half,
        "F2FP" => FloatToHalf,
        "DADD" | "DMUL" | "DFMA" | "DSET" | "DSETP" | "DMNMX" => Double,
        "MUFU" => Special,
        "IMAD" | "IMUL" if opcode.has(&["WIDE", "HI"]) => IntMultiplyWide,
        "IMAD" | "IMUL" | "IMADSP" | "IDP" | "IDP4A" => IntMultiply,
        "IADD" | "IADD3" | "VIADD" | "ISCADD" | "LEA" | "XMAD" => IntAdd,
        "LOP" | "LOP3" | "SEL" | "FSEL" | "PRMT" | "BMSK" | "SGXT" | "IABS" | "VABSDIFF" | "VABSDIFF4" | "I2IP" => {
            Logic
        }
        "SHF" | "SHL" | "SHR" => Shift,
        "IMNMX" | "VIMNMX" | "VIMNMX3" | "VIADDMNMX" | "FMNMX" => MinMax,
        "BFE" | "BFI" | "ISAD" => BitField,
        "ISET" | "ISETP" | "FSET" | "FSETP" | "PSET" | "PSETP" | "CSET" | "CSETP" | "ICMP" | "FCMP" | "PLOP3"
        | "FCHK" | "P2R" | "R2P" => Compare,
        "POPC" | "FLO" | "BREV" => BitCount,
        "F2F" | "F2I" | "I2F" | "FRND" if opcode.has(&["F64", "S64", "U64"]) => DoubleConvert,
        "F2F" | "F2I" | "I2F" | "I2I" | "FRND" | "F2IP" => Convert,
        "I2FP" => IntToFloat,
        "MOV" | "CS2R" | "R2UR" | "LEPC" | "QSPC" => Copy,
        "S2R" | "S2UR" | "B2R" => SpecialRegister,
        "SHFL" | "MATCH" | "MOVM" => Shuffle,
        "REDUX" => WarpReduce,
        "VOTE" | "VOTEU" => Vote,
        "HMMA" | "IMMA" | "DMMA" => MatrixMultiply { passes: tensor_passes(opcode)? },
        _ => return None,
    };
    let result_words = match cost {
        MatrixMultiply { .. } if opcode.name == "DMMA" || !opcode.has(&["F16", "884", "8816", "8832"]) => 4,
        MatrixMultiply { .. } | Double => 2,
        _ => 1 + u16::from(opcode.has(&["WIDE"])),
    };
    Some(Meaning { result_words, ..Meaning::computing(cost) })
}

/// A pass is one multiply-add of 16-bit values in each of 32 lanes.
fn tensor_passes(opcode: &Opcode) -> Option<u32> {
    let products = match *opcode.modifiers.first()? {
        "884" => 8 * 8 * 4,
        "1684" => 16 * 8 * 4,
        "1688" | "8816" => 16 * 8 * 8,
        "16816" | "8832" => 16 * 8 * 16,
        "16832" => 16 * 8 * 32,
        _ => return None,
    };
    let per_pass = match opcode.name {
        "IMMA" => 64,
        "DMMA" => 2,
        _ if opcode.has(&["TF32"]) => 16,
        _ => 32,
    };
    Some(products / per_pass)
}

fn control(opcode: &Opcode, immediate: Option<i128>) -> Option<Meaning> {
    let work = match opcode.name {
        "BAR" if !opcode.has(&["ARV"]) => return Some(Meaning::control(Work::Other, Behaviour::Synchronizes)),
        "MEMBAR" if !opcode.has(&["CTA"]) => {
            return Some(Meaning::control(Work::Fence { is_beyond_block: true }, Behaviour::Fences));
        }
        "BRA" | "BRX" | "BRXU" | "JMP" | "JMX" | "JMXU" | "EXIT" | "KILL" | "BRK" | "CONT" => Work::Branch,
        "CALL" | "CAL" | "JCAL" | "RET" => Work::Call,
        "LDGDEPBAR" => Work::AsyncCommit,
        "DEPBAR" => Work::AsyncWait(immediate.and_then(|groups| groups.try_into().ok()).unwrap_or(0)),
        "BAR" | "MEMBAR" | "NOP" | "BSSY" | "BSYNC" | "BREAK" | "BMOV" | "WARPSYNC" | "YIELD" | "SSY" | "SYNC"
        | "PBK" | "PCNT" | "PRET" | "ERRBAR" | "CGAERRBAR" | "CCTL" | "TEXDEPBAR" | "ENDCOLLECTIVE" => Work::Other,
        // The uniform datapath takes an issue slot and no pipe.
        "UMOV" | "ULDC" | "UIADD3" | "UIMAD" | "ULEA" | "ULOP" | "ULOP3" | "UPLOP3" | "USHF" | "USHL" | "USHR"
        | "USEL" | "UISETP" | "UPSETP" | "UPRMT" | "UPOPC" | "UFLO" | "UBREV" | "UBMSK" | "USGXT" | "UP2UR"
        | "UR2UP" => Work::Other,
        _ => return None,
    };
    Some(Meaning::control(work, Behaviour::Computes))
}

fn memory(opcode: &Opcode, width: u8) -> Option<Meaning> {
    if width == 0 {
        // Tracers give no address for constants, which are nearly always parameters.
        return (opcode.name == "LDC").then(|| Meaning::computing(CostClass::Copy));
    }
    let space = match opcode.name {
        "LD" | "ST" | "ATOM" => Space::Generic,
        "LDG" | "STG" | "ATOMG" | "RED" | "REDG" | "LDGSTS" => Space::Global,
        "LDS" | "STS" | "ATOMS" | "LDSM" | "STSM" => Space::Shared,
        "LDL" | "STL" => Space::Local,
        "LDC" => Space::Const,
        _ => return None,
    };
    let cache = match () {
        () if opcode.has(&["CG", "BYPASS", "NA"]) => CacheHint::L2Only,
        () if opcode.has(&["EF", "CS", "LU"]) => CacheHint::Streaming,
        () if opcode.has(&["CONSTANT", "CI"]) => CacheHint::ReadOnly,
        () => CacheHint::Default,
    };
    let work = match &opcode.name[..2] {
        _ if opcode.name == "LDGSTS" => Work::AsyncCopy(cache),
        "LD" => Work::Load { space, cache, acquires: Acquires::No },
        "ST" => Work::Store { space, cache },
        _ => Work::Atomic {
            space,
            cache,
            acquires: Acquires::No,
            is_aggregated: opcode.has(&["POPC"]),
            is_float: opcode.has(&["F32", "F64", "F16x2"]),
        },
    };
    let is_ordered = opcode.has(&["STRONG"]) && opcode.has(&["GPU", "SYS"]);
    let (lanes, width, result_words) = if opcode.name.ends_with("SM") {
        let matrices =
            [("4", 4), ("2", 2)].into_iter().find(|(name, _)| opcode.has(&[name])).map_or(1, |(_, count)| count);
        (u32::MAX >> (32 - 8 * matrices), MATRIX_ROW_BYTES, matrices)
    } else {
        // Some tracers get the width wrong, so one that the opcode names comes first.
        let width = opcode.modifiers.iter().find_map(|modifier| type_bytes(modifier)).unwrap_or(width);
        (u32::MAX, width, u16::from(width).div_ceil(4).min(8))
    };
    // A copy's line may hold either of its two addresses.
    let space = if opcode.name == "LDGSTS" { Space::Generic } else { space };
    Some(Meaning {
        work,
        cost: CostClass::Memory,
        behaviour: Behaviour::Accesses { space, lanes, width, is_ordered },
        result_words,
    })
}

/// The size of the type that a modifier names, such as `U8`, `128`, `F64` or `BF16x8`.
fn type_bytes(modifier: &str) -> Option<u8> {
    let (element, count) = modifier.split_once(['x', 'X']).unwrap_or((modifier, "1"));
    let bits = ["U", "S", "F", "BF"].iter().find_map(|kind| element.strip_prefix(kind)).unwrap_or(element);
    let bits = bits.parse::<u16>().ok().filter(|bits| *bits >= 8 && bits.is_power_of_two())?;
    (bits / 8).checked_mul(count.parse().ok()?)?.try_into().ok()
}
