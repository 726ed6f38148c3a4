//! Names code addresses after a run, from ELF files.

mod function;

use std::ops::Range;
use std::path::PathBuf;

pub use function::{Frame, Function};

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ModuleId {
    pub path: PathBuf,
    pub build_id: Vec<u8>,
    pub size: u64,
    pub modified_ns: u64,
}

#[derive(Debug, thiserror::Error)]
#[error("{} cannot be read", .0.display())]
pub struct OpenError(PathBuf);

pub struct Module(String);

impl Module {
    pub fn open(id: &ModuleId) -> Result<Module, OpenError> {
        Err(OpenError(id.path.clone()))
    }
    pub fn name(&self) -> &str {
        &self.0
    }
    pub fn frames_at(&self, address: u64) -> Vec<Frame> {
        vec![Frame { function: self.function_at(address), file: None, line: None, inlined: false }]
    }
    pub fn function_at(&self, address: u64) -> Function {
        let name = format!("{}+{address:#x}", self.0);
        Function { signature: name.clone(), mangled: name.clone(), name, file: None, line: None }
    }
    pub fn functions(&self, _with_files: bool) -> Vec<(Range<u64>, Function)> {
        Vec::new()
    }
}
