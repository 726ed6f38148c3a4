//! Programs that the runtime and the tools know by name, such as `mpirun.openmpi`.

/// The commands by which a user starts ranks.
const FRONT_ENDS: [&str; 7] = ["mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun"];
/// What those start on each host.
const DAEMONS: [&str; 6] =
    ["orted", "prte", "prted", "hydra_pmi_proxy", "hydra_bstrap_proxy", "mpispawn"];

fn is_among(names: &[&str], program: &str) -> bool {
    names.contains(&program.split('.').next().unwrap_or_default()) && !program.ends_with(".py")
}

/// What Python's interpreter is told to run, where `program` is that: the name of a script or a module.
pub fn python_script<'a>(
    program: &[u8],
    mut arguments: impl Iterator<Item = &'a [u8]>,
) -> Option<&'a [u8]> {
    let version = program.strip_prefix(b"python")?;
    version.iter().all(|it| b"0123456789.t".contains(it)).then_some(())?;
    loop {
        let flags = match arguments.next()? {
            b"-" => return None,
            b"--check-hash-based-pycs" => arguments.next().and(Some(&[][..]))?,
            [b'-', b'-', ..] => continue,
            [b'-', flags @ ..] => flags,
            path => return path.rsplit(|&byte| byte == b'/').find(|name| !name.is_empty()),
        };
        let Some(place) = flags.iter().position(|flag| b"cmWX".contains(flag)) else { continue };
        let value =
            Some(&flags[place + 1..]).filter(|it| !it.is_empty()).or_else(|| arguments.next())?;
        match flags[place] {
            b'm' => return Some(value),
            // The standard library starts its workers and helpers in this way.
            b'c' => {
                return value
                    .split(|&byte| byte == b' ')
                    .find(|it| it.starts_with(b"multiprocessing."));
            }
            _ => {}
        }
    }
}

pub fn is_front_end(program: &str) -> bool {
    is_among(&FRONT_ENDS, program)
}

/// `srun` may start one as a task, which does not make it a rank.
pub fn is_daemon(program: &str) -> bool {
    is_among(&DAEMONS, program)
}

/// Its CPU time goes into starting a job, however much it is.
pub fn is_launcher(program: &str) -> bool {
    const TORCH: [&str; 3] = ["torchrun", "torch.distributed.run", "torch.distributed.launch"];
    is_front_end(program)
        || is_daemon(program)
        || is_among(&["ssh", "skewline"], program)
        || TORCH.contains(&program)
}

#[test]
fn a_python_process_is_named_for_what_it_runs() {
    let named = |line: &'static str| {
        let mut words = line.split('|').map(str::as_bytes);
        python_script(words.next().unwrap(), words).map(|name| str::from_utf8(name).unwrap())
    };
    assert_eq!(named("python3.14t|-u|-X|dev|-Werror|a/b.py|-m|c"), Some("b.py"));
    assert_eq!(named("python|-um|a.b|c.py"), Some("a.b"));
    assert_eq!(
        named("python|-c|from multiprocessing.spawn import x"),
        Some("multiprocessing.spawn")
    );
    for line in ["python3", "python3|-|a", "python3|-c|print(1)|a", "python3|-m", "pythonic|a.py"] {
        assert_eq!(named(line), None, "{line}");
    }
    assert!(!is_launcher("srun.py"));
}
