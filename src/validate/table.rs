//! Tables of published bandwidths, each figure with the launch that repeats its experiment.

use std::path::{Path, PathBuf};

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::Ptx;
use crate::diagnostic::Code;
use crate::ron_file::read_ron;
use crate::workload::{Dimensions, LaunchSettings, Workload};

pub const TABLE_SUFFIX: &str = ".table.ron";
const VERSION: u32 = 1;

/// One experiment on one board.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename = "Table")]
pub struct PublishedTable {
    #[serde(rename = "version", deserialize_with = "known_version")]
    _version: (),
    pub source: String,
    /// As `Config::load_with` takes them.
    pub config: String,
    #[serde(default)]
    pub changes: Vec<String>,
    ptx: PathBuf,
    #[serde(deserialize_with = "at_least_one")]
    pub figures: Vec<Figure>,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    pub label: String,
    #[serde(deserialize_with = "positive")]
    pub gb_per_s: f64,
    /// What the source would count as the launch's useful traffic.
    pub bytes: u64,
    kernel: String,
    grid: Dimensions,
    block: Dimensions,
    args: Vec<String>,
}

impl PublishedTable {
    pub fn read(path: &Path) -> Result<Self, crate::Error> {
        let table = read_ron(path, Code::Recording)?;
        Ok(PublishedTable { folder: path.parent().unwrap_or(Path::new("")).into(), ..table })
    }

    pub fn workload(&self, figure: &Figure) -> Result<Workload, crate::Error> {
        let ptx = Ptx::read(self.folder.join(&self.ptx))?;
        let settings = LaunchSettings {
            kernel: Some(figure.kernel.clone()),
            grid: Some(figure.grid),
            block: Some(figure.block),
            args: figure.args.clone(),
            ..LaunchSettings::default()
        };
        settings.workload_in(&ptx, &self.folder)
    }
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<(), D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(()),
        other => Err(D::Error::custom(format!("this gpusim reads tables of version {VERSION}, not {other}"))),
    }
}

fn at_least_one<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Figure>, D::Error> {
    let figures = Vec::deserialize(deserializer)?;
    if figures.is_empty() { Err(D::Error::custom("the table has no figure")) } else { Ok(figures) }
}

fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    let value = f64::deserialize(deserializer)?;
    if value.is_normal() && value > 0.0 { Ok(value) } else { Err(D::Error::custom("a bandwidth must be above 0")) }
}

#[test]
fn every_published_table_names_a_built_in_board_and_launches_that_fit_their_kernels() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("traces/published");
    let paths = crate::recording::files_under(&folder, |path| path.to_string_lossy().ends_with(TABLE_SUFFIX)).unwrap();
    assert!(!paths.is_empty());
    for table in paths.iter().map(|path| PublishedTable::read(path).unwrap()) {
        let claim = crate::Config::load(&table.config).unwrap().checked_against();
        assert_eq!(claim, crate::report::CheckedAgainst::PublishedFigures, "{}", table.config);
        table.figures.iter().for_each(|figure| _ = table.workload(figure).unwrap());
    }
}
