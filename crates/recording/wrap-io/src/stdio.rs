//! Calls on streams. Their bytes are counted as the program hands them over, since glibc's own
//! `read` and `write` go past all wrappers.

use crate::hooks::Effect::{self, OpenedStream, Other, Read, Scanned, Written};
use crate::hooks::Target::{ClosedStream, New, ScannedStream, Stream};

unsafe extern "C" {
    static mut stdin: usize;
    static mut stdout: usize;
}

fn has_failed(result: isize) -> bool {
    (result as i32) < 0
}

fn opened(stream: isize) -> Effect {
    OpenedStream(stream as usize)
}

fn got_one(result: isize) -> Effect {
    Read((!has_failed(result)).into())
}

fn put_one(result: isize) -> Effect {
    Written((!has_failed(result)).into())
}

fn printed(bytes: isize) -> Effect {
    Written((bytes as i32).max(0) as usize)
}

fn scanned(items: isize) -> Effect {
    Scanned(items as i32 > 0)
}

/// # Safety
/// `line` is null or a C string.
unsafe fn got_line(line: isize) -> Effect {
    // SAFETY: see above.
    Read(if line == 0 { 0 } else { unsafe { libc::strlen(line as *const _) as isize } })
}

/// # Safety
/// `text` is a C string.
unsafe fn put_text(result: isize, text: usize, more_bytes: usize) -> Effect {
    // SAFETY: see above.
    let bytes = || unsafe { libc::strlen(text as *const _) } + more_bytes;
    Written(if has_failed(result) { 0 } else { bytes() })
}

measured! {
    fopen, fopen64, tmpfile, tmpfile64: (path, mode) New => opened;
    freopen, freopen64: (path, mode, file) ClosedStream(file) => opened;
    fclose, pclose: (file) ClosedStream(file) => |_| Other;
    fflush, fflush_unlocked, fseek, fseeko, fseeko64, fsetpos, fsetpos64, rewind:
        (file, offset, origin) Stream(file) => |_| Other;

    fread, fread_unlocked: (buffer, size, count, file) Stream(file) => |items| Read(items.wrapping_mul(size as isize));
    __fread_chk, __fread_unlocked_chk: (buffer, room, size, count, file) Stream(file) => |items| Read(items.wrapping_mul(size as isize));
    fgets, fgets_unlocked: (buffer, size, file) Stream(file) => |line| got_line(line);
    __fgets_chk, __fgets_unlocked_chk: (buffer, room, size, file) Stream(file) => |line| got_line(line);
    getline: (line, size, file) Stream(file) => |bytes| Read(bytes.max(0));
    getdelim, __getdelim: (line, size, end, file) Stream(file) => |bytes| Read(bytes.max(0));
    fgetc, fgetc_unlocked, getc, getc_unlocked, _IO_getc, __uflow: (file) Stream(file) => got_one;
    getchar, getchar_unlocked: () Stream(stdin) => got_one;
    __underflow: (file) Stream(file) => |_| Other;
    ungetc: (byte, file) Stream(file) => |result| Read(-isize::from(!has_failed(result)));
    vfscanf [fscanf(2)], __isoc99_vfscanf [__isoc99_fscanf(2)], __isoc23_vfscanf [__isoc23_fscanf(2)]:
        (file, format, list) ScannedStream(file) => scanned;
    vscanf [scanf(1)], __isoc99_vscanf [__isoc99_scanf(1)], __isoc23_vscanf [__isoc23_scanf(1)]:
        (format, list) ScannedStream(stdin) => scanned;

    fwrite, fwrite_unlocked: (buffer, size, count, file) Stream(file) => |items| Written(size.wrapping_mul(items as usize));
    fputs, fputs_unlocked: (text, file) Stream(file) => |result| put_text(result, text, 0);
    puts: (text) Stream(stdout) => |result| put_text(result, text, 1);
    fputc, fputc_unlocked, putc, putc_unlocked, _IO_putc: (byte, file) Stream(file) => put_one;
    putchar, putchar_unlocked: (byte) Stream(stdout) => put_one;
    __overflow: (file, byte) Stream(file) => |result| if has_failed(byte as isize) { Other } else { put_one(result) };
    vfprintf [fprintf(2)]: (file, format, list) Stream(file) => printed;
    __vfprintf_chk [__fprintf_chk(3)]: (file, level, format, list) Stream(file) => printed;
    vprintf [printf(1)]: (format, list) Stream(stdout) => printed;
    __vprintf_chk [__printf_chk(2)]: (level, format, list) Stream(stdout) => printed;
}
