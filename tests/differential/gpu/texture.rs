//! Texture objects, through the driver's own functions, as cust has no wrapper for them.

#![expect(unsafe_code, reason = "it calls the CUDA driver")]

use std::ptr::{null, null_mut};

use cust::memory::DeviceBuffer;
use cust::sys::*;
use gpusim_ir::semantics::texture::{AddressMode, Channel, Filter, Texture};

pub struct TextureObject {
    pub handle: u64,
    array: CUarray,
    _texels: DeviceBuffer<u8>,
}

#[track_caller]
fn succeed(result: CUresult) {
    assert_eq!(result, CUresult::CUDA_SUCCESS);
}

impl TextureObject {
    pub fn new(texture: &Texture, texels: &[u8], is_array: bool) -> Self {
        let texels = DeviceBuffer::from_slice(texels).unwrap();
        let (address, format, channels) = (texels.as_device_ptr().as_raw(), format(texture), texture.channels.into());
        let (width, height) = (texture.width as usize, texture.height.unwrap_or(0) as usize);
        let (mut array, mut handle) = (null_mut(), 0);
        // SAFETY: all zeros is a valid resource, the driver checks the descriptions, and `texels` outlives the object.
        unsafe {
            let mut resource: CUDA_RESOURCE_DESC = std::mem::zeroed();
            if is_array {
                let shape =
                    CUDA_ARRAY_DESCRIPTOR { Width: width, Height: height, Format: format, NumChannels: channels };
                succeed(cuArrayCreate_v2(&mut array, &shape));
                succeed(cuMemcpy2DUnaligned_v2(&copy_rows(
                    address,
                    array,
                    texels.len() / height.max(1),
                    height.max(1),
                )));
                resource.res.array.hArray = array;
            } else {
                resource.resType = CUresourcetype::CU_RESOURCE_TYPE_LINEAR;
                let linear = &mut resource.res.linear;
                (linear.devPtr, linear.sizeInBytes) = (address, texels.len());
                (linear.format, linear.numChannels) = (format, channels);
            }
            succeed(cuTexObjectCreate(&mut handle, &resource, &sampler(texture), null()));
        }
        TextureObject { handle, array, _texels: texels }
    }
}

impl Drop for TextureObject {
    fn drop(&mut self) {
        // SAFETY: nothing else holds either, and the driver refuses a null array.
        unsafe {
            cuTexObjectDestroy(self.handle);
            cuArrayDestroy(self.array);
        }
    }
}

fn format(texture: &Texture) -> CUarray_format {
    use CUarray_format_enum::*;
    match texture.channel {
        Channel::U8 => CU_AD_FORMAT_UNSIGNED_INT8,
        Channel::S8 => CU_AD_FORMAT_SIGNED_INT8,
        Channel::U16 => CU_AD_FORMAT_UNSIGNED_INT16,
        Channel::S16 => CU_AD_FORMAT_SIGNED_INT16,
        Channel::U32 => CU_AD_FORMAT_UNSIGNED_INT32,
        Channel::S32 => CU_AD_FORMAT_SIGNED_INT32,
        Channel::F16 => CU_AD_FORMAT_HALF,
        Channel::F32 => CU_AD_FORMAT_FLOAT,
    }
}

fn copy_rows(from: CUdeviceptr, to: CUarray, row_bytes: usize, rows: usize) -> CUDA_MEMCPY2D {
    CUDA_MEMCPY2D {
        srcXInBytes: 0,
        srcY: 0,
        srcMemoryType: CUmemorytype::CU_MEMORYTYPE_DEVICE,
        srcHost: null(),
        srcDevice: from,
        srcArray: null_mut(),
        srcPitch: row_bytes,
        dstXInBytes: 0,
        dstY: 0,
        dstMemoryType: CUmemorytype::CU_MEMORYTYPE_ARRAY,
        dstHost: null_mut(),
        dstDevice: 0,
        dstArray: to,
        dstPitch: 0,
        WidthInBytes: row_bytes,
        Height: rows,
    }
}

fn sampler(texture: &Texture) -> CUDA_TEXTURE_DESC {
    use {CUaddress_mode_enum::*, CUfilter_mode_enum::*};
    let [x, y] = texture.address.map(|mode| match mode {
        AddressMode::Wrap => CU_TR_ADDRESS_MODE_WRAP,
        AddressMode::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
        AddressMode::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
        AddressMode::Border => CU_TR_ADDRESS_MODE_BORDER,
    });
    let unused = CU_TR_ADDRESS_MODE_WRAP;
    let reads_integers = !texture.normalized_read && !matches!(texture.channel, Channel::F16 | Channel::F32);
    CUDA_TEXTURE_DESC {
        addressMode: [x, if texture.height.is_some() { y } else { unused }, unused],
        filterMode: if texture.filter == Filter::Linear { CU_TR_FILTER_MODE_LINEAR } else { CU_TR_FILTER_MODE_POINT },
        flags: u32::from(reads_integers) * CU_TRSF_READ_AS_INTEGER
            + u32::from(texture.normalized_coordinates) * CU_TRSF_NORMALIZED_COORDINATES,
        maxAnisotropy: 0,
        mipmapFilterMode: CU_TR_FILTER_MODE_POINT,
        mipmapLevelBias: 0.0,
        minMipmapLevelClamp: 0.0,
        maxMipmapLevelClamp: 0.0,
        borderColor: [0.0; 4],
        reserved: [0; 12],
    }
}
