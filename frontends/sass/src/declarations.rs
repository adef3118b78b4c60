//! A PTX module that declares what a cubin has, for a cubin that came with no PTX.
//!
//! It has the cubin's variables with their initial values, and each function with its parameters. A function's body is a
//! comment for each of its instructions and a trap, so whatever shows a line of PTX shows the instruction there.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use gpusim_ir::{Module, SystemCall};

use crate::data::{Data, Variable, symbol_and_addend};
use crate::error::Error;
use crate::listing::{Listing, is_kernel, number};
use crate::operand::integer;
use crate::statement::Code;

/// The line of the comment for the first instruction of a function's section.
pub fn first_instruction_line(module: &Module, function: &str) -> u32 {
    module.functions.iter().find(|own| own.name == function).map_or(0, |own| own.line + 1)
}

impl Listing<'_> {
    pub fn declarations(&self) -> Result<String, Error> {
        let (mut bodies, mut files, mut named) = (String::new(), BTreeMap::new(), BTreeSet::new());
        let mut text = format!(".version 8.0\n.target sm_{}\n.address_size 64\n", self.capability);
        for (name, section) in self.functions() {
            let mut code = Code::default();
            code.append(section)?;
            let heading =
                if is_kernel(section) { self.kernel_heading(name)? } else { format!(".visible .func {name}()") };
            let _ = writeln!(bodies, "{heading} {{");
            let mut addressed = BTreeSet::new();
            for statement in &code.statements {
                let _ = writeln!(bodies, "    // {}", statement.text);
                for (file, _) in statement.lines.source.into_iter().chain(statement.lines.inlined_from) {
                    let next = files.len() + 1;
                    files.entry(file).or_insert(next);
                }
                let symbol = statement.text.split_once('(').map(|(_, rest)| symbol_and_addend(rest));
                named.extend(symbol.map(|(symbol, _)| symbol));
                let is_function = |&(symbol, addend): &(&str, &str)| {
                    let is_callable = self.section(&format!(".text.{symbol}")).is_some_and(|text| !is_kernel(text));
                    statement.text.contains("32@lo") && integer(addend).is_some() && is_callable
                };
                addressed.extend(symbol.filter(is_function).map(|(symbol, _)| symbol));
            }
            addressed
                .iter()
                .for_each(|function| _ = writeln!(bodies, "    {{ .reg .u64 %a; mov.u64 %a, {function}; }}"));
            bodies += "    trap;\n}\n";
        }
        let sections = [(".nv.constant3", "const"), (".nv.global", "global"), (".nv.global.init", "global")];
        let sections = sections.into_iter().map(|(name, space)| Ok((self.data(name)?, space)));
        let (sections, addresses) = (sections.collect::<Result<Vec<_>, Error>>()?, self.data(".nv.constant4")?);
        let in_data = sections.iter().map(|(data, _)| data).chain([&addresses]).flat_map(|data| &data.addresses);
        named.extend(in_data.map(|address| symbol_and_addend(address.expression).0));
        for name in named.into_iter().filter(|name| self.section(&format!(".text.{name}")).is_none()) {
            if let Some((_, [_, words])) = SystemCall::named(name) {
                let parameters =
                    if words > 0 { format!(".param .align 8 .b8 arguments[{}]", 4 * words) } else { String::new() };
                let _ = writeln!(text, ".extern .func {name}({parameters});");
            }
        }
        files.iter().for_each(|(file, number)| _ = writeln!(text, ".file {number} \"{file}\""));
        text += &bodies;
        // An initial value may point to a variable that comes later.
        let in_values = sections.iter().flat_map(|(data, _)| &data.addresses);
        let pointed_to = BTreeSet::from_iter(in_values.map(|address| symbol_and_addend(address.expression).0));
        for (data, space) in &sections {
            let variables =
                data.variables.iter().filter(|variable| variable.bytes > 0 && pointed_to.contains(variable.name));
            variables.for_each(|variable| _ = writeln!(text, ".extern {};", declaration(variable, data, space)));
        }
        sections.iter().for_each(|(data, space)| declare_variables(data, space, &mut text));
        Ok(text)
    }

    fn kernel_heading(&self, name: &str) -> Result<String, Error> {
        let declare = |(index, (offset, bytes)): (usize, (u32, u32))| match bytes {
            1 | 2 | 4 | 8 => format!(".param .b{} {name}_param_{index}", 8 * bytes),
            _ => format!(".param .align {} .b8 {name}_param_{index}[{bytes}]", 1 << offset.trailing_zeros().min(4)),
        };
        let parameters: Vec<_> = self.parameter_places(name)?.into_iter().enumerate().map(declare).collect();
        let mut heading = format!(".visible .entry {name}({})", parameters.join(", "));
        for (attribute, directive) in
            [("MAX_THREADS", ".maxntid"), ("REQNTID", ".reqntid"), ("CTA_PER_CLUSTER", ".reqnctapercluster")]
        {
            if let Some(bytes) = self.attributes(name, attribute)?.pop() {
                let [x, y, z] = [0, 4, 8].map(|at| number(&bytes, at, 4));
                let _ = write!(heading, " {directive} {x}, {y}, {z}");
            }
        }
        if let Some(bytes) = self.attributes(name, "MAX_CLUSTER_RANK")?.pop() {
            let _ = write!(heading, " .maxclusterrank {}", number(&bytes, 0, 4));
        }
        if !self.attributes(name, "EXPLICIT_CLUSTER")?.is_empty() {
            heading += " .explicitcluster";
        }
        if !self.attributes(name, "BLOCKS_ARE_CLUSTERS")?.is_empty() {
            heading += " .blocksareclusters";
        }
        Ok(heading)
    }
}

/// It is as aligned as its offset in the section is.
fn declaration(variable: &Variable, data: &Data, space: &str) -> String {
    let align = 1_u64 << (variable.offset | data.align.max(1)).trailing_zeros();
    format!(".{space} .align {align} .u8 {}[{}]", variable.name, variable.bytes)
}

fn declare_variables(data: &Data, space: &str, text: &mut String) {
    for variable in data.variables.iter().filter(|variable| variable.bytes > 0) {
        let range = variable.offset..variable.offset + variable.bytes;
        let _ = write!(text, ".visible {}", declaration(variable, data, space));
        let bytes = data.bytes.iter().skip(range.start as usize).take(variable.bytes as usize);
        let mut values: Vec<String> = bytes.map(u8::to_string).collect();
        for address in data.addresses.iter().filter(|address| range.contains(&address.offset)) {
            let (symbol, addend) = symbol_and_addend(address.expression);
            let addend = if integer(addend) == Some(0) { String::new() } else { format!("+{addend}") };
            for (byte, value) in
                values.iter_mut().skip((address.offset - range.start) as usize).take(address.bytes).enumerate()
            {
                *value = format!("{:#x}({symbol}{addend})", 0xff_u64 << (8 * byte));
            }
        }
        let given = values.iter().rposition(|value| value != "0").map_or(0, |last| last + 1);
        if given > 0 {
            let _ = write!(text, " = {{{}}}", values[..given].join(", "));
        }
        *text += ";\n";
    }
}
