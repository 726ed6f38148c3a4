//! The names of Java methods and threads, which the runtime has read in the running JVM.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use skewline_format::Ids;

use crate::roles::module;
use crate::{Frame, Function, FunctionId, Functions};

#[derive(Default)]
pub(crate) struct Methods(FxHashMap<u32, (FunctionId, Option<Arc<str>>)>);

impl Methods {
    pub(crate) fn define(
        &mut self,
        id: u32,
        names: [&[u8]; 4],
        line: u32,
        functions: &mut Functions,
    ) {
        let function = function(names.map(text), line);
        let (module, file) = (function.module.clone(), function.file.as_deref().map(Arc::from));
        self.0.insert(id, (functions.intern(&module.unwrap_or_default(), function), file));
    }

    pub(crate) fn function(&self, id: u32) -> FunctionId {
        self.0.get(&id).map_or(FunctionId::UNKNOWN, |&(function, _)| function)
    }

    /// Outermost first.
    pub(crate) fn frames(&self, pairs: Ids) -> Box<[Frame]> {
        let frame = |&[method, line]: &[u32; 2]| {
            let file = self.0.get(&method).and_then(|(_, file)| file.clone());
            Frame {
                function: self.function(method),
                position: file.filter(|_| line != 0).zip(Some(line)),
            }
        };
        Vec::from_iter(pairs.iter()).as_chunks().0.iter().rev().map(frame).collect()
    }
}

fn function([class, name, descriptor, file]: [String; 4], line: u32) -> Function {
    const JDK: [&str; 5] = ["java/", "javax/", "jdk/", "sun/", "com/sun/"];
    let is_jdk = class.is_empty() || JDK.iter().any(|start| class.starts_with(start));
    let module = Some(if is_jdk { module::JDK } else { module::OWN_JAVA }.to_owned());
    if class.is_empty() {
        return Function { signature: name.clone(), name, module, ..Function::default() };
    }
    // The name of a hidden class, such as a lambda's, ends in an address or a number.
    let class = match class.rsplit_once(['+', '/']) {
        Some((start, end)) if end.starts_with(|first: char| first.is_ascii_digit()) => start,
        _ => &class,
    };
    let package = &class[..class.rfind('/').map_or(0, |slash| slash + 1)];
    let name = format!("{}.{name}", class.replace('/', "."));
    Function {
        signature: format!("{name}({})", parameters(&descriptor).join(", ")),
        name,
        module,
        file: (!file.is_empty()).then(|| format!("{package}{file}")),
        line: (line != 0).then_some(line),
        ..Function::default()
    }
}

/// The types in a method's descriptor, as the source has them.
fn parameters(descriptor: &str) -> Vec<String> {
    let (mut rest, mut all, mut dimensions) = (descriptor.chars(), Vec::new(), 0);
    while let Some(code) = rest.next() {
        let name = match code {
            '(' => continue,
            '[' => {
                dimensions += 1;
                continue;
            }
            'L' => {
                &rest.by_ref().take_while(|&next| next != ';').collect::<String>().replace('/', ".")
            }
            'B' => "byte",
            'C' => "char",
            'D' => "double",
            'F' => "float",
            'I' => "int",
            'J' => "long",
            'S' => "short",
            'Z' => "boolean",
            _ => break,
        };
        all.push(format!("{name}{}", "[]".repeat(std::mem::take(&mut dimensions))));
    }
    all
}

/// Decodes modified UTF-8, in which each UTF-16 unit takes up to three bytes.
pub(crate) fn text(mut bytes: &[u8]) -> String {
    let units = std::iter::from_fn(|| {
        let low = |byte: u8| u16::from(byte & 0x3f);
        let (unit, length) = match *bytes {
            [] => return None,
            [only @ ..0x80, ..] => (only.into(), 1),
            [first @ 0xc0..0xe0, second @ 0x80..0xc0, ..] => (low(first) << 6 | low(second), 2),
            [first @ 0xe0..0xf0, second @ 0x80..0xc0, third @ 0x80..0xc0, ..] => {
                (low(first) << 12 | low(second) << 6 | low(third), 3)
            }
            _ => (0xfffd, 1),
        };
        bytes = &bytes[length..];
        Some(unit)
    });
    char::decode_utf16(units).map(|found| found.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spells_methods_as_the_source_does() {
        let named = |names: [&str; 4]| function(names.map(str::to_owned), 7);
        let method = named(["org/x/Grid$Cell", "at", "([[DJLjava/lang/String;Z)V", "Grid.java"]);
        assert_eq!(
            method.signature,
            "org.x.Grid$Cell.at(double[][], long, java.lang.String, boolean)"
        );
        assert_eq!(method.file.as_deref(), Some("org/x/Grid.java"));
        for hidden in ["a/B$$Lambda$1+0x00007f0", "a/B$$Lambda$1/531885035"] {
            assert_eq!(named([hidden, "run", "()V", ""]).name, "a.B$$Lambda$1.run");
        }
    }

    #[test]
    fn decodes_surrogates_nul_and_a_cut_name() {
        assert_eq!(
            text(b"\xc3\xa9\xed\xa0\xbd\xed\xb8\x80\xc0\x80\xe2\x82"),
            "é😀\0\u{fffd}\u{fffd}"
        );
    }
}
