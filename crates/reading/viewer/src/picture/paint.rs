//! From columns to boxes. A column's height is shared out by time, so no zoom hides a function
//! behind a longer one.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use skewline_model::{Activity, NodeId};

use super::columns::Columns;
use super::request::family;
use crate::index::Sum;
use crate::view::{Paths, View};

/// A subtrack's height, in the units of a box.
const FULL: f64 = 1000.0;
const MOST_SUBTRACKS: usize = 48;
/// In a column, the parts beyond these are merged with the others of their family.
const MOST_PARTS: usize = 4;

/// The first column and the one after the last, the bottom, the top, and the index of a label.
pub type Rectangle = [u32; 5];

#[derive(Clone, PartialEq, Eq, Hash, Serialize)]
pub struct Label {
    /// Empty for several small parts.
    pub name: String,
    pub family: &'static str,
    pub is_found: bool,
    /// Its times are inferred from samples.
    pub is_sampled: bool,
}

#[derive(Default)]
pub struct Labels {
    pub all: Vec<Label>,
    indices: FxHashMap<Label, u32>,
}

impl Labels {
    pub fn index(&mut self, name: &str, family: &'static str, is_found: bool) -> u32 {
        self.add(Label { name: name.to_owned(), family, is_found, is_sampled: false })
    }

    fn add(&mut self, label: Label) -> u32 {
        *self.indices.entry(label).or_insert_with_key(|label| {
            self.all.push(label.clone());
            self.all.len() as u32 - 1
        })
    }
}

#[derive(Clone, Copy)]
pub struct Part {
    pub label: u32,
    /// Parts continue a box only if they agree in this.
    pub identity: u32,
    pub ns: f64,
    /// Whether a call begins here, and with it a box.
    pub is_new: bool,
}

#[derive(Default)]
pub struct Subtrack {
    pub boxes: Vec<Rectangle>,
    /// The identities of the last boxes, which the next column may continue.
    last: Vec<u32>,
}

impl Subtrack {
    /// Empties `parts`. `full_ns` would fill the column.
    pub fn add(&mut self, column: usize, parts: &mut Vec<Part>, full_ns: f64, labels: &mut Labels) {
        let merge = |parts: &mut Vec<Part>| {
            parts.sort_unstable_by_key(|part| (part.label, part.identity));
            parts.dedup_by(|part, kept| {
                let is_same = part.label == kept.label;
                if is_same {
                    (kept.ns, kept.is_new) = (kept.ns + part.ns, kept.is_new || part.is_new);
                }
                is_same
            });
        };
        merge(parts);
        if parts.len() > MOST_PARTS + 1 {
            parts.sort_unstable_by(|first, second| second.ns.total_cmp(&first.ns));
            let mut merged = Vec::<(&str, bool, u32)>::new();
            for part in &mut parts[MOST_PARTS..] {
                let Label { family, is_found, .. } = labels.all[part.label as usize];
                let known = merged.iter().find(|known| (known.0, known.1) == (family, is_found));
                part.label = known.map(|known| known.2).unwrap_or_else(|| {
                    let label = labels.index("", family, is_found);
                    merged.push((family, is_found, label));
                    label
                });
            }
            merge(parts);
        }
        // The same order in every column and every picture makes layers that the eye can follow.
        let order = |part: &Part| {
            let label = &labels.all[part.label as usize];
            (label.family == "other", label.family, label.name.as_str())
        };
        parts.sort_unstable_by(|first, second| order(first).cmp(&order(second)));
        let full_ns = full_ns.max(parts.iter().map(|part| part.ns).sum());
        let (column, first, mut below_ns) = (column as u32, self.boxes.len(), 0.0);
        let mut identities = Vec::new();
        let is_new = parts.iter().any(|part| part.is_new);
        for part in parts.drain(..) {
            let [bottom, top] =
                [below_ns, below_ns + part.ns].map(|ns| (FULL * ns / full_ns).round() as u32);
            below_ns += part.ns;
            if top > bottom {
                self.boxes.push([column, column + 1, bottom, top, part.label]);
                identities.push(part.identity);
            }
        }
        let (before, added) = self.boxes.split_at_mut(first);
        let before = &mut before[first - self.last.len()..];
        let continues =
            |(old, new): (&Rectangle, &Rectangle)| old[1] == column && old[2..] == new[2..];
        if !is_new && identities == self.last && before.iter().zip(added.iter()).all(continues) {
            before.iter_mut().for_each(|old| old[1] += 1);
            self.boxes.truncate(first);
        }
        self.last = identities;
    }
}

/// One subtrack, with a part for each key that `describe` gives a label and a time.
pub fn subtrack(
    columns: &Columns,
    rows: usize,
    labels: &mut Labels,
    mut describe: impl FnMut(u32, &Sum, &mut Labels) -> Option<(u32, f64)>,
) -> Vec<Rectangle> {
    let (mut subtrack, mut parts) = (Subtrack::default(), Vec::new());
    for (column, sums) in columns.sums.iter().enumerate() {
        for (&key, sum) in sums {
            let part = |(label, ns)| Part { label, identity: label, ns, is_new: sum.count > 0 };
            parts.extend(describe(key, sum, labels).map(part));
        }
        subtrack.add(column, &mut parts, full_ns(columns, column) * rows as f64, labels);
    }
    subtrack.boxes
}

fn full_ns(columns: &Columns, column: usize) -> f64 {
    let span_ns = columns.grid.span_ns(column);
    (span_ns.end - span_ns.start) as f64
}

/// Paints columns whose keys are paths.
pub struct Painter<'a> {
    pub view: &'a View<'a>,
    pub paths: &'a Paths,
    pub find: &'a str,
}

impl Painter<'_> {
    fn name(&self, node: NodeId) -> &str {
        &self.view.run.functions[self.paths.tree[node].function].name
    }

    fn is_sought(&self, node: NodeId) -> bool {
        !self.find.is_empty() && self.name(node).to_lowercase().contains(self.find)
    }

    fn label(&self, node: NodeId, activity: Activity, is_found: bool) -> Label {
        let is_sampled = self.view.is_sampled(self.paths.tree[node].function);
        Label { name: self.name(node).to_owned(), family: family(activity), is_found, is_sampled }
    }

    /// What is charged for the time. It is found if any function on its path is.
    pub fn band(&self, columns: &Columns, rows: usize, labels: &mut Labels) -> Vec<Rectangle> {
        let mut known = FxHashMap::<u32, u32>::default();
        subtrack(columns, rows, labels, |key, sum, labels| {
            let node = self.paths.node(key)?;
            let label = *known.entry(key).or_insert_with(|| {
                let (mut outwards, charge) =
                    (self.paths.tree.outwards(node), self.paths.charges[node]);
                let is_found = !self.find.is_empty() && outwards.any(|node| self.is_sought(node));
                labels.add(self.label(charge.node, charge.activity, is_found))
            });
            Some((label, sum.ns as f64))
        })
    }

    /// A subtrack for each depth, from the outermost call inwards.
    pub fn stack(&self, columns: &Columns, labels: &mut Labels) -> Vec<Vec<Rectangle>> {
        let mut known = FxHashMap::<u32, u32>::default();
        let keys =
            columns.sums.iter().flat_map(|sums| sums.keys()).filter(|_| !self.find.is_empty());
        let mut leading = FxHashSet::<NodeId>::default();
        for node in FxHashSet::from_iter(keys).into_iter().filter_map(|&key| self.paths.node(key)) {
            leading.extend(self.paths.tree.outwards(node).skip_while(|&it| !self.is_sought(it)));
        }
        let mut subtracks =
            Vec::from_iter((0..MOST_SUBTRACKS).map(|_| (Subtrack::default(), Vec::new(), 0.0)));
        for (column, sums) in columns.sums.iter().enumerate() {
            let own = sums.iter().map(|(&key, sum)| (key, (sum.ns as f64, sum.count > 0)));
            let mut pending = BTreeMap::from_iter(own);
            while let Some((key, (ns, is_new))) = pending.pop_last() {
                let Some(node) = self.paths.node(key).filter(|_| key != 0) else { continue };
                let (path, activity) = (&self.paths.tree[node], self.paths.charges[node].activity);
                pending.entry(path.parent.0).or_default().0 += ns;
                let Some((_, parts, all_ns)) = subtracks.get_mut(path.depth as usize - 1) else {
                    continue;
                };
                let label = *known.entry(key).or_insert_with(|| {
                    // The callers of what is found show where that is.
                    labels.add(self.label(node, activity, leading.contains(&node)))
                });
                parts.push(Part { label, identity: key, ns, is_new });
                *all_ns += if activity == Activity::Other { 0.0 } else { ns };
            }
            for (subtrack, parts, _) in
                subtracks.iter_mut().filter(|subtrack| !subtrack.1.is_empty())
            {
                subtrack.add(column, parts, full_ns(columns, column), labels);
            }
        }
        // One deep sample is not worth a screen of empty subtracks.
        let least_ns = subtracks[0].2 / 100.0;
        let depth = subtracks.iter().rposition(|subtrack| subtrack.2 > least_ns).unwrap_or(0) + 1;
        subtracks.into_iter().take(depth).map(|subtrack| subtrack.0.boxes).collect()
    }
}
