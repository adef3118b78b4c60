//! The lines of a trace, plain or compressed, and errors that name them.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};

use crate::failure::Failure;

const XZ_SIGNATURE: &[u8] = b"\xfd7zXZ";
/// `xz -9` needs 65 MB.
const MAX_XZ_MEMORY: u64 = 128 << 20;
const MAX_LINE_BYTES: u64 = 1 << 20;

pub struct Lines {
    path: PathBuf,
    reader: Box<dyn BufRead>,
    line: String,
    number: u64,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self, Failure> {
        let open = || -> io::Result<Box<dyn BufRead>> {
            let mut file = BufReader::new(File::open(path)?);
            if !file.fill_buf()?.starts_with(XZ_SIGNATURE) {
                return Ok(Box::new(file));
            }
            let decoder = Stream::new_stream_decoder(MAX_XZ_MEMORY, CONCATENATED)?;
            Ok(Box::new(BufReader::new(XzDecoder::new_stream(file, decoder))))
        };
        let reader = open().map_err(|error| Failure::cannot("read", path, error))?;
        Ok(Lines { path: path.into(), reader, line: String::new(), number: 0 })
    }

    /// Goes to the next line that is not blank, if there is one.
    pub fn advance(&mut self) -> Result<bool, Failure> {
        loop {
            self.line.clear();
            self.number += 1;
            match self.reader.by_ref().take(MAX_LINE_BYTES).read_line(&mut self.line) {
                Err(error) => return Err(self.error(format!("the file is cut short, damaged or no trace: {error}"))),
                Ok(0) => {
                    self.number -= 1;
                    return Ok(false);
                }
                Ok(bytes) if bytes as u64 == MAX_LINE_BYTES => return Err(self.error("the line is longer than 1 MB")),
                Ok(_) if self.text().is_empty() => {}
                Ok(_) => return Ok(true),
            }
        }
    }

    pub fn text(&self) -> &str {
        self.line.trim_start_matches('\u{feff}').trim_ascii()
    }

    pub fn error(&self, problem: impl Display) -> Failure {
        Failure::BadInput(format!("{}:{}: {problem}", self.path.display(), self.number))
    }

    /// The path, and what follows this line.
    pub fn into_rest(self) -> (PathBuf, Box<dyn BufRead>) {
        (self.path, self.reader)
    }
}
