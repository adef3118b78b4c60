//! Launch files: from their RON text to a plan.

use std::path::{Path, PathBuf};

use super::argument::Reader;
use super::schema::{self, Entries};
use super::table;
use super::texture::TextureFields;
use super::{
    Array, Comparison, Expectation, LaunchFlags, Plan, PlanError, PlannedLaunch, PlannedTexture, Target, Value,
};
use crate::source::{MAX_RON_BYTES, SourceError, decode_text, parse_ron};
use crate::{Ptx, Signature};

/// Reads another kind of RON file, with a launch file's limits and errors.
pub fn read_ron<T: serde::de::DeserializeOwned>(path: &Path) -> Result<T, PlanError> {
    Ok(parse_ron(path, &crate::ptx::read_file(path, MAX_RON_BYTES)?)?)
}

/// Among the buffers, a struct can only mean one that holds it.
fn is_table(text: &str) -> bool {
    table::is_described_by(text) || text.starts_with("struct:")
}

pub(super) struct LaunchFile {
    path: PathBuf,
    text: String,
    fields: schema::File,
}

impl LaunchFile {
    pub fn read(path: &Path) -> Result<Self, PlanError> {
        LaunchFile::parse(path, &crate::ptx::read_file(path, MAX_RON_BYTES)?)
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, PlanError> {
        Ok(LaunchFile { path: path.into(), fields: parse_ron(path, bytes)?, text: decode_text(bytes) })
    }

    /// The module that it names, or else `K.ptx` or `K.cu` beside `K.ron`.
    pub fn ptx_path(&self) -> Result<PathBuf, PlanError> {
        match (&self.fields.ptx, self.path.with_extension("ptx")) {
            (Some(named), _) => Ok(self.path.with_file_name("").join(named)),
            (None, beside) if beside.exists() => Ok(beside),
            (None, beside) if beside.with_extension("cu").exists() => Ok(beside.with_extension("cu")),
            (None, beside) if beside.with_extension("cuh").exists() => Ok(beside.with_extension("cuh")),
            (None, beside) => Err(PlanError::Invalid(format!(
                "{} names no module, and there is no {}; add a field such as `ptx: \"kernel.ptx\"`",
                self.path.display(),
                beside.display()
            ))),
        }
    }

    /// Whether the file has a single launch, of this kernel or of one that it leaves to the flags.
    pub fn launches_only(&self, kernel: &Signature, ptx: &Ptx) -> bool {
        let is_kernel = |name| ptx.kernel(Some(name)).is_ok_and(|named| named.name == kernel.name);
        matches!(&self.fields.launches[..], [launch] if launch.kernel.as_deref().is_none_or(is_kernel))
    }

    pub fn plan(&self, ptx: &Ptx, flags: &LaunchFlags) -> Result<Plan, PlanError> {
        let schema::File { buffers, variables, textures, launches, expect, .. } = &self.fields;
        let reshapes = flags.kernel.is_some() || flags.reshapes();
        if launches.is_empty() {
            return Err(self.error_at("launches", 0, "there is nothing to launch"));
        } else if launches.len() > 1 && reshapes {
            let message = "--kernel, --grid, --block and --shared cannot change a file with several launches";
            return Err(self.error_at("launches", 0, message));
        }

        let mut plan = Plan { launch_file: Some(self.path.clone()), ..Plan::default() };
        let mut reader = Reader::new(&mut plan, ptx, self.path.parent().unwrap_or(Path::new("")));
        self.add_buffers(buffers, &mut reader)?;
        self.add_textures(textures, &mut reader)?;
        self.add_tables(buffers, &mut reader)?;
        self.add_variables(variables, &mut reader)?;
        for index in 0..launches.len() {
            let launch = self.launch(index, flags, &mut reader)?;
            reader.plan.launches.push(launch);
        }
        for fields in expect {
            let expectation = self.expectation(fields, &mut reader)?;
            reader.plan.expectations.push(expectation);
        }
        self.add_comparisons(&mut reader)?;
        self.check_textures_are_used(&plan, ptx)?;
        Ok(plan)
    }

    fn add_buffers(&self, buffers: &Entries<String>, reader: &mut Reader) -> Result<(), PlanError> {
        for (name, text) in &buffers.0 {
            // A name becomes a file's name, and must not read as another kind of argument.
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word || name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
                return Err(self.about(name)(
                    "a name is letters, digits and `_`, and does not start with a digit".into(),
                ));
            }
            if !is_table(text) {
                let array = Array::parse(text, name, reader.folder).map_err(self.about(text))?;
                reader.plan.add_buffer(name, array).map_err(self.about(name))?;
            }
        }
        Ok(())
    }

    /// They come after the buffers and textures that they may point to.
    fn add_tables(&self, buffers: &Entries<String>, reader: &mut Reader) -> Result<(), PlanError> {
        let mut tables = buffers.0.iter().filter(|(_, text)| is_table(text));
        tables.try_for_each(|(name, text)| reader.table(text, name).map(drop).map_err(self.about(text)))
    }

    fn add_textures(&self, textures: &Entries<TextureFields>, reader: &mut Reader) -> Result<(), PlanError> {
        for (name, fields) in &textures.0 {
            if reader.plan.ids.contains_key(name) {
                return Err(self.about(name)(format!("`{name}` is both a buffer and a texture")));
            }
            let buffer = reader.plan.find(&fields.buffer, reader.ptx).map_err(self.about(&fields.buffer))?;
            let texture = fields.over(&reader.plan.buffer(buffer).array).map_err(self.about(name))?;
            reader.plan.textures.push(PlannedTexture { name: name.clone(), buffer, texture });
        }
        Ok(())
    }

    fn add_comparisons(&self, reader: &mut Reader) -> Result<(), PlanError> {
        for (name, comparison) in &self.fields.compare.0 {
            let id = reader.plan.find(name, reader.ptx).map_err(self.about(name))?;
            let is_float = reader.plan.buffer(id).array.number_type().is_float();
            if matches!(comparison, Comparison::Within(share) if !is_float || !(0.0..1.0).contains(share)) {
                let problem = format!("`Within` takes a share from 0 to below 1, and `{name}` must hold floats");
                return Err(self.error_at("compare", 0, &problem));
            }
            reader.plan.comparisons.push((id, *comparison));
        }
        Ok(())
    }

    /// A texture that nothing uses most likely has a slip in its name.
    fn check_textures_are_used(&self, plan: &Plan, ptx: &Ptx) -> Result<(), PlanError> {
        let arguments = plan.launches.iter().flat_map(|launch| &launch.arguments);
        let values = arguments.chain(plan.assignments.iter().map(|(_, value)| value));
        let passed: Vec<Target> = values.flat_map(Value::targets).collect();
        let references = &ptx.ir().textures;
        for (index, PlannedTexture { name, .. }) in plan.textures.iter().enumerate() {
            if !references.contains(name) && !passed.contains(&Target::Texture(index)) {
                let known = if references.is_empty() { "none".into() } else { references.join(", ") };
                let problem =
                    format!("`{name}` is not an argument, nor one of the module's texture references ({known})");
                return Err(self.about(name)(problem));
            }
        }
        Ok(())
    }

    fn add_variables(&self, variables: &Entries<String>, reader: &mut Reader) -> Result<(), PlanError> {
        for (name, text) in &variables.0 {
            let id = reader.plan.variable(name, reader.ptx).map_err(self.about(name))?;
            let room = reader.plan.buffer(id).array.bytes();
            let bytes = if Array::is_described_by(text) {
                let array = Array::parse(text, name, reader.folder).map_err(self.about(text))?.overwriting();
                reader.plan.buffers[id.0].array = array;
                reader.plan.buffer(id).array.bytes()
            } else {
                let value = reader.value(text, name).map_err(self.about(text))?;
                let bytes = value.len() as u64;
                reader.plan.assignments.push((id, value));
                bytes
            };
            if bytes > room {
                return Err(self.about(text)(format!("these are {bytes} bytes, but `{name}` has {room}")));
            }
        }
        Ok(())
    }

    fn launch(&self, index: usize, flags: &LaunchFlags, reader: &mut Reader) -> Result<PlannedLaunch, PlanError> {
        let fields = &self.fields.launches[index];
        let here = |message: String| self.error_at("grid", index, &message);
        let kernel = match (&flags.kernel, &fields.kernel) {
            (None, Some(name)) => reader.ptx.kernel(Some(name)).map_err(|error| self.about(name)(error.to_string()))?,
            (name, _) => reader.ptx.kernel(name.as_deref())?,
        };
        let prefix = if self.fields.launches.len() > 1 { format!("launch{index}_") } else { String::new() };
        let (mut arguments, first_new) = (Vec::new(), reader.plan.buffers.len());
        for (position, text) in fields.args.iter().enumerate() {
            arguments.push(reader.argument(text, &format!("{prefix}arg{position}")).map_err(self.about(text))?);
        }
        let values = reader.fit(&arguments, kernel).map_err(|error| here(error.to_string()))?;
        reader.label(first_new, &prefix, &arguments, kernel);
        let block = flags.block.or(fields.block).map(|block| block.0).or(kernel.required_block);
        Ok(PlannedLaunch {
            kernel: kernel.clone(),
            grid: flags.grid.unwrap_or(fields.grid).0,
            block: block.ok_or_else(|| here("this launch needs a `block`".into()))?,
            dynamic_shared_bytes: flags.shared.unwrap_or(fields.shared),
            dynamic_block_bytes: flags.block_memory.unwrap_or(fields.block_memory),
            dynamic_local_bytes: flags.local.unwrap_or(fields.local),
            max_registers: flags.max_registers.or(fields.max_registers),
            places: [&fields.place[..], &flags.place].concat(),
            assumed_spaces: [&fields.assume_space[..], &flags.assume_space].concat(),
            carveout_bytes: flags.carveout.or(fields.carveout),
            arguments: values,
            argument_buffers: arguments.iter().map(|values| Value::first_buffer(values)).collect(),
        })
    }

    fn expectation(&self, fields: &schema::Expected, reader: &mut Reader) -> Result<Expectation, PlanError> {
        let schema::Expected { buffer: name, equals, from, element, tolerance, absolute_tolerance } = fields;
        let buffer = reader.plan.find(name, reader.ptx).map_err(self.about(name))?;
        let values = Array::parse(equals, name, reader.folder).map_err(self.about(equals))?;
        if ![tolerance, absolute_tolerance].iter().all(|tolerance| (0.0..f64::INFINITY).contains(*tolerance)) {
            return Err(self.about(equals)("a tolerance is 0 or more, and finite".into()));
        }
        let stated = element.as_ref().map(|text| text.parse().map_err(self.about(text))).transpose()?;
        let mut expectation = Expectation {
            buffer,
            from: from.unwrap_or(0),
            element: values.element,
            may_be_floats: false,
            values,
            relative_tolerance: *tolerance,
            absolute_tolerance: *absolute_tolerance,
        };
        let held = &reader.plan.buffer(buffer).array;
        expectation.settle_type(stated, held).map_err(self.about(equals))?;
        let (start, room) = (expectation.from.saturating_mul(expectation.element.bytes() as u64), held.bytes());
        let end = start.saturating_add(expectation.values.bytes());
        if end > room || (from.is_none() && end < room) {
            let hint = if end < room { "; add `from: 0` to check only its start" } else { "" };
            return Err(self.about(equals)(format!("these end at byte {end}, but `{name}` has {room} bytes{hint}")));
        } else if end == start {
            return Err(self.about(equals)(format!("these are no elements, so they check nothing of `{name}`")));
        }
        Ok(expectation)
    }

    /// Makes errors that point at a string of the file.
    fn about(&self, string: &str) -> impl Fn(String) -> PlanError {
        move |message| self.error_at(&format!("\"{string}\""), 0, &message)
    }

    /// RON keeps no positions, so the place is found again: the occurrence of `word` after `skipped` others, outside
    /// line comments.
    fn error_at(&self, word: &str, skipped: usize, message: &str) -> PlanError {
        let is_name = |c: char| c.is_alphanumeric() || c == '_' || c == '"';
        let lines = (1..).zip(self.text.lines());
        let mut places = lines.flat_map(|(number, line)| {
            let code = line.split_once("//").map_or(line, |(code, _)| code);
            let starts = code.match_indices(word).map(|(start, _)| start);
            starts
                .filter(move |&start| {
                    !code[..start].ends_with(is_name) && !code[start + word.len()..].starts_with(is_name)
                })
                .map(move |start| (number, line, start))
        });
        let path = self.path.display().to_string();
        match places.nth(skipped) {
            Some((number, line, start)) => {
                SourceError::new(&path, number, line[..start].chars().count() + 1, line, message).into()
            }
            None => PlanError::Invalid(format!("{path}: {word}: {message}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};
    use proptest::test_runner::RngSeed;

    use super::*;

    const PTX: &str = ".version 8.0\n.target sm_90\n.address_size 64\n.const .u32 table[4];\n\
                       .entry k(.param .align 8 .b8 view[16], .param .u64 image) { ret; }";
    const FILE: &str = r#"(version: 1, buffers: {"x": "random:u8:4x4:0:9:1", "y": "ramp:i64:4:1:2", "z": "table:(pointers:2:x),y+8"},
        variables: {"table": "values:u32:1:2"}, textures: {"t": (buffer: "x", width: 4, height: 4, channels: 1)},
        launches: [(grid: (1, 2), block: 1, args: ["struct:i8:1,y+8", "t"])],
        expect: [(buffer: "y", from: 1, equals: "fill:f16:2:0.5", tolerance: 0.1)])"#;

    /// Reads the file and, where they are small, fills its buffers and compares them.
    fn exercise(text: &str) -> Result<(), PlanError> {
        let ptx = Ptx::parse("k.ptx", PTX)?;
        let plan = LaunchFile::parse("k.ron".as_ref(), text.as_bytes())?.plan(&ptx, &LaunchFlags::default())?;
        for (index, buffer) in plan.buffers.iter().enumerate().filter(|(_, buffer)| buffer.array.bytes() < 1 << 16) {
            let mut memory = vec![0; buffer.array.bytes() as usize];
            buffer.array.write_to(&mut memory)?;
            for expectation in plan.expectations.iter().filter(|expectation| expectation.buffer.0 == index) {
                expectation.difference(&buffer.name, &memory)?;
            }
        }
        Ok(())
    }

    #[test]
    fn the_file_that_is_damaged_below_is_valid() {
        exercise(FILE).unwrap();
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(5000) })]

        #[test]
        fn a_damaged_file_runs_or_is_refused_by_its_name(
            place: Index,
            removed in 0..3usize,
            inserted in select(&["", "0", "-1", "4294967295", "18446744073709551615", "G", "x0", "nan", ":", ",", "é", "+"][..]),
        ) {
            let start = place.index(FILE.len() - removed);
            if let Err(error) = exercise(&[&FILE[..start], inserted, &FILE[start + removed..]].concat()) {
                prop_assert!(error.to_string().starts_with("k.ron:"), "{error}");
            }
        }
    }
}
