//! The entries and exits of methods, with `java:methods`.

use core::ffi::CStr;

use skewline_format::manifest::{self, Manifest};
use skewline_format::record::Record;
use skewline_recorder::Recording;
use skewline_recorder::code::{AddressMap, EXCLUDED};
use skewline_sys::lock::Lock;
use skewline_sys::signal::Blocked;
use skewline_sys::text::Text;

use super::agent::Agent;
use super::hotspot::{Jvm, Method};
use super::jvmti::{Handle, Jni, Jvmti};

/// By `jmethodID`, which the JVM does not use twice.
static REGIONS: AddressMap<u32> = AddressMap::new();
static ADDING: Lock<()> = Lock::new(());

pub(super) extern "C" fn on_entry(_: Jvmti, _: Jni, _thread: Handle, id: usize) {
    record(REGIONS.get(id).or_else(|| add_region(id)), Recording::enter_region);
}

/// An exception that leaves the method gets here too.
pub(super) extern "C" fn on_exit(_: Jvmti, _: Jni, _thread: Handle, id: usize) {
    record(REGIONS.get(id), Recording::exit_region);
}

#[inline(always)]
fn record(region: Option<u32>, step: fn(&mut Recording, u32)) {
    if let Some(region) = region.filter(|&region| region != EXCLUDED)
        && let Some(mut recording) = Recording::quickly().or_else(Recording::for_event)
    {
        step(&mut recording, region);
    }
}

#[cold]
fn add_region(id: usize) -> Option<u32> {
    let agent = Agent::get()?;
    let (process, mut jvm) = (agent.process, Jvm::new(agent.layout.as_ref()?));
    let method = jvm.word(id).and_then(|address| jvm.method(address));
    let is_wanted = |method: &&Method| !is_excluded(process.config.manifest, method);
    let (wanted, blocked) = (method.as_ref().filter(is_wanted), Blocked::all());
    let _adding = ADDING.lock(&blocked);
    if let Some(region) = REGIONS.get(id) {
        return Some(region);
    }
    if method.is_none() {
        let message =
            format_args!("the calls of methods whose names could not be read are missing");
        process.report_gap("unmeasured-java", 1, message, &blocked);
    }
    let region = wanted.map_or(Some(EXCLUDED), |method| {
        let method = agent.sites.define_method(method, &blocked)?;
        process.code.define_region(process, |id| Record::JavaRegion { id, method }, &blocked)
    })?;
    REGIONS.set(id, Some(region), &blocked).ok()?;
    Some(region)
}

/// Names are `package.Class.method`, and files `package/File.java`.
fn is_excluded(manifest: Manifest, method: &Method) -> bool {
    let class = method.class.as_bytes();
    let (mut name, mut file) = (Text::<1024>::new(), Text::<1024>::of(b"/"));
    name.extend(class.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }));
    name.push(b".");
    name.push(method.name.as_bytes());
    file.push(&class[..class.iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1)]);
    file.push(method.file.as_bytes());
    let (mut by_name, mut by_file) = (false, false);
    for rule in manifest.values(manifest::FILTER_RULE) {
        let [verdict, subject, escaped @ ..] = rule else { continue };
        let mut pattern = Text::<1024>::new();
        pattern.extend(manifest::unescape(escaped));
        let (text, decision) = match subject {
            b'f' if method.file.as_bytes().is_empty() => continue,
            b'f' => (&file, &mut by_file),
            _ => (&name, &mut by_name),
        };
        if matches(pattern.as_c_str(), text.as_c_str()) {
            *decision = *verdict == b'-';
        }
    }
    by_name || by_file
}

fn matches(pattern: &CStr, text: &CStr) -> bool {
    // SAFETY: both are C strings, and this is no signal handler.
    skewline_sys::keeping_errno(|| unsafe {
        libc::fnmatch(pattern.as_ptr(), text.as_ptr(), 0) == 0
    })
}
