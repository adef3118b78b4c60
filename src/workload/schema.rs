//! The fields of a launch file.

use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::texture::TextureFields;
use super::{AssumedSpace, Dimensions, MatchRule, Movable, Placement};

pub(super) const VERSION: u32 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "LaunchFile")]
pub(super) struct File {
    #[serde(rename = "version", deserialize_with = "known_version")]
    _version: (),
    pub ptx: Option<String>,
    pub ptxas: Option<String>,
    #[serde(default)]
    pub link: Vec<Linked>,
    #[serde(default)]
    pub buffers: Entries<String>,
    #[serde(default)]
    pub variables: Entries<String>,
    #[serde(default)]
    pub textures: Entries<TextureFields>,
    #[serde(default)]
    pub addresses: Entries<u64>,
    #[serde(default)]
    pub variable_addresses: Entries<u64>,
    pub function_address: Option<u64>,
    #[serde(default)]
    pub movable: Movable,
    pub heap: Option<String>,
    pub heap_bytes: Option<u64>,
    pub stack_bytes: Option<u32>,
    pub launches: Vec<Launch>,
    #[serde(default)]
    pub expect: Vec<Expected>,
    #[serde(default)]
    pub compare: Entries<MatchRule>,
}

/// A further module, which is linked to the first.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Linked {
    pub ptx: String,
    pub ptxas: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Launch {
    pub kernel: Option<String>,
    pub grid: Dimensions,
    pub block: Option<Dimensions>,
    pub cluster: Option<Dimensions>,
    #[serde(default)]
    pub shared: u64,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub cooperative: bool,
    pub max_registers: Option<u32>,
    pub carveout: Option<u32>,
    #[serde(default)]
    pub block_memory: u64,
    #[serde(default)]
    pub local: u64,
    #[serde(default)]
    pub place: Vec<Placement>,
    #[serde(default)]
    pub assume_space: Vec<AssumedSpace>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expected {
    pub buffer: String,
    pub equals: String,
    pub from: Option<u64>,
    #[serde(rename = "type")]
    pub element: Option<String>,
    #[serde(default)]
    pub tolerance: f64,
    #[serde(default)]
    pub absolute_tolerance: f64,
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(()),
        other => Err(D::Error::custom(format!("this gpusim reads launch files of version {VERSION}, not {other}"))),
    }
}

/// A map that keeps the file's order and refuses a name given twice.
pub(super) struct Entries<T>(pub Vec<(String, T)>);

impl<T> Default for Entries<T> {
    fn default() -> Self {
        Entries(Vec::new())
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Entries<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(EntriesVisitor(PhantomData))
    }
}

struct EntriesVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for EntriesVisitor<T> {
    type Value = Entries<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map from names, such as {\"x\": …}")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Entries<T>, A::Error> {
        let (mut entries, mut seen) = (Vec::new(), HashSet::new());
        while let Some(name) = map.next_key::<String>()? {
            if !seen.insert(name.clone()) {
                return Err(A::Error::custom(format!("`{name}` is given twice")));
            }
            entries.push((name, map.next_value()?));
        }
        Ok(Entries(entries))
    }
}

impl<'de> Deserialize<'de> for Dimensions {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DimensionsVisitor)
    }
}

struct DimensionsVisitor;

impl<'de> Visitor<'de> for DimensionsVisitor {
    type Value = Dimensions;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a size such as 256 or (16, 16)")
    }

    fn visit_u64<E: Error>(self, size: u64) -> Result<Dimensions, E> {
        Dimensions::new(&[size]).map_err(E::custom)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Dimensions, A::Error> {
        let sizes: Vec<u64> = std::iter::from_fn(|| sequence.next_element().transpose()).collect::<Result<_, _>>()?;
        Dimensions::new(&sizes).map_err(A::Error::custom)
    }
}
