//! Texture objects over a workload's buffers.

#![expect(unsafe_code, reason = "it calls the CUDA driver")]

use cust::sys::{self, CUaddress_mode::*, CUarray_format::*, CUfilter_mode::*, CUresourcetype::*};
use gpusim::workload::PlannedTexture;
use gpusim::{AddressMode, Channel, Filter, Geometry, Texture};

use crate::driver::driver;
use crate::error::{Error, Result};
use crate::gpu::Gpu;

pub struct TextureObject {
    pub handle: u64,
}

impl TextureObject {
    pub fn new(gpu: &Gpu, planned: &PlannedTexture, address: u64) -> Result<Self> {
        let refuse = |why: &str| Err(Error::Refused(format!("the texture `{}` {why}", planned.name)));
        if planned.handle.is_some() {
            return refuse("has a given handle, but a card picks handles itself");
        } else if planned.layout.geometry != Geometry::Flat {
            return refuse("has a depth, layers or faces; only textures of one or two dimensions can be recorded");
        }
        let alignment = gpu.attribute(sys::CUdevice_attribute::CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT)?;
        let resource = resource(planned.texture, planned.layout.row_pitch, address);
        let sampling = sys::CUDA_TEXTURE_DESC {
            borderColor: planned.layout.border.map(f32::from_bits),
            ..sampling(planned.texture)
        };
        let mut handle = 0;
        // SAFETY: both descriptions and the result outlive the call, and the view is optional.
        unsafe { (driver().cuTexObjectCreate)(&mut handle, &resource, &sampling, std::ptr::null()) }.or_cannot(
            format_args!(
                "create the texture `{}`; on this card, its rows must be a multiple of {alignment} bytes",
                planned.name
            ),
        )?;
        Ok(TextureObject { handle })
    }
}

impl Drop for TextureObject {
    fn drop(&mut self) {
        // SAFETY: the handle is this object's own, and the call takes no pointer.
        _ = unsafe { (driver().cuTexObjectDestroy)(self.handle) };
    }
}

fn resource(texture: Texture, row_pitch: Option<u64>, address: u64) -> sys::CUDA_RESOURCE_DESC {
    let format = match texture.channel {
        Channel::U8 => CU_AD_FORMAT_UNSIGNED_INT8,
        Channel::S8 => CU_AD_FORMAT_SIGNED_INT8,
        Channel::U16 => CU_AD_FORMAT_UNSIGNED_INT16,
        Channel::S16 => CU_AD_FORMAT_SIGNED_INT16,
        Channel::U32 => CU_AD_FORMAT_UNSIGNED_INT32,
        Channel::S32 => CU_AD_FORMAT_SIGNED_INT32,
        Channel::F16 => CU_AD_FORMAT_HALF,
        Channel::F32 => CU_AD_FORMAT_FLOAT,
    };
    let (width, channels) = (texture.width as usize, u32::from(texture.channels));
    let row_bytes = width * (channels * texture.channel.bytes()) as usize;
    let mut resource = sys::CUDA_RESOURCE_DESC::default();
    // Linear memory may be far wider than an image, but cannot be filtered.
    if texture.height.is_none() && texture.filter == Filter::Point && !texture.normalized_coordinates {
        resource.resType = CU_RESOURCE_TYPE_LINEAR;
        resource.res.linear.devPtr = address;
        resource.res.linear.format = format;
        resource.res.linear.numChannels = channels;
        resource.res.linear.sizeInBytes = row_bytes;
    } else {
        resource.resType = CU_RESOURCE_TYPE_PITCH2D;
        resource.res.pitch2D.devPtr = address;
        resource.res.pitch2D.format = format;
        resource.res.pitch2D.numChannels = channels;
        resource.res.pitch2D.width = width;
        resource.res.pitch2D.height = texture.height.unwrap_or(1) as usize;
        resource.res.pitch2D.pitchInBytes = row_pitch.map_or(row_bytes, |pitch| pitch as usize);
    }
    resource
}

fn sampling(texture: Texture) -> sys::CUDA_TEXTURE_DESC {
    let [x, y] = texture.address.map(|mode| match mode {
        AddressMode::Wrap => CU_TR_ADDRESS_MODE_WRAP,
        AddressMode::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
        AddressMode::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
        AddressMode::Border => CU_TR_ADDRESS_MODE_BORDER,
    });
    let flag = |is_set: bool, flag: u32| if is_set { flag } else { 0 };
    sys::CUDA_TEXTURE_DESC {
        addressMode: [x, y, y],
        filterMode: if texture.filter == Filter::Linear { CU_TR_FILTER_MODE_LINEAR } else { CU_TR_FILTER_MODE_POINT },
        flags: flag(!texture.normalized_read, sys::CU_TRSF_READ_AS_INTEGER)
            | flag(texture.normalized_coordinates, sys::CU_TRSF_NORMALIZED_COORDINATES),
        ..Default::default()
    }
}
