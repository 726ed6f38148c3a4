//! The calling thread's Python frames, each placed at the native frame that runs it.

use skewline_format::chunk;
use skewline_format::record::Record;
use skewline_recorder::code::{Chain, Link, Native, ObjectReader};
use skewline_sys::signal::Blocked;

use super::layout::{Layout, Placing};
use super::objects::Objects;
use super::{Cpython, lines, threads};

/// The lowest `owner` of a dummy frame.
const ENTRY_OWNER: u8 = 3;
/// A frame's pointers to objects may have flags in their low bits.
pub(super) const POINTER_BITS: usize = !3;
/// No run is longer than a stack may be.
const MOST_FRAMES: usize = skewline_format::record::MAX_SAMPLE_DEPTH;

pub(super) struct Walker<'a> {
    cpython: &'a Cpython,
    pub objects: Objects<'a>,
    note: &'a mut dyn FnMut(Link),
    /// The next frame, or 0 after the last.
    pub frame: usize,
    /// What stands for that frame's run on the native stack.
    anchor: usize,
}

pub(super) fn walk(
    chain: &mut Chain,
    native: Option<Native>,
    sites: &mut [u32],
    blocked: &Blocked,
) -> usize {
    // Most of the interpreter's native frames run no Python frame.
    let is_due = |layout: &Layout, [frame, anchor]: [usize; 2]| {
        frame != 0
            && native.as_ref().is_none_or(|native| match &layout.placing {
                Placing::Evaluator(code) => code.contains(&native.address),
                _ => native.extent.contains(&anchor),
            })
    };
    let Some(cpython) =
        Cpython::current().filter(|it| chain.position.is_none_or(|at| is_due(&it.layout, at)))
    else {
        return 0;
    };
    let memory = chain.memory.get_or_insert_with(|| cpython.reader());
    let (mut walker, mut count) = (Walker::new(cpython, memory, chain.note), 0);
    let mut add = |site: u32| sites.get_mut(count).map(|place| (*place, count) = (site, count + 1));
    let mut advance = || {
        match chain.position {
            Some([frame, anchor]) => (walker.frame, walker.anchor) = (frame, anchor),
            None => {
                let state = Some(chain.context)
                    .filter(|&it| it != 0)
                    .or_else(|| threads::own_state(&mut walker.objects));
                state.map_or(Some(()), |state| walker.start(state))?;
                if walker.frame == 0 && native.is_some() {
                    add(cpython.site([b"", b""], [0, 0], blocked)?)?;
                }
            }
        }
        while is_due(&cpython.layout, [walker.frame, walker.anchor]) {
            walker.run(&mut add, blocked)?;
            if native.is_some() {
                break;
            }
        }
        Some(())
    };
    let is_sound = advance().is_some();
    chain.is_broken |= !is_sound;
    chain.position = Some([if is_sound { walker.frame } else { 0 }, walker.anchor]);
    count
}

impl<'a> Walker<'a> {
    pub fn new(
        cpython: &'a Cpython,
        memory: &'a mut ObjectReader,
        note: &'a mut dyn FnMut(Link),
    ) -> Walker<'a> {
        Walker {
            cpython,
            objects: Objects::new(&cpython.layout, memory),
            note,
            frame: 0,
            anchor: 0,
        }
    }

    /// Reads a word on which the path depends.
    fn link(&mut self, object: usize, offset: usize) -> Option<usize> {
        self.objects.word(object, offset).inspect(|&value| (self.note)([value, object + offset]))
    }

    pub fn start(&mut self, state: usize) -> Option<()> {
        let Layout { cframe, innermost: (offset, is_in_cframe), .. } = self.cpython.layout;
        self.anchor = cframe.map_or(Some(0), |offset| self.link(state, offset))?;
        self.frame = self.link(if is_in_cframe { self.anchor } else { state }, offset)?;
        self.begin_run()
    }

    fn is_entry(&mut self, frame: usize) -> Option<bool> {
        match self.cpython.layout.placing {
            Placing::EntryFrames { owner } if frame != 0 => {
                Some(self.objects.bits(frame, owner)? as u8 >= ENTRY_OWNER)
            }
            _ => Some(false),
        }
    }

    /// Passes over dummy frames, and looks ahead for the one that ends the next run.
    fn begin_run(&mut self) -> Option<()> {
        let Layout { placing: Placing::EntryFrames { .. }, frame: offsets, .. } =
            self.cpython.layout
        else {
            return Some(());
        };
        let mut steps = 0..MOST_FRAMES;
        while self.is_entry(self.frame)? {
            self.frame = steps.next().and(self.link(self.frame, offsets.previous))?;
        }
        self.anchor = self.frame;
        while self.anchor != 0 && !self.is_entry(self.anchor)? && steps.next().is_some() {
            self.anchor = self.objects.word(self.anchor, offsets.previous)?;
        }
        Some(())
    }

    /// Hands over the sites of the frames that one call of the evaluator runs.
    fn run(&mut self, add: &mut impl FnMut(u32) -> Option<()>, blocked: &Blocked) -> Option<()> {
        let layout = &self.cpython.layout;
        loop {
            let frame = self.frame;
            add(self.site(frame, blocked)?)?;
            self.frame = self.link(frame, layout.frame.previous)?;
            let is_last = match layout.placing {
                Placing::CFrames { mark: Some(mark), .. } => {
                    self.objects.bits(frame, mark)? as u8 != 0
                }
                Placing::EntryFrames { .. } => self.is_entry(self.frame)?,
                _ => true,
            };
            if is_last || self.frame == 0 {
                break;
            }
        }
        if let Placing::CFrames { previous, .. } = layout.placing {
            self.anchor = self.objects.word(self.anchor, previous).unwrap_or(0);
        }
        self.begin_run()
    }

    pub fn code_of(&mut self, frame: usize) -> Option<usize> {
        let code = self.link(frame, self.cpython.layout.frame.code)? & POINTER_BITS;
        self.objects.is_code(code).then_some(code)
    }

    /// In bytes. It is 0 in a frame that has not begun.
    fn offset_in(&mut self, frame: usize, code: usize) -> Option<usize> {
        let layout = &self.cpython.layout;
        let (instruction, own) =
            (self.link(frame, layout.frame.instruction)?, layout.code.instructions);
        let start = match layout.frame.copy {
            _ if layout.minor < 11 => {
                return Some(
                    (instruction as i32).max(0) as usize * if layout.minor == 10 { 2 } else { 1 },
                );
            }
            Some(copy) => {
                let (list, index) =
                    (self.objects.word(code, own - 8)?, self.objects.bits(frame, copy)? as u32);
                self.objects.word(list, 8 + 8 * index as usize)?
            }
            None => code + own,
        };
        Some(instruction.saturating_sub(start))
    }

    fn site(&mut self, frame: usize, blocked: &Blocked) -> Option<u32> {
        let (cpython, code) = (self.cpython, self.code_of(frame)?);
        let (offset, fields) = (self.offset_in(frame, code)?, cpython.layout.code);
        // Another function may come to lie at the same address, but hardly with all of these.
        let (name, file) = (self.link(code, fields.name)?, self.link(code, fields.file)?);
        let (hash, line_word) = (
            self.link(name, self.objects.hash_offset())?,
            self.link(code, fields.first_line & !7)?,
        );
        cpython.sites.cached([code, offset, hash, file, line_word], || {
            let objects = &mut self.objects;
            let (name, table) =
                (objects.word(code, fields.qualified_name)?, objects.word(code, fields.lines)?);
            let (name, file) = (objects.string::<512>(name)?, objects.string::<1024>(file)?);
            let first_line = objects.bits(code, fields.first_line)? as u32;
            let line = i64::from(first_line)
                + lines::distance(cpython.layout.minor, objects.bytes(table), offset);
            cpython.site(
                [name.as_bytes(), file.as_bytes()],
                [first_line, line.max(1) as u32],
                blocked,
            )
        })
    }
}

impl Cpython {
    pub(super) fn reader(&self) -> ObjectReader {
        ObjectReader::remembering(&raw const *self as usize)
    }

    /// `None` once recording has failed.
    fn site(
        &self,
        texts @ [name, file]: [&[u8]; 2],
        numbers @ [first_line, line]: [u32; 2],
        blocked: &Blocked,
    ) -> Option<u32> {
        let words = texts
            .map(|it| chunk::hash(it) as usize)
            .into_iter()
            .chain(numbers.map(|it| it as usize));
        self.sites.intern(words, blocked, |_| {
            let definition = |id| Record::PythonSite { id, name, file, first_line, line };
            self.process.code.define_site(self.process, definition, blocked)
        })
    }
}
