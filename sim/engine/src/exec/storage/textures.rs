//! Texture and surface objects, by their handles.

use std::collections::BTreeMap;

use gpusim_ir::semantics::texture::Image;

use super::MemoryError;

/// The high word of the handles that a device chooses, which tells them from counts and addresses.
const HANDLE_TAG: u64 = 0x7465_7800 << 32;

#[derive(Clone, Copy)]
pub struct TextureObject {
    pub handle: u64,
    /// That of the first texel.
    pub address: u64,
    pub image: Image,
}

/// As on a card, only the low word of a handle tells one object from another, and 0 names none.
#[derive(Clone, Default)]
pub struct Textures {
    objects: BTreeMap<u32, TextureObject>,
    /// The low word of the last handle that was chosen. They count up, so that a stale one faults.
    last_chosen: u32,
}

impl Textures {
    pub fn get(&self, handle: u32) -> Option<&TextureObject> {
        self.objects.get(&handle)
    }

    pub fn iter(&self) -> impl Iterator<Item = &TextureObject> {
        self.objects.values()
    }

    /// Returns the handle, which is chosen here if none is given.
    pub fn insert(&mut self, handle: Option<u64>, address: u64, image: Image) -> Result<u64, MemoryError> {
        let handle = handle.unwrap_or_else(|| self.choose_handle());
        if !self.is_vacant(handle as u32) {
            return Err(MemoryError::HandleTaken { handle });
        }
        self.objects.insert(handle as u32, TextureObject { handle, address, image });
        Ok(handle)
    }

    pub fn remove(&mut self, handle: u64) -> Result<(), MemoryError> {
        let is_named = |object: &&TextureObject| object.handle == handle || handle >> 32 == 0;
        self.get(handle as u32).filter(is_named).ok_or(MemoryError::NoTexture { handle })?;
        self.objects.remove(&(handle as u32));
        Ok(())
    }

    fn is_vacant(&self, handle: u32) -> bool {
        handle != 0 && !self.objects.contains_key(&handle)
    }

    fn choose_handle(&mut self) -> u64 {
        loop {
            self.last_chosen = self.last_chosen.wrapping_add(1);
            if self.is_vacant(self.last_chosen) {
                return HANDLE_TAG | u64::from(self.last_chosen);
            }
        }
    }
}
