//! Device queries, answered from the config. Attributes have the same numbers in the runtime and the driver.

use crate::cuda::calls::Library;
use crate::cuda::error::{CudaError, Result};
use crate::cuda::fields::Fields;
use crate::cuda::process::Process;

const LAST_ATTRIBUTE: i32 = 147;
const UUID: &[u8; 16] = b"gpusim\0\0\0\0\0\0\0\0\0\0";
pub const TEXTURE_ALIGNMENT: u64 = 512;
pub const PITCH_ALIGNMENT: u64 = 32;

/// The sizes of textures and surfaces, from the Programming Guide's table for compute capability 6.0 and later.
const TEXTURE_LIMITS: [(&[i32], u64); 8] = [
    (&[21, 22, 56, 70], 131_072),
    (&[23, 57], 65_536),
    (&[27, 28, 42, 45, 46, 49, 52, 53, 55, 61, 63, 64, 66, 67, 73, 74, 77], 32_768),
    (&[24, 25, 26, 58, 59, 60], 16_384),
    (&[47, 48], 8192),
    (&[29, 43, 62, 65], 2048),
    (&[54, 68], 2046),
    (&[69], 1 << 28),
];

/// The attributes that fill `cudaDeviceProp` from `sharedMemPerBlock` on, in order. One of 1000 or more is the attribute
/// 1000 below it, as a `size_t`.
const PROPERTIES: &[i32] = &[
    1008, 12, 10, 1011, 1, 2, 3, 4, 5, 6, 7, 13, 1009, 75, 76, 1014, 1051, 15, 16, 17, 18, 19, 20, 21, 77, 69, 22, 23,
    73, 74, 70, 71, 72, 45, 46, 24, 25, 26, 47, 48, 49, 52, 42, 43, 27, 28, 29, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62,
    63, 64, 65, 66, 67, 68, 1030, 31, 32, 33, 34, 50, 35, 40, 41, 36, 37, 38, 108, 39, 78, 79, 80, 1081, 82, 83, 84,
    85, 86, 87, 88, 89, 90, 91, 95, 96, 1097, 100, 101, 106, 109, 1111, 99, 112, 113, 114, 115, 116, 117, 118, 119,
    121, 125, 120, 129,
];
const REMOVED_IN_13: [i32; 8] = [13, 15, 17, 20, 69, 36, 87, 96];

impl Process {
    pub fn device_name(&self) -> String {
        format!("{} (gpusim)", self.shared.config.board())
    }

    /// A feature that is not served reads as absent, so that programs which ask first do without it.
    pub fn attribute(&self, attribute: i32) -> Result<u64> {
        let (chip, capability) = (&self.chip, self.shared.config.compute_capability());
        let small = match attribute {
            1 => chip.threads_per_block,
            2..=4 => chip.block_size[attribute as usize - 2],
            5..=7 => chip.grid_size[attribute as usize - 5],
            8 => chip.default_shared_bytes_per_block,
            9 => chip.constant_bytes,
            10 => 32,
            11 => i32::MAX as u32,
            12 | 82 => chip.registers_per_sm,
            13 => (1e3 * chip.clock_mhz) as u32,
            14 | 30 => TEXTURE_ALIGNMENT as u32,
            16 => chip.sms,
            // In kHz, with two transfers in each cycle.
            36 => (4e6 * chip.dram_gb_per_s / f64::from(chip.dram_bus_bits)).round() as u32,
            37 => chip.dram_bus_bits,
            38 => return Ok(chip.l2_bytes),
            39 => chip.threads_per_sm,
            40 => 2,
            51 => PITCH_ALIGNMENT as u32,
            71 => 65_000,
            72 => (1 << 21) - 32,
            75 => capability / 10,
            76 => capability % 10,
            79 => chip.l1_caches_global_loads.into(),
            80 => chip.has_l1.into(),
            81 => chip.shared_bytes_per_sm,
            87 => chip.floats_per_double.unwrap_or(0),
            97 => chip.shared_bytes_per_block,
            106 => chip.blocks_per_sm,
            // Access policies are accepted, and change nothing. The sizes are an H100's.
            108 if capability >= 80 => return Ok(chip.l2_bytes / 8 * 5),
            109 if capability >= 80 => 1 << 27,
            111 => chip.reserved_shared_bytes_per_block,
            120 => chip.cluster_blocks.is_some().into(),
            127 => chip.has_copy_engine.into(),
            // Overlapped copies, concurrent kernels, gathers, priorities, preemption, cooperative launches and pools.
            15 | 31 | 44 | 78 | 90 | 95 | 115 => 1,
            // Mapped, unified, managed and registered memory.
            19 | 41 | 83 | 89 | 91 | 99 => chip.has_wide_addresses.into(),
            ..=0 => return Err(CudaError::InvalidValue),
            _ if attribute > LAST_ATTRIBUTE => return Err(CudaError::InvalidValue),
            _ => {
                return Ok(TEXTURE_LIMITS
                    .iter()
                    .find(|(all, _)| all.contains(&attribute))
                    .map_or(0, |&(_, limit)| limit));
            }
        };
        Ok(small.into())
    }

    pub fn give_attribute(&mut self, pointer: u64, attribute: i32, device: i32) -> Result {
        self.check_device(device)?;
        self.give(pointer, self.attribute(attribute)?.min(i32::MAX as u64) as i32)
    }

    pub fn give_uuid(&mut self, pointer: u64, device: i32) -> Result {
        self.check_device(device)?;
        self.channel.write(pointer, UUID)
    }

    pub fn give_properties(&mut self, pointer: u64, device: i32) -> Result {
        self.check_device(device)?;
        let is_12 = self.call.library == Library::Runtime(12);
        let mut fields = Fields::zeroed(if is_12 { 1032 } else { 1008 }).with(288, [self.chip.dram_bytes]);
        let name = self.device_name();
        fields.0[..255].iter_mut().zip(name.bytes()).for_each(|(place, byte)| *place = byte);
        fields.0[256..272].copy_from_slice(UUID);
        let mut end = 296_usize;
        for &property in PROPERTIES.iter().filter(|property| is_12 || !REMOVED_IN_13.contains(property)) {
            let (value, bytes) = (self.attribute(property % 1000)?, if property >= 1000 { 8 } else { 4 });
            let offset = end.next_multiple_of(bytes);
            fields = if bytes == 8 { fields.with(offset, [value]) } else { fields.with(offset, [value as u32]) };
            end = offset + bytes;
        }
        self.write_fields(pointer, &fields)
    }
}
