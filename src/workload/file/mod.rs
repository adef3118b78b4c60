//! Launch files: from their RON text to a workload.

mod setup;

use std::path::{Path, PathBuf};

use super::argument::Reader;
use super::schema::{self, Entries};
use super::table;
use super::texture::TextureFields;
use super::{Array, Expectation, LaunchSettings, Location, MatchRule, PlannedTexture, Target, Value, Workload};
use crate::diagnostic::{Code, Diagnostic, Origin, Place, Setting};
use crate::ron_file::{MAX_RON_BYTES, parse_ron};
use crate::text::{decode_text, read_file};
use crate::{CompileOptions, Error, LaunchShape, Ptx, Signature};

/// Whether a file is a launch file, by its name: `.ron`.
pub fn is_launch_file(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ron"))
}

fn mistake(message: impl std::fmt::Display) -> Diagnostic {
    Code::LaunchFile.error(message)
}

/// Among the buffers, a struct or a tensor map can only mean one that holds it.
fn is_table(text: &str) -> bool {
    table::is_described_by(text) || text.starts_with("struct:") || text.starts_with("tensormap:")
}

pub(super) struct LaunchFile {
    path: PathBuf,
    text: String,
    fields: schema::File,
}

impl LaunchFile {
    pub fn read(path: &Path) -> Result<Self, Error> {
        LaunchFile::parse(path, &read_file(path, MAX_RON_BYTES)?)
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        Ok(LaunchFile {
            path: path.into(),
            fields: parse_ron(path, bytes, Code::LaunchFile)?,
            text: decode_text(bytes),
        })
    }

    /// The module that it names, or else `K.ptx` or `K.cu` beside `K.ron`.
    pub fn ptx_path(&self) -> Result<PathBuf, Error> {
        match (&self.fields.ptx, self.path.with_extension("ptx")) {
            (Some(named), _) => Ok(self.path.with_file_name("").join(named)),
            (None, beside) if beside.exists() => Ok(beside),
            (None, beside) if beside.with_extension("cu").exists() => Ok(beside.with_extension("cu")),
            (None, beside) if beside.with_extension("cuh").exists() => Ok(beside.with_extension("cuh")),
            (None, beside) => Err(Error::from(mistake(format!(
                "{} names no module, and there is no {}; add a field such as `ptx: \"kernel.ptx\"`",
                self.path.display(),
                beside.display()
            )))),
        }
    }

    pub fn kernel_names(self) -> Vec<String> {
        self.fields.launches.into_iter().filter_map(|launch| launch.kernel).collect()
    }

    /// Whether the file has a single launch, of this kernel or of one that it leaves to the settings.
    pub fn launches_only(&self, kernel: &Signature, ptx: &Ptx) -> bool {
        let is_kernel = |name| ptx.kernel(Some(name)).is_ok_and(|named| named.name == kernel.name);
        matches!(&self.fields.launches[..], [launch] if launch.kernel.as_deref().is_none_or(is_kernel))
    }

    pub fn workload(&self, ptx: &Ptx, settings: &LaunchSettings) -> Result<Workload, Error> {
        let ptx = &self.whole_module(ptx)?;
        let schema::File { buffers, variables, textures, launches, expect, .. } = &self.fields;
        let reshapes = settings.kernel.is_some() || settings.reshapes();
        if launches.is_empty() {
            return Err(self.error_at("launches", 0, mistake("there is nothing to launch")));
        } else if launches.len() > 1 && reshapes {
            const RESHAPING: [Setting; 5] =
                [Setting::Kernel, Setting::Grid, Setting::Block, Setting::Cluster, Setting::Shared];
            let given = settings.given().into_iter().filter(|given| RESHAPING.contains(&given.setting));
            let problem = Code::ConflictingSettings
                .error("the kernel and its sizes cannot change in a file with several launches");
            return Err(self.error_at("launches", 0, problem.hint_all(given, "leave out {}")));
        }

        let mut workload = Workload {
            launch_file: Some(self.path.clone()),
            is_reshaped: settings.reshapes(),
            ..Workload::new(ptx.clone())
        };
        let mut reader = Reader::new(&mut workload, ptx, self.path.parent().unwrap_or(Path::new("")));
        self.add_buffers(buffers, &mut reader)?;
        self.add_textures(textures, &mut reader)?;
        self.add_tables(buffers, &mut reader)?;
        self.add_variables(variables, &mut reader)?;
        self.add_setup(reader.workload)?;
        for index in 0..launches.len() {
            self.add_launch(index, settings, &mut reader)?;
        }
        for fields in expect {
            let expectation = self.expectation(fields, &mut reader)?;
            reader.workload.expectations.push(expectation);
        }
        self.add_match_rules(&mut reader)?;
        self.check_textures_are_used(&workload, ptx)?;
        Ok(workload)
    }

    fn add_buffers(&self, buffers: &Entries<String>, reader: &mut Reader) -> Result<(), Error> {
        for (name, text) in &buffers.0 {
            // A name becomes a file's name, and must not read as another kind of argument.
            let is_word = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
            if !is_word || name.chars().next().is_none_or(|first| first.is_ascii_digit()) {
                return Err(self.about(name)(mistake(
                    "a name is letters, digits and `_`, and does not start with a digit",
                )));
            }
            if !is_table(text) {
                let array = Array::parse(text, name, reader.folder).map_err(self.about(text))?;
                reader.workload.push_buffer(name, array, Location::Anywhere).map_err(self.about(name))?;
            }
        }
        Ok(())
    }

    /// They come after the buffers and textures that they may point to.
    fn add_tables(&self, buffers: &Entries<String>, reader: &mut Reader) -> Result<(), Error> {
        let mut tables = buffers.0.iter().filter(|(_, text)| is_table(text));
        tables.try_for_each(|(name, text)| reader.table(text, name).map(drop).map_err(self.about(text)))
    }

    fn add_textures(&self, textures: &Entries<TextureFields>, reader: &mut Reader) -> Result<(), Error> {
        for (name, fields) in &textures.0 {
            if reader.workload.ids.contains_key(name) {
                return Err(self.about(name)(mistake(format!("`{name}` is both a buffer and a texture"))));
            }
            let buffer = reader.workload.find(&fields.buffer).map_err(self.about(&fields.buffer))?;
            let texture = fields.over(name, buffer, &reader.workload.buffer(buffer).array).map_err(self.about(name))?;
            reader.workload.textures.push(texture);
        }
        Ok(())
    }

    fn add_match_rules(&self, reader: &mut Reader) -> Result<(), Error> {
        for (name, comparison) in &self.fields.compare.0 {
            let id = reader.workload.find(name).map_err(self.about(name))?;
            let is_float = reader.workload.buffer(id).array.number_type().is_float();
            if matches!(comparison, MatchRule::Within(share) if !is_float || !(0.0..1.0).contains(share)) {
                let problem = format!("`Within` takes a share from 0 to below 1, and `{name}` must hold floats");
                return Err(self.error_at("compare", 0, mistake(problem)));
            }
            reader.workload.match_rules.push((id, *comparison));
        }
        Ok(())
    }

    /// A texture that nothing uses most likely has a slip in its name.
    fn check_textures_are_used(&self, workload: &Workload, ptx: &Ptx) -> Result<(), Error> {
        let arguments = workload.launches.iter().flat_map(|launch| &launch.arguments);
        let values = arguments.chain(workload.assignments.iter().map(|(_, value)| value));
        let passed: Vec<Target> = values.flat_map(Value::targets).collect();
        let references = &ptx.ir().textures;
        for (index, PlannedTexture { name, handle, .. }) in workload.textures.iter().enumerate() {
            if handle.is_none() && !references.contains(name) && !passed.contains(&Target::Texture(index)) {
                let known = if references.is_empty() { "none".into() } else { references.join(", ") };
                let problem =
                    format!("`{name}` is not an argument, nor one of the module's texture references ({known})");
                return Err(self.about(name)(mistake(problem)));
            }
        }
        Ok(())
    }

    fn add_variables(&self, variables: &Entries<String>, reader: &mut Reader) -> Result<(), Error> {
        for (name, text) in &variables.0 {
            let id = reader.workload.variable(name).map_err(self.about(name))?;
            if Array::is_described_by(text) {
                let array = Array::parse(text, name, reader.folder).map_err(self.about(text))?;
                reader.workload.overwrite_variable(id, array).map_err(self.about(text))?;
            } else {
                let value = reader.value(text, name).map_err(self.about(text))?;
                reader.workload.check_variable_holds(id, value.len() as u64).map_err(self.about(text))?;
                reader.workload.assignments.push((id, value));
            }
        }
        Ok(())
    }

    fn add_launch(&self, index: usize, settings: &LaunchSettings, reader: &mut Reader) -> Result<(), Error> {
        let fields = &self.fields.launches[index];
        let here = |problem| self.error_at("grid", index, problem);
        let kernel = match (&settings.kernel, &fields.kernel) {
            (None, Some(name)) => {
                reader.ptx.kernel(Some(name)).map_err(|error| self.about(name)(error.diagnostic()))?
            }
            (name, _) => reader.ptx.kernel(name.as_deref())?,
        };
        let prefix = if self.fields.launches.len() > 1 { format!("launch{index}_") } else { String::new() };
        let (mut arguments, first_new) = (Vec::new(), reader.workload.buffers.len());
        for (position, text) in fields.args.iter().enumerate() {
            arguments.push(reader.argument(text, &format!("{prefix}arg{position}")).map_err(self.about(text))?);
        }
        reader.label(first_new, &prefix, &arguments, kernel);
        let shape = LaunchShape {
            dynamic_shared_bytes: fields.shared,
            dynamic_block_bytes: fields.block_memory,
            dynamic_local_bytes: fields.local,
            carveout_bytes: fields.carveout,
            cluster: fields.cluster.map(|cluster| cluster.0),
            ..LaunchShape::new(fields.grid.0, [1; 3])
        };
        let compile = CompileOptions {
            max_registers: fields.max_registers,
            placements: fields.place.clone(),
            assumed_spaces: fields.assume_space.clone(),
        };
        let launch = reader.workload.push_launch(0, kernel, shape, compile, &arguments).map_err(here)?;
        let block = settings.block.or(fields.block).map(|block| block.0).or(kernel.required_block);
        launch.shape.block = block.ok_or_else(|| here(mistake("this launch needs a `block`")))?;
        launch.is_cooperative = fields.cooperative;
        settings.apply_to(launch);
        Ok(())
    }

    fn expectation(&self, fields: &schema::Expected, reader: &mut Reader) -> Result<Expectation, Error> {
        let schema::Expected { buffer: name, equals, from, element, tolerance, absolute_tolerance } = fields;
        let buffer = reader.workload.find(name).map_err(self.about(name))?;
        let values = Array::parse(equals, name, reader.folder).map_err(self.about(equals))?;
        if ![tolerance, absolute_tolerance].iter().all(|tolerance| (0.0..f64::INFINITY).contains(*tolerance)) {
            return Err(self.about(equals)(mistake("a tolerance is 0 or more, and finite")));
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
        let held = &reader.workload.buffer(buffer).array;
        expectation.settle_type(stated, held).map_err(self.about(equals))?;
        let (start, room) = (expectation.from.saturating_mul(expectation.element.bytes() as u64), held.bytes());
        let end = start.saturating_add(expectation.values.bytes());
        if end > room || (from.is_none() && end < room) {
            let hint = if end < room { "; add `from: 0` to check only its start" } else { "" };
            return Err(self.about(equals)(mistake(format!(
                "these end at byte {end}, but `{name}` has {room} bytes{hint}"
            ))));
        } else if end == start {
            return Err(self.about(equals)(mistake(format!(
                "these are no elements, so they check nothing of `{name}`"
            ))));
        }
        Ok(expectation)
    }

    /// Makes errors that point at a string of the file.
    fn about(&self, string: &str) -> impl Fn(Diagnostic) -> Error {
        move |problem| self.error_at(&format!("\"{string}\""), 0, problem)
    }

    /// RON keeps no positions, so the place is found again: the occurrence of `word` after `skipped` others, outside
    /// line comments.
    fn error_at(&self, word: &str, skipped: usize, problem: Diagnostic) -> Error {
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
        Error::from(problem.at(match places.nth(skipped) {
            Some((number, line, start)) => {
                Place::in_line(Origin::file(&self.path), number, line[..start].chars().count() + 1, line)
            }
            None => Place::file(&self.path),
        }))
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
    fn exercise(text: &str) -> Result<(), Error> {
        let ptx = Ptx::parse("k.ptx", PTX)?;
        let workload =
            LaunchFile::parse("k.ron".as_ref(), text.as_bytes())?.workload(&ptx, &LaunchSettings::default())?;
        for (index, buffer) in workload.buffers.iter().enumerate().filter(|(_, buffer)| buffer.array.bytes() < 1 << 16)
        {
            let mut memory = vec![0; buffer.array.bytes() as usize];
            buffer.array.write_to(&mut memory, 1)?;
            for expectation in workload.expectations.iter().filter(|expectation| expectation.buffer.0 == index) {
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
