//! Where the security settings come from.

use std::path::PathBuf;

/// Each poll reads these files again, with every file that they name.
#[derive(Clone, Debug, Default)]
pub struct SecuritySource {
    pub command_config: Option<PathBuf>,
    /// A JAAS file, used when the settings have no `sasl.jaas.config`.
    pub jaas_file: Option<PathBuf>,
    /// Overrides the file's `security.protocol`.
    pub protocol: Option<String>,
}
