//! A request for a plugin's metric, `plugin:LIBRARY:METRIC`, as the command hands it to the runtime.

/// The kind of the gaps that plugins cause.
pub const GAP: &str = "plugin-failed";
/// Starts the names of files in which the runtime leaves one line for the command to print.
pub const WARNING_PREFIX: &str = ".warning-";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Request<'a> {
    /// A path if it has a slash, or else a name or file name for the loader to search.
    pub library: &'a str,
    pub metric: &'a str,
}

impl<'a> Request<'a> {
    pub fn parse(request: &'a str) -> Option<Request<'a>> {
        Request::parse_settings(request.strip_prefix("plugin")?)
    }

    /// `settings` are what follows the source's name.
    pub fn parse_settings(settings: &'a str) -> Option<Request<'a>> {
        let (library, metric) = settings.strip_prefix(':')?.split_once(':')?;
        (!library.is_empty() && !metric.is_empty()).then_some(Request { library, metric })
    }

    pub fn names_a_file(self) -> bool {
        self.library.contains('/') || self.library.contains(".so")
    }

    /// The `NAME` of `libNAME.so`, which is also the group of the plugin's counters.
    pub fn name(self) -> &'a str {
        if !self.names_a_file() {
            return self.library;
        }
        let file = self.library.rsplit('/').next().unwrap_or_default();
        let stem = file.split(".so").next().unwrap_or_default();
        stem.strip_prefix("lib").unwrap_or(stem)
    }
}
