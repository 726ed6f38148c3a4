//! The functions of a whole run.

use rustc_hash::FxHashMap;

use crate::naming::{RUNTIME, UNKNOWN};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub u32);

/// Stand-ins that every run has.
impl FunctionId {
    /// Code outside any file, or whose definition is lost.
    pub const UNKNOWN: FunctionId = FunctionId(0);
    /// The runtime's own code.
    pub const RUNTIME: FunctionId = FunctionId(1);
    /// The kernel, working for the caller.
    pub const KERNEL: FunctionId = FunctionId(2);
    /// The outer frames that a stack walk did not reach.
    pub const PARTIAL: FunctionId = FunctionId(3);
    /// CPU time for which there is no stack.
    pub const NOT_SAMPLED: FunctionId = FunctionId(4);
    /// Time off the CPU.
    pub const ASLEEP: FunctionId = FunctionId(5);

    pub fn is_stand_in(self) -> bool {
        (self.0 as usize) < STAND_INS.len()
    }
}

const STAND_INS: [&str; 6] =
    [UNKNOWN, RUNTIME, "[kernel]", "[partial stack]", "[not sampled]", "[asleep]"];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Function {
    /// Without parameters, unless the run has overloads that only they tell apart.
    pub name: String,
    /// The file name of the executable or library.
    pub module: Option<String>,
    pub signature: String,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Function {
    pub fn is_mpi(&self) -> bool {
        self.name.starts_with("MPI_")
    }
}

pub struct Functions {
    all: Vec<Function>,
    /// By the module's path, the signature and the file.
    ids: FxHashMap<(String, String, Option<String>), FunctionId>,
}

impl Default for Functions {
    fn default() -> Functions {
        let all = STAND_INS.map(|name| Function {
            name: name.into(),
            signature: name.into(),
            ..Function::default()
        });
        Functions { all: all.into(), ids: FxHashMap::default() }
    }
}

impl Functions {
    /// An MPI function is the same whichever of its two names, and whichever module, has it.
    pub(crate) fn intern(&mut self, module_path: &str, mut function: Function) -> FunctionId {
        if let Some(index) = STAND_INS.iter().position(|name| *name == function.name) {
            return FunctionId(index as u32);
        }
        if function.name.starts_with("PMPI_") {
            function.name.remove(0);
        }
        let key = if function.is_mpi() {
            function.signature.clone_from(&function.name);
            (String::new(), function.name.clone(), None)
        } else {
            (module_path.to_owned(), function.signature.clone(), function.file.clone())
        };
        let id = *self.ids.entry(key).or_insert(FunctionId(self.all.len() as u32));
        match self.all.get_mut(id.0 as usize) {
            Some(known) if known.module.is_none() => *known = function,
            Some(_) => {}
            None => self.all.push(function),
        }
        id
    }

    pub(crate) fn tell_overloads_apart(&mut self) {
        let mut signatures = FxHashMap::<(String, Option<String>), Option<String>>::default();
        let key = |function: &Function| (function.name.clone(), function.module.clone());
        for function in &self.all {
            let only =
                signatures.entry(key(function)).or_insert_with(|| Some(function.signature.clone()));
            only.take_if(|signature| *signature != function.signature);
        }
        for function in &mut self.all {
            if signatures[&key(function)].is_none() {
                function.name.clone_from(&function.signature);
            }
        }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }
}

impl std::ops::Index<FunctionId> for Functions {
    type Output = Function;
    fn index(&self, id: FunctionId) -> &Function {
        &self.all[id.0 as usize]
    }
}
