//! Names, and the reasons for which an event is refused.

use skewline_counters::{Encoding, ErrorKind, Event};

fn encoding(name: &str) -> Encoding {
    let event = Event::find(name).unwrap();
    assert_eq!((event.name(), event.parts().len()), (name, 1));
    event.parts()[0].encoding
}

#[test]
fn each_kind_of_name() {
    let cases = [
        ("instructions", 0, 1),
        ("PAPI_TOT_INS", 0, 1),
        ("perf::PERF_COUNT_HW_REF_CPU_CYCLES", 0, 9),
        ("perf::TASK-CLOCK", 1, 1),
        ("software/config=5/", 1, 5),
        ("dTLB-store-misses", 3, 0x10103),
        ("perf::PERF_COUNT_HW_CACHE_LL:READ:MISS", 3, 0x10002),
        ("r1a8", 4, 0x1a8),
    ];
    for (name, kind, config) in cases {
        assert_eq!(
            encoding(name),
            Encoding { kind, config, exclude_kernel: true, ..Encoding::default() },
            "{name}"
        );
    }
    let Encoding { kind, bp_type, config1, config2, .. } = encoding("mem:0x1000/2:w");
    assert_eq!((kind, bp_type, config1, config2), (5, 2, 0x1000, 2));
    let parts = Event::find("PAPI_L1_TCM").unwrap().parts().len();
    assert_eq!((parts, Event::find("task-clock").unwrap().unit()), (2, "ns"));
}

#[test]
fn modifiers() {
    let cases = [
        ("faults:u", false, true),
        ("faults:k", true, false),
        ("faults:uk", false, false),
        ("perf::FAULTS:u=0", true, false),
        ("perf::FAULTS:u=1:k=1", false, false),
        ("perf::FAULTS:U=n:K=y:mg=0:mh=1", true, false),
        ("software/config=2/k", true, false),
        ("mem:16:w:k", true, false),
        ("cs", false, false),
    ];
    for (name, exclude_user, exclude_kernel) in cases {
        let found = encoding(name);
        assert_eq!(
            (found.exclude_user, found.exclude_kernel),
            (exclude_user, exclude_kernel),
            "{name}"
        );
    }
}

#[test]
fn a_bad_name_gets_its_reason() {
    let cases = [
        ("page-fualts", "did you mean `page-faults`?"),
        ("PAPI_TOT_CYK:u", "did you mean `PAPI_TOT_CYC`?"),
        ("cs:u", "always read zero"),
        ("PAPI_CA_SNP", "no definition"),
        ("mem:nowhere", "mem:ADDRESS"),
        ("software/colour=1/", "no event or term `colour`"),
        ("faults:u=0:k=0", "no mode"),
        ("perf::FAULTS:mg=1", "guest"),
        ("faults,cs", "no event"),
        ("", "no event"),
        ("\0é/", "no event"),
    ];
    for (name, reason) in cases {
        let error = Event::find(name).unwrap_err().to_string();
        assert!(error.contains(reason), "{name}: {error}");
    }
}

#[test]
fn every_listed_event_is_found_under_its_name() {
    let all = Event::all();
    assert!(
        ["page-faults", "cycles", "PAPI_TOT_CYC"]
            .iter()
            .all(|name| all.iter().any(|event| event.name() == *name))
    );
    for event in all {
        assert_eq!(Event::find(event.name()).unwrap().parts(), event.parts(), "{}", event.name());
    }
}

#[test]
fn a_probe_opens_the_event() {
    assert_eq!(Event::find("task-clock").unwrap().probe(), Ok(()));
    assert_eq!(
        Event::find("software/config=999/").unwrap().probe().unwrap_err().kind(),
        ErrorKind::Unsupported
    );
}
