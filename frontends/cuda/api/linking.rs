//! The driver's linker. Its output is the PTX of its inputs, which is linked when it is loaded as a module.

use std::path::Path;

use crate::cuda::error::CudaError::InvalidResourceHandle;
use crate::cuda::error::Result;
use crate::cuda::image::NEXT_PART;
use crate::cuda::process::Process;

/// `CUjitInputType` has cubins, PTX and fatbinaries, and then objects and libraries of the host.
const LAST_DEVICE_INPUT: u32 = 2;

impl Process {
    pub fn create_link(&mut self, pointer: u64) -> Result {
        self.give_handle(pointer).map(|link| drop(self.modules.links.insert(link, Vec::new())))
    }

    pub fn link_data(&mut self, link: u64, kind: u32, address: u64, bytes: u64) -> Result {
        let image = self.channel.read(address, bytes)?;
        self.link_image(link, kind, &image, &self.file_of(address))
    }

    pub fn link_file(&mut self, link: u64, kind: u32, name: u64) -> Result {
        let (path, image) = self.read_file(name)?;
        self.link_image(link, kind, &image, &path)
    }

    fn link_image(&mut self, link: u64, kind: u32, image: &[u8], file: &Path) -> Result {
        if kind > LAST_DEVICE_INPUT {
            return Err(
                self.unsupported("linking the host's objects and libraries with cuLinkAddData or cuLinkAddFile")
            );
        }
        let parts = self.parts_of(image, file)?.into_iter().map(|part| part.text);
        self.modules.links.get_mut(&link).map(|texts| texts.extend(parts)).ok_or(InvalidResourceHandle)
    }

    pub fn complete_link(&mut self, link: u64, pointer: u64, size: u64) -> Result {
        let text = self.modules.links.get(&link).ok_or(InvalidResourceHandle)?.join(NEXT_PART.as_bytes());
        let address = self.channel.keep(&text)?;
        self.give(pointer, address)?;
        self.offer(size, text.len() as u64 + 1)
    }

    pub fn destroy_link(&mut self, link: u64) -> Result {
        self.modules.links.remove(&link).map(drop).ok_or(InvalidResourceHandle)
    }
}
