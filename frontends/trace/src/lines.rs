//! The lines of a trace, plain or compressed, in UTF-8 or UTF-16 and with any line ends, and errors that name them.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytes;
use liblzma::bufread::XzDecoder;
use liblzma::stream::{CONCATENATED, Stream};

use gpusim_ir::diagnostic::{Code, Diagnostic, Place};

const XZ_SIGNATURE: &[u8] = b"\xfd7zXZ";
/// `xz -9` needs 65 MB.
const MAX_XZ_MEMORY: u64 = 128 << 20;
const MAX_LINE_BYTES: usize = 1 << 20;

pub struct Lines {
    path: PathBuf,
    reader: Box<dyn BufRead>,
    line: String,
    number: u64,
}

impl Lines {
    pub fn open(path: &Path) -> Result<Self, Diagnostic> {
        let open = || -> io::Result<Box<dyn Read>> {
            let mut file = BufReader::new(File::open(path)?);
            if !file.fill_buf()?.starts_with(XZ_SIGNATURE) {
                return Ok(Box::new(file));
            }
            let decoder = Stream::new_stream_decoder(MAX_XZ_MEMORY, CONCATENATED)?;
            Ok(Box::new(XzDecoder::new_stream(file, decoder)))
        };
        let bytes =
            open().map_err(|error| Code::Unreadable.error(format!("cannot read {}: {error}", path.display())))?;
        // With no byte-order mark the bytes pass unchanged, as the binary parts of gpusim's own traces must.
        let reader = Box::new(BufReader::new(DecodeReaderBytes::new(bytes)));
        Ok(Lines { path: path.into(), reader, line: String::new(), number: 0 })
    }

    /// Goes to the next line that is not blank, if there is one.
    pub fn advance(&mut self) -> Result<bool, Diagnostic> {
        loop {
            self.number += 1;
            match self.read_line() {
                Err(error) => return Err(self.error(format!("the file is cut short, damaged or no trace: {error}"))),
                Ok(0) => {
                    self.number -= 1;
                    return Ok(false);
                }
                Ok(MAX_LINE_BYTES..) => return Err(self.error("the line is longer than 1 MB")),
                Ok(_) if self.text().is_empty() => {}
                Ok(_) => return Ok(true),
            }
        }
    }

    /// Reads through the next LF, CR or CR LF, or until the line is too long. Returns its length.
    fn read_line(&mut self) -> io::Result<usize> {
        let mut line = std::mem::take(&mut self.line).into_bytes();
        line.clear();
        while let buffered @ [_, ..] = self.reader.fill_buf()? {
            let end = memchr::memchr2(b'\n', b'\r', buffered);
            let taken = end.map_or(buffered.len(), |end| end + 1);
            line.extend_from_slice(&buffered[..taken]);
            self.reader.consume(taken);
            if line.len() >= MAX_LINE_BYTES {
                return Ok(line.len());
            } else if end.is_some() {
                break;
            }
        }
        if line.ends_with(b"\r") && self.reader.fill_buf()?.starts_with(b"\n") {
            self.reader.consume(1);
        }
        self.line = String::from_utf8(line).map_err(io::Error::other)?;
        Ok(self.line.len())
    }

    pub fn text(&self) -> &str {
        self.line.trim_start_matches('\u{feff}').trim_ascii()
    }

    pub fn error(&self, problem: impl Display) -> Diagnostic {
        Code::Trace.error(problem).at(self.place())
    }

    pub fn place(&self) -> Place {
        Place::file_line(&self.path, self.number)
    }

    /// The path, and what follows this line.
    pub fn into_rest(self) -> (PathBuf, Box<dyn BufRead>) {
        (self.path, self.reader)
    }
}
