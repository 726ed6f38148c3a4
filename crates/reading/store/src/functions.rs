//! The functions of a whole run.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use skewline_format::gpu;

use skewline_format::region::{Paradigm, Role};

use crate::roles;
use crate::roles::module::{KERNEL, REGION};

/// The name of all of the runtime's code.
pub(crate) const RUNTIME: &str = "[skewline]";
pub(crate) const UNKNOWN: &str = "[unknown]";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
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
    /// The insides of an OpenMP runtime, where threads mostly spin.
    pub const OPENMP: FunctionId = FunctionId(6);
    /// CPU time while the program had paused recording.
    pub const PAUSED: FunctionId = FunctionId(7);
    /// The callers of calls that were only counted.
    pub const COUNTED: FunctionId = FunctionId(8);
    /// CPU time of a process before the runtime started, and after its exit handlers.
    pub const START_AND_EXIT: FunctionId = FunctionId(9);
    /// CPU time of programs that could not be measured.
    pub const UNMEASURED: FunctionId = FunctionId(10);
    /// Time in which a thread was ready, but had no core.
    pub const RUNNABLE: FunctionId = FunctionId(11);

    pub fn is_stand_in(self) -> bool {
        (self.0 as usize) < STAND_INS.len()
    }
}

const STAND_INS: [&str; 12] = [
    UNKNOWN,
    RUNTIME,
    "[kernel]",
    "[partial stack]",
    "[not sampled]",
    "[asleep]",
    "[OpenMP]",
    "[paused]",
    "[counted only]",
    "[start and exit]",
    "[unmeasured]",
    "[runnable]",
];

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Function {
    /// Without parameters, unless the run has overloads that only they tell apart.
    pub name: String,
    /// The file name of the executable or library.
    pub module: Option<String>,
    pub signature: String,
    pub file: Option<String>,
    pub line: Option<u32>,
    #[serde(with = "number")]
    pub paradigm: Paradigm,
    #[serde(with = "number")]
    pub role: Role,
    /// Whether its calls were recorded by a wrapper.
    pub is_wrapped: bool,
}

mod number {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(
        value: &(impl Copy + Into<u8>),
        to: S,
    ) -> Result<S::Ok, S::Error> {
        to.serialize_u8((*value).into())
    }

    pub fn deserialize<'a, D: Deserializer<'a>, T: From<u8>>(from: D) -> Result<T, D::Error> {
        u8::deserialize(from).map(T::from)
    }
}

impl Function {
    pub(crate) fn named(name: String) -> Function {
        Function { signature: name.clone(), name, ..Function::default() }
    }

    pub fn is(&self, paradigm: Paradigm, role: Role) -> bool {
        (self.paradigm, self.role) == (paradigm, role)
    }

    /// One of the standard's functions.
    pub fn is_mpi(&self) -> bool {
        self.paradigm == Paradigm::Mpi && !matches!(self.role, Role::Internal | Role::Binding)
    }

    pub fn is_annotation(&self) -> bool {
        self.paradigm == Paradigm::User || self.is_region()
    }

    /// It has no symbol, and is shown by its module and address.
    pub fn is_nameless(&self) -> bool {
        self.name.contains("+0x")
    }

    /// It has a begin and an end, but is in no stack that is walked.
    pub fn is_region(&self) -> bool {
        matches!(self.role, Role::Region | Role::Pause)
    }

    /// A call in which a thread waits for another, lets one go on, or makes one.
    pub fn is_synchronisation(&self) -> bool {
        matches!(
            self.role,
            Role::Synchronisation | Role::Ordered | Role::Barrier | Role::ImplicitBarrier
        ) && self.paradigm != Paradigm::Cuda
    }

    /// Such as `omp parallel @heat.c:12`, or a wait like `omp barrier`.
    pub fn is_openmp_construct(&self) -> bool {
        self.paradigm == Paradigm::OpenMp
            && !matches!(self.role, Role::Internal | Role::Query | Role::Outlined)
    }

    /// What stands between a directive of OpenMP or OpenACC and its events.
    pub fn is_directive_runtime(&self) -> bool {
        matches!(self.paradigm, Paradigm::OpenMp | Paradigm::OpenAcc) && self.role == Role::Internal
    }

    /// A recorded call of CUDA, or the region in which its records are fetched.
    pub fn is_cuda_call(&self) -> bool {
        self.paradigm == Paradigm::Cuda && self.is_wrapped
    }

    /// A compiler numbers the functions that it makes of constructs, as in `solve._omp_fn.2` or
    /// `.omp_outlined..3`. Their lines say more, and so does the function around them.
    fn outlined_name(&self) -> String {
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            return format!("parallel body @{}:{line}", file.rsplit('/').next().unwrap_or(file));
        }
        let number = self.name.rsplit('.').next().and_then(|last| last.parse::<u32>().ok());
        let outer = ["._omp_fn", ".omp_"].iter().find_map(|it| self.name.split_once(it));
        let outer = outer.map(|it| it.0).filter(|it| !it.is_empty()).or(self.module.as_deref());
        format!("parallel body {} @{}", number.unwrap_or(0), outer.unwrap_or("?"))
    }

    /// Code that the user can be expected to change, unlike that of libc, MPI or a compiler's library.
    pub fn is_own_code(&self) -> bool {
        self.paradigm == Paradigm::Program
            || self.role == Role::Outlined
            || self.is(Paradigm::Java, Role::Function)
            || self.is(Paradigm::Python, Role::Function)
            || self.role == Role::Compiled
    }

    /// Whether a program may call it again and again until something has happened.
    pub fn is_poll(&self) -> bool {
        self.role == Role::Poll || matches!(&*self.name, "MPI_Iprobe" | "MPI_Improbe")
    }

    /// Whether the two are forms of one call, such as its C and its Fortran name.
    pub fn is_alias_of(&self, other: &Function) -> bool {
        roles::plain_name(&self.name) == roles::plain_name(&other.name)
    }
}

/// The module's path, the signature and the file.
type Key = (String, String, Option<String>);

#[derive(Serialize, Deserialize)]
pub struct Functions {
    all: Vec<Function>,
    ids: FxHashMap<Key, FunctionId>,
}

impl Default for Functions {
    fn default() -> Functions {
        let stand_in = |name: &str| Function {
            paradigm: Paradigm::Measurement,
            ..Function::named(name.into())
        };
        Functions { all: STAND_INS.map(stand_in).into(), ids: FxHashMap::default() }
    }
}

impl Functions {
    /// A wrapped function is the same whichever module has it, and one of MPI by either of its names.
    pub(crate) fn intern(&mut self, module_path: &str, mut function: Function) -> FunctionId {
        if let Some(index) = STAND_INS.iter().position(|name| *name == function.name) {
            return FunctionId(index as u32);
        }
        if function.name.starts_with("PMPI_") {
            function.name.remove(0);
        }
        // The runtime is often linked into the program, so only the spelling tells its functions.
        let cuda = gpu::call_name(&function.signature).filter(|_| module_path != KERNEL);
        let cuda = cuda.map(str::to_owned);
        if let Some(name) = &cuda {
            function.name.clone_from(name);
        }
        (function.paradigm, function.role) =
            roles::classify(&function.name, function.module.as_deref(), function.is_wrapped);
        if function.role == Role::Outlined {
            function.name = function.outlined_name();
            function.signature.clone_from(&function.name);
        }
        // Constructs that are named alike may be in different files.
        let is_library_call = function.is_synchronisation() && function.file.is_none()
            || function.paradigm == Paradigm::Threads;
        let key = if cuda.is_some() || function.is_mpi() || is_library_call {
            function.signature.clone_from(&function.name);
            (String::new(), function.name.clone(), None)
        } else {
            (module_path.to_owned(), function.signature.clone(), function.file.clone())
        };
        self.insert(key, function)
    }

    /// For one that has its paradigm and its role already.
    pub(crate) fn intern_classified(
        &mut self,
        module_path: &str,
        function: Function,
    ) -> FunctionId {
        self.insert(
            (module_path.to_owned(), function.signature.clone(), function.file.clone()),
            function,
        )
    }

    fn insert(&mut self, key: Key, function: Function) -> FunctionId {
        let id = *self.ids.entry(key).or_insert(FunctionId(self.all.len() as u32));
        match self.all.get_mut(id.0 as usize) {
            Some(known) => {
                known.is_wrapped |= function.is_wrapped;
                if known.module.is_none() && function.module.is_some() {
                    (known.module, known.file, known.line) =
                        (function.module, function.file, function.line);
                }
            }
            None => self.all.push(function),
        }
        id
    }

    /// Takes in another table, as if its functions had been interned here. Returns their new ids.
    pub(crate) fn absorb(&mut self, other: Functions) -> Vec<FunctionId> {
        let mut keys: Vec<_> = other.ids.into_iter().collect();
        keys.sort_unstable_by_key(|&(_, id)| id);
        let mut ids: Vec<_> = (0..STAND_INS.len() as u32).map(FunctionId).collect();
        let named = other.all.into_iter().skip(STAND_INS.len());
        ids.extend(keys.into_iter().zip(named).map(|((key, _), named)| self.insert(key, named)));
        ids
    }

    /// A function like `model` under another name, for a set that spans several runs.
    pub fn intern_name(&mut self, name: &str, model: &Function) -> FunctionId {
        match model.is_annotation() {
            true => self.intern_annotation(REGION, name.to_owned()),
            false => self.intern("", Function::named(name.into())),
        }
    }

    pub(crate) fn intern_kernel(&mut self, symbol: &str) -> FunctionId {
        let (name, signature) = skewline_symbols::demangle(symbol);
        let module = Some(KERNEL.to_owned());
        self.intern(KERNEL, Function { name, module, signature, ..Function::default() })
    }

    /// `kind` is what the function's source says that it is.
    pub(crate) fn mark_wrapped(&mut self, call: FunctionId, kind: Option<(Paradigm, Role)>) {
        let function = &mut self.all[call.0 as usize];
        function.is_wrapped |= !call.is_stand_in();
        if let Some(kind) = kind.filter(|_| !call.is_stand_in()) {
            (function.paradigm, function.role) = kind;
        }
    }

    /// Whatever its name, this is never the same as a function. `module` says which kind it is.
    pub(crate) fn intern_annotation(&mut self, module: &str, name: String) -> FunctionId {
        let (paradigm, role) = roles::classify(&name, Some(module), false);
        let (key, module) = ((module.to_owned(), name.clone(), None), Some(module.to_owned()));
        self.insert(key, Function { module, paradigm, role, ..Function::named(name) })
    }

    /// A wrapped function has only a name. This gives the one that samples have met in a library.
    pub fn sampled_twins(&self) -> impl Fn(FunctionId) -> FunctionId + Sync {
        let is_in_library =
            |it: &Function| it.module.as_ref().is_some_and(|it| it.starts_with("lib"));
        let sampled = self.iter().filter(|(_, function)| is_in_library(function));
        let by_name = FxHashMap::from_iter(sampled.map(|(id, it)| (it.name.as_str(), id)));
        move |call| by_name.get(self[call].name.as_str()).copied().unwrap_or(call)
    }

    pub fn iter(&self) -> impl Iterator<Item = (FunctionId, &Function)> + Clone {
        (0..).map(FunctionId).zip(&self.all)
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

    pub fn has_regions(&self) -> bool {
        self.all.iter().any(|function| function.is_region())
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
