//! Finds, verifies and maps the files that describe a module.

mod debug_file;
mod image;
#[allow(unsafe_code)]
mod mapping;

use std::fs::Metadata;
use std::path::Path;
use std::sync::Arc;
use std::time::UNIX_EPOCH;

pub(crate) use image::{Image, Section, string_at};

use crate::{ModuleId, OpenError};

pub(crate) struct Files {
    /// The file that ran or, if that is gone, its debug file.
    pub code: Arc<Image>,
    /// The separate debug file, unless `code` has its own debug information.
    pub debug: Option<Arc<Image>>,
    /// Debug information that `dwz` moved out to share it between modules.
    pub supplement: Option<Arc<Image>>,
}

impl Files {
    pub(crate) fn open(id: &ModuleId) -> Result<Files, OpenError> {
        let roots = debug_file::roots();
        let (code, debug) = match open_unchanged(id) {
            Ok(code) if code.has_dwarf() => (code, None),
            Ok(code) => {
                let debug = debug_file::by_build_id(code.build_id(), &roots)
                    .or_else(|| debug_file::by_debuglink(&code, &roots));
                (code, debug)
            }
            Err(error) => (debug_file::by_build_id(&id.build_id, &roots).ok_or(error)?, None),
        };
        let supplement = debug_file::supplement(debug.as_ref().unwrap_or(&code), &roots);
        Ok(Files {
            code: Arc::new(code),
            debug: debug.map(Arc::new),
            supplement: supplement.map(Arc::new),
        })
    }
}

fn open_unchanged(id: &ModuleId) -> Result<Image, OpenError> {
    let has_build_id = |image: &Image| id.build_id.is_empty() || image.build_id() == id.build_id;
    if id.path == Path::new("[vdso]") {
        return Image::own_vdso().filter(has_build_id).ok_or(OpenError::OtherKernel);
    }
    let (image, metadata) = Image::open(&id.path)?;
    if has_build_id(&image) && (!id.build_id.is_empty() || has_size_and_time(&metadata, id)) {
        Ok(image)
    } else {
        Err(OpenError::Rebuilt(id.path.clone()))
    }
}

fn has_size_and_time(metadata: &Metadata, id: &ModuleId) -> bool {
    let modified = metadata.modified().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    let modified_ns = modified.map_or(0, |time| time.as_nanos() as u64);
    [0, metadata.len()].contains(&id.size) && [0, modified_ns].contains(&id.modified_ns)
}
