//! Where functions begin and end, with and without symbols.

use crate::support::{Workshop, check_listing};

#[test]
fn stripped_functions_are_grouped_by_their_start() {
    let shop = Workshop::with("gcc -O2 -rdynamic main.c other.c -o full; strip full -o app");
    let module = shop.open("app");
    assert_eq!(module.name(), "app");
    let hidden = shop.symbol("full", "hidden");
    for address in hidden.clone() {
        assert_eq!(module.function_at(address).name, format!("app+{:#x}", hidden.start));
    }
    for address in shop.symbol("full", "outer") {
        assert_eq!(module.frames_at(address)[0].function.name, "outer");
    }
    assert!(module.functions(false).iter().any(|(range, _)| *range == hidden));
    check_listing(&module);
}

#[test]
fn no_symbol_extends_over_its_neighbour() {
    let shop = Workshop::with("gcc -shared bounds.s -o lib.so");
    let module = shop.open("lib.so");
    let start = shop.symbol("lib.so", "sized").start;
    for (offset, name) in [
        (0, Some("sized")),
        (8, None),
        (16, Some("unsized")),
        (24, None),
        (32, Some("undescribed")),
    ] {
        let first = start + offset;
        let expected = name.map_or(format!("lib.so+{first:#x}"), str::to_owned);
        for address in first..first + 8 {
            assert_eq!(module.function_at(address).name, expected);
        }
    }
    check_listing(&module);
    // Now a function that is not listed could follow it.
    shop.run("strip lib.so");
    assert_eq!(
        shop.open("lib.so").function_at(start + 32).name,
        format!("lib.so+{:#x}", start + 32)
    );
}

#[test]
fn addresses_outside_the_code_get_a_frame() {
    let module = Workshop::with("gcc -g main.c other.c").open("a.out");
    for address in [0, 1 << 40, u64::MAX] {
        let frames = module.frames_at(address);
        assert!(frames.len() == 1 && frames[0].function.name.starts_with("a.out+0x"));
    }
}

#[cfg(target_arch = "x86_64")]
mod plt {
    use crate::support::{Workshop, check_listing, hex};

    fn stub(shop: &Workshop, name: &str) -> u64 {
        let listing = shop.run("objdump -d a.out");
        let label = listing.lines().find(|line| line.ends_with(&format!("<{name}>:"))).unwrap();
        hex(label.split(' ').next().unwrap())
    }

    #[test]
    fn stubs_are_named_after_their_target() {
        for flags in ["", "-Wl,-z,now", "-fcf-protection -Wl,-z,ibtplt", "-fuse-ld=gold"] {
            let shop = Workshop::with(&format!("gcc {flags} pointer.c"));
            let module = shop.open("a.out");
            for name in ["getchar@plt", "puts@plt"] {
                let address = stub(&shop, name);
                assert_eq!(module.function_at(address).name, name, "{flags}");
                assert_eq!(module.frames_at(address + 7)[0].function.name, name, "{flags}");
            }
            check_listing(&module);
        }
    }

    #[test]
    fn a_stub_that_is_a_function_pointer_gives_the_function() {
        let shop = Workshop::with("gcc -no-pie -fno-pie pointer.c");
        let module = shop.open("a.out");
        assert_eq!(module.function_at(stub(&shop, "puts@plt")).name, "puts");
        assert_eq!(module.frames_at(stub(&shop, "puts@plt"))[0].function.name, "puts@plt");
        assert_eq!(module.function_at(stub(&shop, "getchar@plt")).name, "getchar@plt");
        check_listing(&module);
    }
}
