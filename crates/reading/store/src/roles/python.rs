//! The same for a process that runs Python: its Python functions, and the native ones between them.

use skewline_format::region::Paradigm::{Library, Program, Python};
use skewline_format::region::Role::{self, *};

use super::{classify, matches};
use crate::Function;

/// The interpreter and its built-in modules, and the modules that only pass calls on.
const GLUE_MODULES: &str =
    "python|python3*|libpython3*|libffi*|_cffi_backend*|_dispatcher.cpython*";
const GLUE_FOLDERS: [&str; 2] = ["/lib-dynload/", "/mpi4py/"];
/// For an interpreter that is linked into a program, and for what binding generators put into an extension.
const GLUE_NAMES: &str = "_Py*|Py_*|PyEval_*|PyObject_*|PyRun_*|PyVectorcall_*|cfunction_*|\
    method_vectorcall*|run_mod|run_eval_code_obj|__Pyx_*|pybind11::cpp_function::*|\
    pybind11::detail::argument_loader*|nanobind::detail::nb_func_*|fortran_call";

/// An interpreter that is stripped has none of these names.
const COLLECTORS: &str = "collect|gc_collect_main*|_PyGC_Collect";

/// What stands for all of that. No path shows it.
fn glue() -> Function {
    Function { paradigm: Python, role: Binding, ..Function::named("[Python glue]".to_owned()) }
}

/// The rest of a path, from a package's folder on.
fn in_packages(path: &str) -> Option<&str> {
    ["/site-packages/", "/dist-packages/"].iter().find_map(|it| path.rsplit_once(it)).map(|it| it.1)
}

/// The same for the standard library, some of which is frozen into the interpreter.
fn in_standard_library(path: &str) -> Option<&str> {
    let installed = || {
        let (_, rest) =
            ["/lib/python3.", "/lib64/python3."].iter().find_map(|it| path.rsplit_once(it))?;
        Some(rest.split_once('/')?.1)
    };
    path.strip_prefix("<frozen ").map(|it| it.trim_end_matches('>')).or_else(installed)
}

pub(crate) fn is_own(file: &str) -> bool {
    in_packages(file).or(in_standard_library(file)).is_none()
}

fn role_in(file: &str, name: &str) -> Role {
    // Before 3.11 a name has no class.
    let method = name.rsplit('.').next().unwrap_or(name);
    match (in_packages(file), in_standard_library(file)) {
        (Some("torch/utils/data/dataloader.py"), _) if method == "__next__" => DataLoader,
        (Some(_), _) => Package,
        (_, Some("threading.py")) if matches("join|_wait_for_tstate_lock|_shutdown", method) => {
            Join
        }
        (_, Some("threading.py")) if method == "wait" => Condition,
        (_, Some("threading.py")) if matches("_bootstrap*", method) => Binding,
        (_, Some(module)) if matches("importlib._bootstrap*|zipimport", module) => {
            if name == "_find_and_load" { Import } else { Binding }
        }
        (_, Some(_)) => Internal,
        // The interpreter's own frame around an `__init__`.
        _ if file == "<shim>" || file == name => Binding,
        // Code from a string has no line that the user could look up.
        _ if file.starts_with('<') => Package,
        _ => Function,
    }
}

/// Its module is its package, or for the user's own code its file.
pub(crate) fn function(name: String, file: String, line: u32) -> Function {
    let own =
        |name: &str, role| Function { paradigm: Python, role, ..Function::named(name.to_owned()) };
    let role = match role_in(&file, &name) {
        _ if name.is_empty() => return own("[interpreter]", Startup),
        Binding => return glue(),
        Import => return own("import", Import),
        role => role,
    };
    let inner = in_packages(&file).or(in_standard_library(&file));
    let shown = inner.unwrap_or(file.rsplit('/').next().unwrap_or(&file));
    Function {
        signature: format!("{name} ({shown}:{line})"),
        module: inner.and_then(|it| it.split(['/', '.']).next()).or(Some(shown)).map(str::to_owned),
        line: Some(line),
        file: Some(file.clone()),
        ..own(&name, role)
    }
}

/// The last part of the name in one of numba's symbols, each part of which follows its length.
fn compiled_name(symbol: &str) -> Option<&str> {
    let mut rest = symbol.split_once("_ZN").filter(|it| matches("|cfunc.|__gufunc__.", it.0))?.1;
    let parts = std::iter::from_fn(|| {
        let (length, after) = rest.split_at(rest.find(|it: char| !it.is_ascii_digit())?);
        let (part, after) = after.split_at_checked(length.parse().ok()?)?;
        rest = after;
        Some(part)
    });
    parts.last().map(|name| if name.starts_with("__numba_parfor") { "parallel loop" } else { name })
}

/// What a native function is in such a process, if that differs from what it is in any other.
pub(crate) fn native(module_path: &str, function: &Function) -> Option<Function> {
    let Some(module) = function.module.as_deref() else {
        let name = compiled_name(&function.name)?.to_owned();
        let module = Some("[numba]".to_owned());
        return Some(Function {
            paradigm: Python,
            role: Compiled,
            module,
            ..Function::named(name)
        });
    };
    let is_glue = matches(GLUE_MODULES, module)
        || GLUE_FOLDERS.iter().any(|it| module_path.contains(it))
        || matches(GLUE_NAMES, &function.name);
    match classify(&function.name, Some(module), false) {
        _ if is_glue && matches(COLLECTORS, &function.name) => Some(Function {
            paradigm: Python,
            role: Internal,
            ..Function::named("[garbage collection]".to_owned())
        }),
        _ if is_glue => Some(glue()),
        (Program, _) if in_packages(module_path).is_some() && module.contains(".so") => {
            Some(Function { paradigm: Library, role: Package, ..function.clone() })
        }
        _ => None,
    }
}

#[test]
fn a_python_function_belongs_to_the_user_a_package_or_the_standard_library() {
    for (name, file, expected) in [
        ("Solver.step", "/home/a/lib/solver.py", ("Solver.step", Some("solver.py"), Function)),
        (
            "sum",
            "/v/lib/python3.12/site-packages/numpy/_core/a.py",
            ("sum", Some("numpy"), Package),
        ),
        ("Queue.get", "/usr/lib64/python3.9/queue.py", ("Queue.get", Some("queue"), Internal)),
        (
            "Thread.join",
            "/v/lib/python3.14t/threading.py",
            ("Thread.join", Some("threading"), Join),
        ),
        ("_run_code", "<frozen runpy>", ("_run_code", Some("runpy"), Internal)),
        ("_find_and_load", "<frozen importlib._bootstrap>", ("import", None, Import)),
        ("_path_stat", "<frozen importlib._bootstrap_external>", ("[Python glue]", None, Binding)),
    ] {
        let found = function(name.to_owned(), file.to_owned(), 1);
        assert_eq!((&*found.name, found.module.as_deref(), found.role), expected);
    }
    assert_eq!(compiled_name("_ZN7cpython8__main__6serialB2v1B3c8tEx"), Some("serial"));
    assert_eq!(compiled_name("NRT_incref"), None);
}
