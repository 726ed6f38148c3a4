//! What an address resolves to.

/// A function of the source program. Its clones and inlined copies all give the same value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    /// The name for people: demangled, without parameters or return type.
    pub name: String,
    /// The name with parameters in C++, otherwise the same as `name`.
    pub signature: String,
    /// The linker's symbol, without clone or version suffix.
    pub mangled: String,
    /// The source file of the definition.
    pub file: Option<String>,
    /// The line of the definition.
    pub line: Option<u32>,
}

impl Function {
    /// One of which only a name is known.
    pub fn named(name: String) -> Function {
        Function { signature: name.clone(), name, mangled: String::new(), file: None, line: None }
    }
}

/// A cycle in the machine code. One loop of the source may have become several.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// Where it is entered.
    pub address: u64,
    /// The function that it is written in, and the line of its condition.
    pub place: Frame,
}

/// The frames that a stack lacks between a call and `callee`, since their functions ended in jumps.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TailCalls {
    pub callee: Function,
    /// Outermost first.
    pub frames: Vec<Frame>,
}

/// A position within a function.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Frame {
    pub function: Function,
    /// The source file of the position: the instruction itself, or the call of the next frame.
    pub file: Option<String>,
    /// The line of the position.
    pub line: Option<u32>,
    /// Whether the compiler copied this function into the previous frame.
    pub inlined: bool,
}
