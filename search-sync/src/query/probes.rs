//! Remembers which checks of an attribute gave no cause for a warning.

use quick_cache::sync::Cache;

/// A query, in a generation, for those with these groups, or for admins.
type Probe = (String, String, Option<Vec<String>>);

/// The probes that gave no cause for a warning. One may read all of an attribute's values, and programs
/// ask for values that are not there all day long.
pub(crate) struct KnownAttributes(pub Cache<Probe, ()>);

impl Default for KnownAttributes {
    fn default() -> Self {
        Self(Cache::new(1000))
    }
}
