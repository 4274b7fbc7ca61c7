//! What a worker, and every program that it starts, may do.
//!
//! A worker confines itself before it reads any file. Landlock limits the files that it can open, and
//! seccomp takes away sockets and the calls that Landlock does not cover.

#[cfg(target_os = "linux")]
mod calls;
#[cfg(target_os = "linux")]
mod files;
mod readable;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::External;

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sandbox {
    /// The files and folders that may be read and run. The scratch folder is added to them.
    readable: Vec<PathBuf>,
    /// For LibreOffice, which does not start unless it can listen on a socket.
    pretends_to_listen: bool,
}

impl Sandbox {
    /// Nothing under `private` is readable, even if it lies among the system's files.
    pub fn for_built_in_filters(private: &[PathBuf]) -> Self {
        Self {
            readable: readable::without(readable::by_built_in_filters(), private),
            pretends_to_listen: false,
        }
    }

    pub fn for_conversion(private: &[PathBuf]) -> Self {
        Self {
            readable: readable::without(readable::by_converters(), private),
            pretends_to_listen: true,
        }
    }

    pub fn for_external(filter: &External, private: &[PathBuf]) -> Self {
        Self {
            readable: readable::without(readable::by_external(filter), private),
            pretends_to_listen: false,
        }
    }

    /// Confines this thread, and all that it starts, as far as the kernel can. It returns what is left open.
    #[cfg(target_os = "linux")]
    pub fn enter(&self, scratch: &Path) -> Vec<String> {
        let files = files::restrict(&self.readable, scratch);
        let calls = calls::restrict(self.pretends_to_listen);
        files.err().into_iter().chain(calls.err()).collect()
    }

    #[cfg(not(target_os = "linux"))]
    pub fn enter(&self, _scratch: &Path) -> Vec<String> {
        vec!["filters can reach files and the network, since the sandbox needs Linux".to_owned()]
    }

    /// What this kernel cannot enforce, found by confining a thread that then ends.
    pub fn gaps() -> Vec<String> {
        let trial = || Self::default().enter(&std::env::temp_dir());
        std::thread::Builder::new()
            .spawn(trial)
            .ok()
            .and_then(|thread| thread.join().ok())
            .unwrap_or_else(|| vec!["the sandbox could not be tried".to_owned()])
    }
}
