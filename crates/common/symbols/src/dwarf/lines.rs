//! A unit's source files and its table from addresses to lines.

use std::path::{Component, Path, PathBuf};

use gimli::{AttributeValue, FileEntry, LineProgramHeader, UnitRef};

use super::{Position, Slice};

#[derive(Default)]
pub(super) struct Lines {
    /// Indexed as DWARF does: from 0 in version 5, from 1 before it.
    files: Vec<Option<String>>,
    rows: Vec<Row>,
}

struct Row {
    address: u64,
    /// File index and line; `None` marks the end of a sequence.
    position: Option<(u32, u32)>,
}

impl Lines {
    /// Sequences below `code_start` belong to functions that the linker dropped.
    pub(super) fn read(unit: UnitRef<Slice>, code_start: u64) -> Lines {
        let Some(program) = unit.line_program.clone() else { return Lines::default() };
        let header = program.header();
        let mut files = if header.version() < 5 { vec![None] } else { Vec::new() };
        files.extend(header.file_names().iter().map(|file| path_of(file, header, unit)));

        let mut sequences = Vec::new();
        let mut sequence: Vec<Row> = Vec::new();
        let mut program_rows = program.rows();
        while let Ok(Some((_, row))) = program_rows.next_row() {
            let line = row.line().map_or(0, |line| line.get() as u32);
            let position = (!row.end_sequence()).then_some((row.file_index() as u32, line));
            sequence.push(Row { address: row.address(), position });
            if row.end_sequence() {
                sequences.push(std::mem::take(&mut sequence));
            }
        }
        sequences.retain(|sequence| sequence[0].address >= code_start);
        sequences.sort_by_key(|sequence| sequence[0].address);
        sequences.dedup_by_key(|sequence| sequence[0].address);
        Lines { files, rows: sequences.into_iter().flatten().collect() }
    }

    pub(super) fn position(&self, file_index: Option<u64>, line: u32) -> Position {
        let file = file_index.and_then(|index| self.files.get(index as usize)?.clone());
        Position { file, line: (line > 0).then_some(line) }
    }

    /// The position of the instruction at `address`.
    pub(super) fn at(&self, address: u64) -> Position {
        let after = self.rows.partition_point(|row| row.address <= address);
        self.first_position(self.rows[..after].last())
    }

    /// The first of the positions given for `address`. At a function's entry this is its opening
    /// line, where the last may already be in an inlined callee.
    pub(super) fn first_at(&self, address: u64) -> Position {
        let first = self.rows.partition_point(|row| row.address < address);
        self.first_position(self.rows[first..].iter().take_while(|row| row.address == address))
    }

    fn first_position<'a>(&self, rows: impl IntoIterator<Item = &'a Row>) -> Position {
        let position = rows.into_iter().find_map(|row| row.position);
        position.map(|(file, line)| self.position(Some(file.into()), line)).unwrap_or_default()
    }
}

fn path_of<'a>(
    file: &FileEntry<Slice<'a>>,
    header: &LineProgramHeader<Slice<'a>>,
    unit: UnitRef<Slice<'a>>,
) -> Option<String> {
    let text = |value: AttributeValue<Slice<'a>>| unit.attr_string(value).ok();
    let directory = file.directory(header).and_then(text);
    // Directory 0 is the compilation directory itself, which may be relative.
    let base = unit.comp_dir.filter(|_| file.directory_index() != 0 || directory.is_none());
    let parts = [base, directory, Some(text(file.path_name())?)].into_iter().flatten();
    let path: PathBuf = parts.map(|part| part.to_string_lossy().into_owned()).collect();
    Some(normalise(&path).to_string_lossy().into_owned())
}

/// Resolves `.` and `..`, so that a header has one name however each unit included it. This
/// does not ask the file system, as the sources may be on another machine.
fn normalise(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(component),
        }
    }
    normal
}
