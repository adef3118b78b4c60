//! The simulator's end of the connection to one process of the program. `forwarder/channel.c` is the other end.
//!
//! Everything is 64-bit words in the host's order, or bytes whose number is known. A call is its thread's number, its
//! flags, a counted list of words and its name. The simulator answers with orders of five words, which reach the
//! process's memory and run its functions, until the order to return. Orders that need no reply are sent with the next
//! that does, so most calls take one round trip.

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::os::unix::net::UnixStream;

use rustix::net::RecvFlags;

use super::error::{CudaError, Result, valid};

/// Nothing is ever mapped in the first page.
const LEAST_ADDRESS: u64 = 4096;
const BUFFER_BYTES: usize = 1 << 16;
/// No call has a longer name or more words.
const MOST_OF_A_CALL: u64 = 256;
/// Of a string or an image, either of which may be a whole module.
pub const MOST_BYTES: u64 = 1 << 31;
const POLLS: u32 = 64;

#[derive(Clone, Copy)]
enum Order {
    Return,
    Read,
    Write,
    ReadString,
    Keep,
    Print,
    Start,
    Call,
    Symbol,
    Map,
}

pub struct Request {
    pub thread: u64,
    pub flags: u64,
    pub words: Vec<u64>,
    pub name: String,
}

/// Equally spaced rows of the process's memory.
#[derive(Clone, Copy)]
pub struct Rows {
    pub address: u64,
    pub width: u64,
    pub count: u64,
    pub pitch: u64,
}

pub struct Channel {
    reader: BufReader<Polled>,
    writer: BufWriter<UnixStream>,
    /// The connection has failed in the middle of a call.
    is_broken: bool,
}

/// The next call mostly comes sooner than a sleeping thread can be woken, so this polls for a little first. That only
/// wastes time where the program needs this core, so polling pauses after each failure, for twice as many reads each time.
struct Polled {
    stream: UnixStream,
    pause: u8,
    pause_left: u8,
}

impl Read for Polled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut poll = |_| rustix::net::recv(&self.stream, &mut *buffer, RecvFlags::DONTWAIT).ok();
        if self.pause_left > 0 {
            self.pause_left -= 1;
        } else if let Some((bytes, _)) = (0..POLLS).find_map(&mut poll) {
            self.pause = 0;
            return Ok(bytes);
        } else {
            self.pause = self.pause << 1 | 1;
            self.pause_left = self.pause;
        }
        self.stream.read(buffer)
    }
}

impl Channel {
    pub fn new(stream: UnixStream) -> io::Result<Self> {
        let reader =
            BufReader::with_capacity(BUFFER_BYTES, Polled { stream: stream.try_clone()?, pause: 0, pause_left: 0 });
        Ok(Channel { reader, writer: BufWriter::with_capacity(BUFFER_BYTES, stream), is_broken: false })
    }

    /// Fails once the process has gone.
    pub fn next_request(&mut self) -> Result<Request> {
        let (thread, flags, count) = (self.word()?, self.word()?, self.word()?);
        valid(count <= MOST_OF_A_CALL)?;
        let words = (0..count).map(|_| self.word()).collect::<Result<_>>()?;
        Ok(Request { thread, flags, words, name: String::from_utf8_lossy(&self.counted(MOST_OF_A_CALL)?).into() })
    }

    /// With no result, the process makes the call again once a host function has ended.
    pub fn reply(&mut self, result: Option<u64>, has_used_device: bool) -> Result {
        self.order(Order::Return, [result.unwrap_or(0), has_used_device.into(), result.is_none().into(), 0])
    }

    pub fn read(&mut self, address: u64, bytes: u64) -> Result<Vec<u8>> {
        Ok(self.gather(&[(address, bytes)])?.remove(0))
    }

    /// Reads several ranges, each an address and a size, in one round trip.
    pub fn gather(&mut self, ranges: &[(u64, u64)]) -> Result<Vec<Vec<u8>>> {
        valid(ranges.iter().all(|&(address, bytes)| bytes == 0 || (address >= LEAST_ADDRESS && bytes <= MOST_BYTES)))?;
        ranges.iter().try_for_each(|&(address, bytes)| self.order(Order::Read, [address, bytes, 1, 0]))?;
        let receive = |&(_, bytes): &(u64, u64)| {
            let mut contents = vec![0; bytes as usize];
            self.receive(&mut contents).map(|()| contents)
        };
        ranges.iter().map(receive).collect()
    }

    /// Reads rows into memory where they are `pitch` apart.
    pub fn read_rows(&mut self, rows: Rows, into: &mut [u8], pitch: u64) -> Result {
        valid(rows.address >= LEAST_ADDRESS)?;
        self.order(Order::Read, [rows.address, rows.width, rows.count, rows.pitch])?;
        (0..rows.count).try_for_each(|row| self.receive(&mut into[(row * pitch) as usize..][..rows.width as usize]))
    }

    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result {
        self.write_rows(Rows { address, width: bytes.len() as u64, count: 1, pitch: 0 }, bytes, 0)
    }

    /// Writes rows from memory where they are `pitch` apart.
    pub fn write_rows(&mut self, rows: Rows, from: &[u8], pitch: u64) -> Result {
        valid(rows.address >= LEAST_ADDRESS)?;
        self.order(Order::Write, [rows.address, rows.width, rows.count, rows.pitch])?;
        (0..rows.count).try_for_each(|row| self.send(&from[(row * pitch) as usize..][..rows.width as usize]))
    }

    /// Without its NUL.
    pub fn read_string(&mut self, address: u64) -> Result<Vec<u8>> {
        valid(address >= LEAST_ADDRESS)?;
        self.order(Order::ReadString, [address, 0, 0, 0])?;
        self.counted(MOST_BYTES)
    }

    /// Gives the process a copy, with a NUL after it, that lasts as long as the process does. Returns its address.
    pub fn keep(&mut self, bytes: &[u8]) -> Result<u64> {
        self.order_with(Order::Keep, bytes)?;
        self.word()
    }

    /// Writes through the process's own `stdout`, after what that holds already.
    pub fn print(&mut self, text: &str) -> Result {
        self.order_with(Order::Print, text.as_bytes())
    }

    /// Starts a function on a thread of its own, which makes the call `hostFunctionEnded` with the stream at its end.
    pub fn start(&mut self, function: u64, [a, b, c]: [u64; 3], stream: u64) -> Result {
        self.order(Order::Start, [function, a, b, c])?;
        self.send(&stream.to_ne_bytes())
    }

    /// Calls a function on the calling thread.
    pub fn call(&mut self, function: u64, argument: u64) -> Result<u64> {
        self.order(Order::Call, [function, argument, 0, 0])?;
        self.word()
    }

    /// The address of one of the stand-in driver's functions.
    pub fn symbol(&mut self, name: &str) -> Result<u64> {
        self.order_with(Order::Symbol, name.as_bytes())?;
        self.word()
    }

    /// Has the process map new shared memory, and returns its descriptor there.
    pub fn map(&mut self, address: u64, bytes: u64) -> Result<u32> {
        self.order(Order::Map, [address, bytes, 0, 0])?;
        u32::try_from(self.word()?).map_err(|_| CudaError::MemoryAllocation)
    }

    fn order(&mut self, order: Order, words: [u64; 4]) -> Result {
        [order as u64].into_iter().chain(words).try_for_each(|word| self.send(&word.to_ne_bytes()))
    }

    fn order_with(&mut self, order: Order, bytes: &[u8]) -> Result {
        self.order(order, [bytes.len() as u64, 0, 0, 0])?;
        self.send(bytes)
    }

    fn word(&mut self) -> Result<u64> {
        let mut word = [0; 8];
        self.receive(&mut word).map(|()| u64::from_ne_bytes(word))
    }

    fn counted(&mut self, most: u64) -> Result<Vec<u8>> {
        let length = self.word()?;
        self.is_broken |= length > most;
        let mut bytes = vec![0; length.min(most) as usize];
        self.receive(&mut bytes).map(|()| bytes)
    }

    fn send(&mut self, bytes: &[u8]) -> Result {
        self.attempt(|channel| channel.writer.write_all(bytes))
    }

    fn receive(&mut self, bytes: &mut [u8]) -> Result {
        self.attempt(|channel| channel.writer.flush().and_then(|()| channel.reader.read_exact(bytes)))
    }

    fn attempt(&mut self, transfer: impl FnOnce(&mut Self) -> io::Result<()>) -> Result {
        self.is_broken = self.is_broken || transfer(self).is_err();
        if self.is_broken { Err(CudaError::CudartUnloading) } else { Ok(()) }
    }
}
