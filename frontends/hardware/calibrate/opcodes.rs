//! Fitting the table of opcode forms.
//!
//! A chain in one warp gives a form's latency, and the same on a full SM its rate. Its pipe is told by which rival
//! slows it. A form gets a row only if that explains the card better than its operation's cost does.

use std::collections::BTreeMap;
use std::fmt;

use gpusim::{Backend, Config};

use super::benchmarks::{Benchmark, FormBenchmarks};
use super::search::{self, Scale};
use super::simulate;
use crate::error::Result;
use crate::say;

const PIPES: [&str; 6] = ["Integer", "Multiply", "Float", "Special", "Double", "LoadStore"];
/// A row must take this much off the mean misfit of its form's benchmarks.
const LEAST_GAIN: f64 = 0.03;
/// Those of an m16n8k16. That pipe is so wide that a search from 1 would find no slope.
const TENSOR_PASSES: f64 = 64.0;

#[derive(Clone, PartialEq, Debug)]
pub struct Row {
    form: &'static str,
    pipe: &'static str,
    passes: f64,
    latency_cycles: f64,
}

impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Row { form, pipe, passes, latency_cycles } = self;
        write!(f, "(form: {form:?}, pipe: {pipe}, passes: {passes}, latency_cycles: {latency_cycles})")
    }
}

pub struct Table {
    base: Config,
    rows: Vec<Row>,
    /// A line for each form: its row, or a comment that it needs none.
    pub lines: Vec<String>,
}

impl Table {
    pub fn new(config: &Config) -> Table {
        Table { base: config.clone().with_compiler(Backend::Ptxas), rows: Vec::new(), lines: Vec::new() }
    }

    /// `measured` has the card's cycles, by each benchmark's field. A form that is not there is left out.
    pub fn fit(&mut self, benchmarks: &FormBenchmarks, measured: &BTreeMap<String, f64>) -> Result<()> {
        let times = benchmarks.all().map(|benchmark| measured.get(&benchmark.field).copied());
        let Some(times @ [chain, rate, ..]) =
            times.collect::<Option<Vec<_>>>().and_then(|all| <[f64; 6]>::try_from(all).ok())
        else {
            return Ok(());
        };
        let misfit = |row: Option<&Row>| -> Result<f64> {
            let config = self.with(row)?;
            let error = |(benchmark, time): (_, f64)| Ok((simulate(&config, benchmark)? / time - 1.0).abs());
            Ok(benchmarks.all().zip(times).map(error).sum::<Result<f64>>()? / times.len() as f64)
        };
        let without = misfit(None)?;
        let mut best = (None, without - LEAST_GAIN);
        let pipes = if benchmarks.form.contains("MMA") { &["Tensor"][..] } else { &PIPES };
        for &pipe in pipes.iter().filter(|_| without > LEAST_GAIN) {
            // With the shortest latency, only the pipe limits a full SM.
            let row = Row { form: benchmarks.form, pipe, passes: 1.0, latency_cycles: 1.0 };
            let passes = if pipe == "Tensor" { TENSOR_PASSES } else { 1.0 };
            let row = self.adjust(&benchmarks.rate, rate, passes, |passes| Row { passes, ..row })?;
            let with_latency = |latency_cycles| Row { latency_cycles, ..row };
            let row = self.adjust(&benchmarks.chain, chain, chain.round().max(1.0), with_latency)?;
            let with = misfit(Some(&row))?;
            best = if with < best.1 { (Some(row), with) } else { best };
        }
        let off = 100.0 * if best.0.is_some() { best.1 } else { without };
        let finding = format!("a step takes {chain:.1} cycles in a chain and {rate:.2} on a full SM ({off:.0}% off)");
        self.lines.push(match &best.0 {
            Some(row) => format!("{row}, // measured: {finding}"),
            None => format!("// {} needs no row: {finding}", benchmarks.form),
        });
        best.0.iter().for_each(|row| say(&format!("opcodes: {row}")));
        self.rows.extend(best.0);
        Ok(())
    }

    /// The row whose benchmark takes closest to `cycles`.
    fn adjust(&self, benchmark: &Benchmark, cycles: f64, start: f64, row: impl Fn(f64) -> Row) -> Result<Row> {
        let trial = |value| self.with(Some(&row(value))).ok().map(|config| simulate(&config, benchmark)).transpose();
        Ok(row(search::closest(start, Scale::WholeCycles, cycles, trial)?.map_or(start, |(value, _)| value)))
    }

    fn with(&self, row: Option<&Row>) -> Result<Config> {
        let rows = Vec::from_iter(self.rows.iter().chain(row).map(Row::to_string));
        Ok(self.base.changed(&[format!("opcodes=[{}]", rows.join(", "))])?)
    }
}

#[test]
#[ignore = "it needs ptxas and nvdisasm"]
fn the_row_of_a_simulated_card_is_recovered() {
    let secret = Row { form: "PRMT", pipe: "Special", passes: 2.0, latency_cycles: 30.0 };
    let mut table = Table::new(&Config::load("sm_90").unwrap());
    let truth = table.with(Some(&secret)).unwrap();
    for benchmarks in super::benchmarks::of_forms().filter(|of| ["PRMT", "POPC"].contains(&of.form)) {
        let time = |benchmark: &Benchmark| (benchmark.field.clone(), simulate(&truth, benchmark).unwrap());
        table.fit(&benchmarks, &benchmarks.all().map(time).collect()).unwrap();
    }
    assert_eq!(table.rows, [secret]);
}
