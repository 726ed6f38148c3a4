//! Asking the kernel what is mapped at an address. Unlike the loader's own lists, `/proc` can be
//! read in a signal handler, and knows a library from the moment it is mapped.

use core::ffi::CStr;
use core::ops::Range;

use skewline_sys::file::File;
use skewline_sys::text::{Path, parse};
use skewline_sys::{Errno, Result, syscall};

pub(super) struct Mapping {
    pub(super) range: Range<usize>,
    pub(super) offset: u64,
    /// Where the start of the same file is mapped.
    pub(super) file_start: Option<usize>,
    pub(super) path: Path,
}

struct Line<'a> {
    range: Range<usize>,
    is_executable: bool,
    offset: u64,
    inode: u64,
    path: &'a [u8],
}

impl<'a> Line<'a> {
    /// `start-end permissions offset device inode path`
    fn parse(line: &'a [u8]) -> Option<Line<'a>> {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut bounds = fields.next()?.split(|&byte| byte == b'-').map(|bound| parse(bound, 16));
        let range = bounds.next()?? as usize..bounds.next()?? as usize;
        let is_executable = fields.next()?.contains(&b'x');
        let (offset, inode) = (parse(fields.next()?, 16)?, parse(fields.nth(1)?, 10)?);
        let path = fields.next().unwrap_or_default().trim_ascii_start();
        Some(Line { range, is_executable, offset, inode, path })
    }

    /// The line that holds `address`, from a kernel that can look one up. Its path is kept in `room`,
    /// and left out if that is empty.
    fn query(maps: &File, address: usize, room: &'a mut [u8]) -> Result<Line<'a>> {
        const PROCMAP_QUERY: usize = 0xc068_6611;
        const EXECUTABLE: usize = 4;
        let mut query = [0; 13];
        (query[0], query[2], query[10]) = (size_of_val(&query), address, room.len());
        query[11] = if room.is_empty() { 0 } else { room.as_mut_ptr() as usize };
        // SAFETY: the words are a `procmap_query`, which states its own size and that of the room.
        unsafe { syscall!(libc::SYS_ioctl, maps.0, PROCMAP_QUERY, query.as_mut_ptr()) }?;
        let [_, _, _, start, end, flags, _, offset, inode, _, path_bytes, ..] = query;
        Ok(Line {
            range: start..end,
            is_executable: flags & EXECUTABLE != 0,
            offset: offset as u64,
            inode: inode as u64,
            path: room.get(..path_bytes.saturating_sub(1)).unwrap_or_default(),
        })
    }

    fn path(&self) -> &'a [u8] {
        self.path.strip_suffix(b" (deleted)").unwrap_or(self.path)
    }

    /// `start` is the inode and the address of the nearest line below that has no offset.
    fn into_code(self, address: usize, start: Option<(u64, usize)>) -> Option<Mapping> {
        let is_file = self.inode != 0 || self.path == b"[vdso]";
        (self.is_executable && self.range.contains(&address)).then(|| Mapping {
            offset: self.offset,
            file_start: start.filter(|it| is_file && it.0 == self.inode).map(|it| it.1),
            path: Path::of(self.path()),
            range: self.range,
        })
    }
}

/// The process's own file is empty once its first thread has ended.
const PATH: &CStr = c"/proc/thread-self/maps";

pub(super) fn is_readable() -> bool {
    File::read_start(PATH, &mut [0]).is_ok()
}

/// The first answer that `ask` gives for a line.
fn first_answer<T>(mut ask: impl FnMut(Line) -> Option<T>) -> Option<T> {
    let file = File::open(PATH, libc::O_RDONLY).ok()?;
    let mut buffer = [0; 8192];
    let mut length = 0;
    loop {
        length += file.read(&mut buffer[length..]).ok().filter(|&count| count > 0)?;
        let whole =
            buffer[..length].iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1);
        let mut lines = buffer[..whole].split(|&byte| byte == b'\n').filter_map(Line::parse);
        if let Some(answer) = lines.find_map(&mut ask) {
            return Some(answer);
        }
        buffer.copy_within(whole..length, 0);
        length -= whole;
    }
}

/// Whether anything is mapped whose path `is_wanted`.
#[inline(never)]
pub fn is_mapped(is_wanted: impl Fn(&[u8]) -> bool) -> bool {
    first_answer(|line| is_wanted(line.path()).then_some(())).is_some()
}

/// The executable mapping that holds `address`.
pub(super) fn find(address: usize) -> Option<Mapping> {
    look_up(address).unwrap_or_else(|_| search(address))
}

/// Linux 6.11 and later spare us the text of all lines, which takes 0.2 ms for a hundred libraries.
#[inline(never)]
fn look_up(address: usize) -> Result<Option<Mapping>> {
    let (maps, mut room) = (File::open(PATH, libc::O_RDONLY)?, [0; libc::PATH_MAX as usize]);
    let line = match Line::query(&maps, address, &mut room) {
        Err(Errno(libc::ENOENT)) => return Ok(None),
        line => line?,
    };
    let (mut offset, mut start) = (line.offset, (line.inode, line.range.start));
    while offset != 0 {
        let below = Line::query(&maps, start.1 - 1, &mut [])?;
        (offset, start) = (below.offset, (below.inode, below.range.start));
    }
    Ok(line.into_code(address, Some(start)))
}

#[inline(never)]
fn search(address: usize) -> Option<Mapping> {
    let mut last_start = None;
    first_answer(|line| {
        if line.offset == 0 {
            last_start = Some((line.inode, line.range.start));
        }
        (line.range.end > address).then(|| line.into_code(address, last_start))
    })?
}

#[test]
fn the_text_says_the_same_as_a_query() {
    let on_stack = 0u8;
    // SAFETY: this only reads what the kernel has told the process.
    let vdso = unsafe { libc::getauxval(libc::AT_SYSINFO_EHDR) } as usize;
    let code = [search as *const () as usize, libc::getpid as *const () as usize, vdso];
    let parts = |it: Mapping| {
        (it.range, it.offset, it.file_start, skewline_format::chunk::hash(it.path.as_bytes()))
    };
    for address in code.into_iter().chain([&raw const on_stack as usize, 4096]) {
        let found = search(address).map(parts);
        assert_eq!(found.as_ref().and_then(|it| it.2).is_some(), code.contains(&address));
        assert_eq!(find(address).map(parts), found);
    }
}
