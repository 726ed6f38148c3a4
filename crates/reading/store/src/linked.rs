//! Libraries that are linked into a program, where no wrapper gets between it and them.

use skewline_symbols::Module;

use crate::Gaps;
use crate::directory::source_of;

pub(crate) struct Library {
    /// The source that would record it.
    source: &'static str,
    /// Parts of its error messages, of which any one gives it away.
    marks: &'static [&'static str],
    /// What a program has that hands its calls to the runtime all the same.
    hook: Option<&'static str>,
    pub gap_kind: &'static str,
    /// The gap's message, after the program's name.
    pub problem: &'static str,
}

const LIBRARIES: [Library; 2] = [
    Library {
        source: "mpi",
        marks: &["MPII_Init_thread", "MPIR_Init_thread", "ompi_mpi_init: "],
        hook: None,
        gap_kind: "unmeasured-mpi",
        problem: "has its MPI library linked in, so its calls, messages and waits are not recorded; \
            link it with the shared library",
    },
    Library {
        source: "ga",
        marks: &["ga_init:malloc"],
        hook: Some("skewline_ga_attach"),
        gap_kind: "unmeasured-ga",
        problem: "has Global Arrays linked in, so its operations are not counted by array; link it \
            again with `skewline config --libs ga`",
    },
];

pub(crate) fn out_of_reach(module: &Module) -> Vec<&'static Library> {
    let has = |text: &str| module.is_program_with(text);
    // Skewline itself has the marks, in the table above.
    let is_linked = |library: &&Library| {
        library.marks.iter().any(|mark| has(mark))
            && !library.hook.is_some_and(has)
            && !has(library.problem)
    };
    LIBRARIES.iter().filter(is_linked).collect()
}

/// A run does not lack what it was told to leave out.
pub(crate) fn drop_unwanted_gaps(requests: &[String], gaps: &mut Gaps) {
    for library in &LIBRARIES {
        if !requests.is_empty()
            && requests.iter().all(|request| source_of(request) != library.source)
        {
            gaps.remove(library.gap_kind);
        }
    }
}
