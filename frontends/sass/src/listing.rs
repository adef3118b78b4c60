//! A cubin's text, divided into its sections.

use rustc_hash::FxHashMap;

use crate::CAPABILITIES;
use crate::data::Data;
use crate::error::Error;

const SECTION_START: &str = "\n//--------------------- ";
const ATTRIBUTE_START: &str = "//----- nvinfo : EIATTR_";
/// An attribute starts with its format, its number and its size.
const ATTRIBUTE_HEADER_BYTES: usize = 4;

/// Nothing in a section is read until it is asked for.
pub struct Listing<'a> {
    pub(crate) capability: u32,
    /// By name, and in the order of the text.
    sections: FxHashMap<&'a str, &'a str>,
    names: Vec<&'a str>,
}

impl<'a> Listing<'a> {
    pub fn new(text: &'a str) -> Result<Self, Error> {
        let mut parts = text.split(SECTION_START);
        let header = parts.next().unwrap_or_default();
        let after = ["sm_", "EF_CUDA_SM"].into_iter().find_map(|prefix| Some(header.split_once(prefix)?.1));
        let digits = after.and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next());
        let capability = digits.and_then(|digits| digits.parse().ok());
        let capability = capability.ok_or_else(|| Error::Malformed("it does not start with its target".into()))?;
        if !CAPABILITIES.contains(&capability) {
            return Err(Error::Capability(capability));
        }
        let named = |part: &'a str| Some((part.split_whitespace().next()?, part.split_once('\n')?.1));
        let sections: Vec<_> = parts.filter_map(named).collect();
        let names = sections.iter().map(|&(name, _)| name).collect();
        Ok(Listing { capability, names, sections: sections.into_iter().collect() })
    }

    /// 90 for sm_90.
    pub fn capability(&self) -> u32 {
        self.capability
    }

    /// That of the ptxas that made the cubin. It is empty for one that does not say, as those before CUDA 13 do not.
    pub fn assembler_version(&self) -> &'a str {
        let note = self.section(".note.nv.tkinfo").and_then(|note| note.split_once(", V"));
        note.and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()).unwrap_or_default()
    }

    pub(crate) fn section(&self, name: &str) -> Option<&'a str> {
        self.sections.get(name).copied()
    }

    /// An absent section is empty.
    pub(crate) fn data(&self, name: &str) -> Result<Data<'a>, Error> {
        Data::of_section(self.section(name).unwrap_or_default())
    }

    /// The name and the text of each function that has a section of its own, kernels included.
    pub(crate) fn functions(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.names.iter().filter_map(|name| Some((name.strip_prefix(".text.")?, self.sections[name])))
    }

    /// The contents of a function's own attributes of this name.
    pub(crate) fn attributes(&self, function: &str, name: &str) -> Result<Vec<Vec<u8>>, Error> {
        records(self.section(&format!(".nv.info.{function}")), name).map(contents).collect()
    }

    /// How many a kernel's block takes. Before CUDA 13 that is among the flags of its section.
    pub(crate) fn barriers(&self, kernel: &str) -> Result<Option<u8>, Error> {
        if let Some(record) = records(self.section(&format!(".nv.info.{kernel}")), "NUM_BARRIERS").next() {
            return Ok(Data::of_record(record)?.bytes.get(2).copied());
        }
        let flag = self.section(&format!(".text.{kernel}")).and_then(|text| text.split_once("SHF_BARRIERS="));
        Ok(flag.and_then(|(_, rest)| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()))
    }

    /// A number that the module's attributes give for a function.
    pub(crate) fn figure(&self, function: &str, name: &str) -> Result<Option<u32>, Error> {
        let subject = format!("index@({function})");
        let record = records(self.section(".nv.info"), name).find(|record| record.contains(&subject));
        Ok(record.map(contents).transpose()?.map(|bytes| number(&bytes, 4, 4)))
    }
}

/// The text without what is never read: the sections for debuggers, and the spaces that align its columns.
pub fn abridged(text: &str) -> String {
    let is_read = |section: &&str| !section.starts_with(".debug_") && !section.starts_with(".nv_debug_");
    let mut abridged = String::new();
    for (index, section) in text.split(SECTION_START).filter(is_read).enumerate() {
        abridged += if index > 0 { SECTION_START } else { "" };
        for line in section.lines().filter(|line| !line.trim().is_empty()) {
            abridged.extend(line.split(' ').filter(|word| !word.is_empty()).flat_map(|word| [word, " "]));
            abridged.pop();
            abridged.push('\n');
        }
    }
    abridged
}

pub(crate) fn is_kernel(section: &str) -> bool {
    section.lines().take_while(|line| !line.contains("/*")).any(|line| line.contains("STO_CUDA_ENTRY"))
}

/// So many bytes from this one on, lowest first. Those that are missing are 0.
pub fn number(bytes: &[u8], at: usize, count: usize) -> u32 {
    bytes.iter().skip(at).take(count).rev().fold(0, |high, &byte| high << 8 | u32::from(byte))
}

fn records<'a>(section: Option<&'a str>, name: &str) -> impl Iterator<Item = &'a str> {
    let records = section.unwrap_or_default().split(ATTRIBUTE_START).skip(1);
    records
        .filter_map(move |record| record.split_once('\n').filter(|(own, _)| own.trim() == name).map(|(_, rest)| rest))
}

fn contents(record: &str) -> Result<Vec<u8>, Error> {
    Ok(Data::of_record(record)?.bytes.get(ATTRIBUTE_HEADER_BYTES..).unwrap_or_default().to_vec())
}
